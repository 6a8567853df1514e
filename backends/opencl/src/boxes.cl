// The kernels for what OpenCL has no command for. The back end defines ADDRESS and the name of one of them.

// Runs the next statement for each `unit` bytes of the box that this thread is to handle.
#define FOR_EACH_UNIT(unit)                                                                                  \
  for (ulong row = get_global_id(1); row < height * depth; row += get_global_size(1))                        \
    for (ulong y = row % height, z = row / height, x = get_global_id(0) * (unit); x < width;                 \
         x += get_global_size(0) * (unit))

#define AT(type, base) *(global type*)((global uchar*)base + z * base##_slice + y * base##_row + x)

#if defined(COPY)
kernel void rosehip_kernel(ADDRESS to, ADDRESS from, ulong to_row, ulong to_slice, ulong from_row,
                           ulong from_slice, ulong width, ulong height, ulong depth, ulong unit) {
  FOR_EACH_UNIT(unit) {
    if (unit == 16)
      AT(uint4, to) = AT(uint4, from);
    else if (unit == 4)
      AT(uint, to) = AT(uint, from);
    else
      AT(uchar, to) = AT(uchar, from);
  }
}
#elif defined(FILL)
kernel void rosehip_kernel(ADDRESS to, ulong to_row, ulong to_slice, ulong low, ulong high, ulong width,
                           ulong height, ulong depth, ulong unit) {
  FOR_EACH_UNIT(unit) {
    ulong bits = (x & 8 ? high : low) >> 8 * (x & 7);
    if (unit == 16)
      AT(ulong2, to) = (ulong2)(low, high);
    else if (unit == 4)
      AT(uint, to) = (uint)bits;
    else
      AT(uchar, to) = (uchar)bits;
  }
}
#elif defined(TIME)
kernel void rosehip_kernel(ADDRESS word) {
  ulong time;
  __asm__ volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
  *(global ulong*)word = time;
}
#else
kernel void rosehip_kernel(global uchar* buffer, global ulong* address) { *address = (ulong)buffer; }
#endif

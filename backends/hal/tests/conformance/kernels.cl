// The suite's kernels, of which it defines one name. ADDRESS is a pointer or an integer, as the device has
// it.

#if defined(ADD)
// Adds `amount` to the word of each thread.
kernel void rosehip_kernel(ADDRESS words, uint amount) {
  size_t x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
  ((global uint*)words)[(z * get_global_size(1) + y) * get_global_size(0) + x] += amount;
}
#elif defined(FOLLOW)
// Adds one to the word that each address in `table` points to.
kernel void rosehip_kernel(ADDRESS table) { *(global uint*)((global ulong*)table)[get_global_id(0)] += 1; }
#elif defined(SHARE)
// Reverses a block's words through the ends of both kinds of local memory.
kernel void rosehip_kernel(ADDRESS words, uint shared_words, local uint* shared, local uint* scratch) {
  uint thread = get_local_id(0), last = get_local_size(0) - 1;
  shared[shared_words - 1 - thread] = ((global uint*)words)[thread];
  scratch[thread] = thread;
  barrier(CLK_LOCAL_MEM_FENCE);
  ((global uint*)words)[thread] = shared[shared_words - 1 - scratch[last - thread]];
}
#elif defined(SHARE_ALL)
kernel void rosehip_kernel(ADDRESS words, uint shared_words, local uint* shared) {
  uint thread = get_local_id(0), last = get_local_size(0) - 1;
  shared[shared_words - 1 - thread] = ((global uint*)words)[thread];
  barrier(CLK_LOCAL_MEM_FENCE);
  ((global uint*)words)[thread] = shared[shared_words - 1 - (last - thread)];
}
#elif defined(LAST)
// Stores the last word of an argument of `LAST` words.
typedef struct {
  uint words[LAST];
} Large;
kernel void rosehip_kernel(ADDRESS word, Large large) { *(global uint*)word = large.words[LAST - 1]; }
#elif defined(FIXED)
kernel __attribute__((reqd_work_group_size(4, 1, 1))) void rosehip_kernel() {}
#elif defined(BROKEN)
void no_such_function(void);
kernel void rosehip_kernel() { no_such_function(); }
#endif

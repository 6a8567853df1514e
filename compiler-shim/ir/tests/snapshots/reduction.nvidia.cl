#pragma OPENCL FP_CONTRACT OFF
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef uint __attribute__((may_alias, aligned(4))) uint_at4;
__kernel void rosehip_kernel(__global uchar* r0, __global uchar* r1) {
  __local uchar shared0[1024] __attribute__((aligned(16)));
  uint r2;
  __local uchar* r3;
  ulong r4;
  ulong r5;
  __local uchar* r6;
  __global uchar* r7;
  uint r8;
  bool r9;
  __local uchar* r10;
  uint r11;
  uint r12;
  uint r13;
  uint r14;
  uint r15;
  r2 = get_local_id(0);
  r3 = shared0;
  r4 = (ulong)r2;
  r5 = r4 * 4ul;
  r6 = r3 + (long)r5;
  r7 = r1 + (long)r5;
  r8 = *(__global uint_at4*)r7;
  *(__local uint_at4*)r6 = r8;
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  r9 = r2 < 32u;
  if (r9) goto b1; else goto b2;
b1:
  r10 = r6 + 128l;
  r11 = *(__local uint_at4*)r10;
  r12 = r8 + r11;
  __asm__ volatile("{ .reg .b32 w; neg.s32 w, %3; and.b32 w, w, 31; mad.lo.s32 w, w, 256, 31; shfl.sync.down.b32 %0, %1, %2, w, %4; }" : "=r"(r13) : "r"(r12), "r"(16u), "r"(32u), "r"(4294967295u) : "memory");
  r14 = r12 + r13;
  __asm__ volatile("membar.gl;" :  :  : "memory");
  __asm__ volatile("atom.global.add.u32 %0, [%1], %2;" : "=r"(r15) : "l"(r0), "r"(r14) : "memory");
  goto b3;
b2:
  goto b3;
b3:
  return;
}

#pragma OPENCL FP_CONTRACT OFF
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef float __attribute__((may_alias, aligned(4))) float_at4;
typedef float __attribute__((may_alias, aligned(8))) float_at8;
__attribute__((reqd_work_group_size(128, 1, 1)))
__kernel void rosehip_kernel(float r0, __global uchar* restrict r1) {
  uint r2 = 0;
  uint r3 = 0;
  uint r4 = 0;
  uint r5 = 0;
  ulong r6 = 0;
  ulong r7 = 0;
  __global uchar* r8 = 0;
  __global uchar* r9 = 0;
  float r10 = 0;
  float r11 = 0;
  float r12 = 0;
  float r13 = 0;
  float r14 = 0;
  r2 = get_local_id(0);
  r3 = get_group_id(0);
  r4 = r3 * 128u;
  r5 = r4 + r2;
  r6 = (ulong)(int)r5;
  r7 = (long)r6 * 8l;
  r8 = r1 + (long)r7;
  r9 = r8 + 4l;
  r10 = *(__global float_at8*)r8;
  r11 = *(__global float_at4*)r9;
  r12 = fma(r10, r0, r11);
  r13 = fma(r12, r0, r11);
  r14 = sqrt(r13);
  *(__global float_at8*)r8 = r13;
  *(__global float_at4*)r9 = r14;
  return;
}

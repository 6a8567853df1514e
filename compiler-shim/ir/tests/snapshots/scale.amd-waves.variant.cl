#pragma OPENCL FP_CONTRACT OFF
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef float2 __attribute__((may_alias, aligned(8))) float2_at8;
__attribute__((reqd_work_group_size(128, 1, 1)))
__kernel void rosehip_kernel(float r0, __global uchar* restrict r1) {
  uint r2;
  uint r3;
  uint r4;
  uint r5;
  ulong r6;
  ulong r7;
  __global uchar* r8;
  float r9;
  float r10;
  float r11;
  float r12;
  float r13;
  r2 = get_local_id(0);
  r3 = get_group_id(0);
  r4 = r3 * 128u;
  r5 = r4 + r2;
  r6 = (ulong)(int)r5;
  r7 = (long)r6 * 8l;
  r8 = r1 + (long)r7;
  { float2 v = *(__global float2_at8*)r8; r9 = v.s0; r10 = v.s1; }
  r11 = fma(r9, r0, r10);
  r12 = fma(r11, r0, r10);
  r13 = sqrt(r12);
  *(__global float2_at8*)r8 = (float2)(r12, r13);
  return;
}

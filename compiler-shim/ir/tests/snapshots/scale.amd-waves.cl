#pragma OPENCL FP_CONTRACT OFF
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef float2 __attribute__((may_alias, aligned(8))) float2_at8;
__kernel void rosehip_kernel(uint r0, float r1, __global uchar* r2) {
  uint r3;
  uint r4;
  uint r5;
  uint r6;
  uint r7;
  ulong r8;
  ulong r9;
  __global uchar* r10;
  float r11;
  float r12;
  float r13;
  uint r14;
  float r15;
  uint r16;
  bool r17;
  float r18;
  float r19;
  uint r20;
  r3 = get_local_id(0);
  r4 = get_group_id(0);
  r5 = get_local_size(0);
  r6 = r4 * r5;
  r7 = r6 + r3;
  r8 = (ulong)(int)r7;
  r9 = (long)r8 * 8l;
  r10 = r2 + (long)r9;
  { float2 v = *(__global float2_at8*)r10; r11 = v.s0; r12 = v.s1; }
  r19 = r11;
  r20 = 0u;
  goto b1;
b1:
  r13 = r19;
  r14 = r20;
  r15 = fma(r13, r1, r12);
  r16 = (int)r14 + 1;
  r17 = (int)r16 < (int)r0;
  if (r17) goto b2; else goto b3;
b2:
  r19 = r15;
  r20 = r16;
  goto b1;
b3:
  r18 = sqrt(r15);
  *(__global float2_at8*)r10 = (float2)(r15, r18);
  return;
}

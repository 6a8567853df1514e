#pragma OPENCL FP_CONTRACT OFF
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef float __attribute__((may_alias, aligned(4))) float_at4;
typedef float __attribute__((may_alias, aligned(8))) float_at8;
__kernel void rosehip_kernel(uint r0, float r1, __global uchar* r2) {
  uint r3 = 0;
  uint r4 = 0;
  uint r5 = 0;
  uint r6 = 0;
  uint r7 = 0;
  ulong r8 = 0;
  ulong r9 = 0;
  __global uchar* r10 = 0;
  __global uchar* r11 = 0;
  float r12 = 0;
  float r13 = 0;
  float r14 = 0;
  uint r15 = 0;
  float r16 = 0;
  uint r17 = 0;
  bool r18 = 0;
  float r19 = 0;
  float r20 = 0;
  uint r21 = 0;
  r3 = get_local_id(0);
  r4 = get_group_id(0);
  r5 = get_local_size(0);
  r6 = r4 * r5;
  r7 = r6 + r3;
  r8 = (ulong)(int)r7;
  r9 = (long)r8 * 8l;
  r10 = r2 + (long)r9;
  r11 = r10 + 4l;
  r12 = *(__global float_at8*)r10;
  r13 = *(__global float_at4*)r11;
  r20 = r12;
  r21 = 0u;
  goto b1;
b1:
  r14 = r20;
  r15 = r21;
  r16 = fma(r14, r1, r13);
  r17 = (int)r15 + 1;
  r18 = (int)r17 < (int)r0;
  if (r18) goto b2; else goto b3;
b2:
  r20 = r16;
  r21 = r17;
  goto b1;
b3:
  r19 = sqrt(r16);
  *(__global float_at8*)r10 = r16;
  *(__global float_at4*)r11 = r19;
  return;
}

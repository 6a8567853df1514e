#pragma OPENCL FP_CONTRACT OFF
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef uint __attribute__((may_alias, aligned(4))) uint_at4;
__kernel void rosehip_kernel(ulong r0, __global uchar* r1, __global uchar* r2) {
  __local uchar shared0[1024] __attribute__((aligned(16)));
  uint r3;
  uint r4;
  ulong r5;
  uint r6;
  uint r7;
  ulong r8;
  uint r9;
  uint r10;
  ulong r11;
  uint r12;
  uint r13;
  uint r14;
  bool r15;
  uint r16;
  uint r17;
  uint r18;
  uint r19;
  uint r20;
  uint r21;
  uint r22;
  uint r23;
  uint r24;
  __local uchar* r25;
  ulong r26;
  ulong r27;
  __local uchar* r28;
  __global uchar* r29;
  uint r30;
  bool r31;
  uint r32;
  bool r33;
  __local uchar* r34;
  uint r35;
  uint r36;
  uint r37;
  uint r38;
  uint r39;
  uint r40;
  uint r41;
  bool r42;
  uint r43;
  uint r44;
  uint r45;
  uint r46;
  uint r47;
  uint r48;
  uint r49;
  uint r50;
  uint r51;
  uint r52;
  uint r53;
  uint r54;
  bool r55;
  uint r56;
  uint r57;
  uint r58;
  uint r59;
  uint r60;
  uint r61;
  uint r62;
  r3 = 0;
  r4 = get_local_id(0);
  r5 = r0 >> 0ul;
  r6 = (uint)r5;
  r7 = r6 & 65535u;
  r8 = r0 >> 16ul;
  r9 = (uint)r8;
  r10 = r9 & 65535u;
  r11 = r0 >> 32ul;
  r12 = (uint)r11;
  r13 = r12 & 65535u;
  r14 = r10 * r13;
  r15 = r14 != 1u;
  if (r15) goto b1; else goto b2;
b1:
  r16 = r4 / r7;
  r17 = r16 / r10;
  r18 = r16 * r7;
  r19 = r4 - r18;
  r20 = r17 * r10;
  r21 = r16 - r20;
  r59 = r19;
  r60 = r21;
  r61 = r17;
  goto b3;
b2:
  r59 = r4;
  r60 = 0u;
  r61 = 0u;
  goto b3;
b3:
  r22 = r59;
  r23 = r60;
  r24 = r61;
  r25 = shared0;
  r26 = (ulong)r22;
  r27 = r26 * 4ul;
  r28 = r25 + (long)r27;
  r29 = r2 + (long)r27;
  r30 = *(__global uint_at4*)r29;
  *(__local uint_at4*)r28 = r30;
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  r31 = r22 < 32u;
  r32 = __builtin_amdgcn_uicmp((uint)r31, 0u, 33) >> (__builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0u)) & 32u);
  r33 = r32 != 0u;
  if (r33) goto b4; else goto b11;
b4:
  if (r31) goto b5; else goto b6;
b5:
  r34 = r28 + 128l;
  r35 = *(__local uint_at4*)r34;
  r36 = r30 + r35;
  r62 = r36;
  goto b7;
b6:
  r62 = r3;
  goto b7;
b7:
  r37 = r62;
  r38 = r31 ? r37 : 0u;
  r39 = r4 & 31u;
  r40 = r39 & 31u;
  r41 = r40 + 16u;
  r42 = r41 <= 31u;
  r43 = r39 + 16u;
  r44 = r42 ? r43 : r39;
  r45 = __builtin_amdgcn_ds_bpermute(((__builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0u)) & 32u) | r44) << 2, r38);
  r46 = r10 * r24;
  r47 = r23 + r46;
  r48 = r7 * r47;
  r49 = r22 + r48;
  r50 = r4 & 31u;
  r51 = r49 - r50;
  r52 = r51 + r44;
  r53 = r7 * r10;
  r54 = r53 * r13;
  r55 = r52 < r54;
  r56 = r55 ? r45 : 0u;
  if (r31) goto b8; else goto b9;
b8:
  r57 = r37 + r56;
  atomic_work_item_fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE, memory_order_seq_cst, memory_scope_device);
  r58 = atomic_fetch_add_explicit((volatile __global atomic_uint*)r1, r57, memory_order_relaxed, memory_scope_device);
  goto b10;
b9:
  goto b10;
b10:
  goto b12;
b11:
  goto b12;
b12:
  return;
}

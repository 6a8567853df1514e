// Checks of AMD's built-ins, for a build by hipcc and for one by stock clang. The includer defines EXPECT.
#pragma once

__device__ inline void amd_arithmetic(unsigned one) {
  const unsigned high = 0x84736251 * one, low = 0x40b02010 * one;
  EXPECT(__builtin_amdgcn_perm(high, low, 0x07020400 * one) == 0x84b05110);
  EXPECT(__builtin_amdgcn_perm(high, low, 0x0b0a0908) == 0xff000000);
  EXPECT(__builtin_amdgcn_perm(high, low, 0x0c0dff01) == 0x00ffff20);
  EXPECT(__builtin_amdgcn_ubfe(high, 28 * one, 8) == 8 && __builtin_amdgcn_ubfe(high, 4, 32 * one) == 0);
  EXPECT(int(__builtin_amdgcn_sbfe(low, 20, 4 * one)) == -5);
  EXPECT(__builtin_amdgcn_sdot4(0x01ff0203 * one, 0x050607f8, 1, false) == -10);

  __shared__ int shared;
  EXPECT(__builtin_amdgcn_is_shared(&shared) && __builtin_amdgcn_is_private(&high) &&
         !__builtin_amdgcn_is_shared(&low));

  const float unit = one;
  typedef _Float16 Halves __attribute__((ext_vector_type(2)));
  EXPECT(__builtin_amdgcn_fdot2(Halves{2, _Float16(unit)}, Halves{3, 4}, 0.5f, false) == 10.5f);
  EXPECT(__builtin_amdgcn_fmed3f(5 * unit, -1, 2) == 2 &&
         __builtin_amdgcn_fmed3f(__builtin_nanf("") * unit, 3, 4) == 3);
  EXPECT(__builtin_amdgcn_fractf(-1.25f * unit) == 0.75f &&
         __builtin_amdgcn_fractf(-1e-20f * unit) == 0x1.fffffep-1f);
  EXPECT(__builtin_amdgcn_frexp_mant(12.0 * unit) == 0.75 && __builtin_amdgcn_frexp_expf(12 * unit) == 4);
  EXPECT(__builtin_amdgcn_classf(-unit, 8 * one) && !__builtin_amdgcn_class(unit, 0x2ff));
  EXPECT(__builtin_bit_cast(unsigned, __builtin_amdgcn_cvt_pkrtz(2051 * unit, -1e9f)) == 0xfbff6801);
  EXPECT(__builtin_bit_cast(unsigned, __builtin_amdgcn_cvt_pk_i16(-70000 * int(one), 5)) == 0x00058000);
  EXPECT(__builtin_amdgcn_cvt_pk_u8_f32(300 * unit, 2, 0x11223344) == 0x11ff3344);
  EXPECT(__builtin_amdgcn_cvt_off_f32_i4(12 * one) == -0.25f);

// Stock clang has these only for a named GPU.
#ifndef __SPIRV__
  EXPECT(__builtin_amdgcn_lerp(0x01ff0101 * one, 0x02ff0202, 0x00000100) == 0x01ff0201);
  EXPECT(__builtin_amdgcn_sad_u8(0x0a010005 * one, 0x00030002, 100) == 115);
  EXPECT(__builtin_amdgcn_msad_u8(0x0a010005 * one, 0x00030002, 100) == 105);
  EXPECT(__builtin_amdgcn_sad_hi_u8(3 * one, 1, 1) == 0x20001 &&
         __builtin_amdgcn_sad_u16(0x10300 * one, 0x50100, 0) == 0x204);
  EXPECT(__builtin_bit_cast(unsigned, __builtin_amdgcn_cvt_pknorm_i16(-3 * unit, 0.25f)) == 0x20008001);
#endif
}

// For whole waves.
__device__ inline void amd_waves(int thread) {
  const int lanes = __builtin_amdgcn_wavefrontsize(), lane = thread % lanes, first = thread - lane,
            place = lane % 16;
#define MOVED(control, rows, banks, fills)                                                                   \
  __builtin_amdgcn_update_dpp(-1, thread, control, rows, banks, fills)
  EXPECT(MOVED(0xb1, 15, 15, false) == (thread ^ 1));
  EXPECT(MOVED(0x103, 15, 15, false) == (place < 13 ? thread + 3 : -1));
  EXPECT(MOVED(0x112, 15, 15, true) == (place >= 2 ? thread - 2 : 0));
  EXPECT(MOVED(0x125, 15, 6, true) == (place >= 4 && place < 12 ? thread - place + (place + 11) % 16 : -1));
  EXPECT(MOVED(0x138, 15, 15, false) == (lane ? thread - 1 : -1));
  EXPECT(MOVED(0x140, 15, 15, false) == (thread ^ 15));
  EXPECT(MOVED(0x142, 10, 15, false) == (lane & 16 ? thread - place - 1 : -1));
  EXPECT(MOVED(0x143, 15, 15, false) == (lane >= 32 ? first + 31 : -1));
  EXPECT(MOVED(0x169, 15, 15, false) == (thread ^ 9));
  EXPECT(__builtin_amdgcn_mov_dpp(thread * 1e10, 0x153, 15, 15, false) == (thread - place + 3) * 1e10);
  EXPECT(int(__builtin_amdgcn_mov_dpp8(thread, 001234567)) == (thread ^ 7));
  EXPECT(int(__builtin_amdgcn_permlanex16(0, thread, 0x67452301, 0xefcdab89, false, false)) == (thread ^ 17));
  EXPECT(__builtin_amdgcn_ds_swizzle(thread, 0x1f | 5 << 10) == (thread ^ 5));
  EXPECT(__builtin_amdgcn_ds_swizzle(thread, 0xc020) == (thread & ~31) + (thread + 1) % 32);
  EXPECT(__builtin_amdgcn_sicmp(lane - 3, 0, 40) == 7);
  EXPECT(__builtin_amdgcn_wave_reduce_max_i32(lane - 9, 0) == lanes - 10);
  // A lane that is not active gives nothing.
  if (lane % 4 != 1) EXPECT(MOVED(0x111, 15, 15, false) == (place == 0 || lane % 4 == 2 ? -1 : thread - 1));
#undef MOVED
}

// The built-ins that clang has for gfx906 and gfx1030. Most are calls of AMD's intrinsics, which the kernel
// compiler lowers.
#pragma once

#include <hip/detail/atomics.h>
#include <hip/detail/threads.h>
#include <hip/detail/warp.h>

#if !__has_builtin(__builtin_amdgcn_perm)

namespace __rosehip {
typedef _Float16 Half2 __attribute__((ext_vector_type(2)));
typedef __fp16 Fp16x2 __attribute__((ext_vector_type(2)));
typedef short Short2 __attribute__((ext_vector_type(2)));
typedef unsigned short UShort2 __attribute__((ext_vector_type(2)));

// For the name that AMD's target gives a scope.
__ROSEHIP_D void fence_in(const char* scope) {
  if (scope[0] == 'w' || scope[0] == 's') return __threadfence_block();
  scope[0] == 'a' ? __threadfence() : __threadfence_system();
}
} // namespace __rosehip

// The intrinsic `import`, as the built-in `name`.
#define __ROSEHIP_AMD(LINKAGE, Result, name, import, ...)                                                    \
  LINKAGE Result __builtin_amdgcn_##name(__VA_ARGS__) __asm__("__rosehip_amdgcn_" #import);
#define __ROSEHIP_AMD_CONST(...) __ROSEHIP_AMD(__ROSEHIP_IMPORT_CONST, __VA_ARGS__)
#define __ROSEHIP_AMD_SYNC(...) __ROSEHIP_AMD(__ROSEHIP_IMPORT_SYNC, __VA_ARGS__)

// Threads.

#define __ROSEHIP_DEFINE(axis)                                                                               \
  __ROSEHIP_D unsigned __builtin_amdgcn_workitem_id_##axis() { return threadIdx.axis; }                      \
  __ROSEHIP_D unsigned __builtin_amdgcn_workgroup_id_##axis() { return blockIdx.axis; }                      \
  __ROSEHIP_D unsigned __builtin_amdgcn_workgroup_size_##axis() { return blockDim.axis; }                    \
  __ROSEHIP_D unsigned __builtin_amdgcn_grid_size_##axis() { return gridDim.axis * blockDim.axis; }
__ROSEHIP_DEFINE(x)
__ROSEHIP_DEFINE(y)
__ROSEHIP_DEFINE(z)
#undef __ROSEHIP_DEFINE

__ROSEHIP_D unsigned __builtin_amdgcn_wavefrontsize() { return unsigned(warpSize); }
__ROSEHIP_D void __builtin_amdgcn_s_barrier() { __syncthreads(); }
__ROSEHIP_D unsigned long __builtin_amdgcn_s_memtime() { return __rosehip_clock(); }
__ROSEHIP_D unsigned long __builtin_amdgcn_s_memrealtime() { return __rosehip_wall_clock(); }
__ROSEHIP_AMD(__ROSEHIP_IMPORT __attribute__((noreturn)), void, endpgm, endpgm)

// Hints for AMD's scheduler and profiler.
__ROSEHIP_D void __builtin_amdgcn_s_waitcnt(int) {}
__ROSEHIP_D void __builtin_amdgcn_s_setprio(short) {}
__ROSEHIP_D void __builtin_amdgcn_s_incperflevel(int) {}
__ROSEHIP_D void __builtin_amdgcn_s_decperflevel(int) {}
__ROSEHIP_D void __builtin_amdgcn_sched_barrier(int) {}
__ROSEHIP_D void __builtin_amdgcn_sched_group_barrier(int, int, int) {}
__ROSEHIP_D void __builtin_amdgcn_iglp_opt(int) {}

// Memory.

__ROSEHIP_AMD_CONST(bool, is_shared, is_shared, const void*)
__ROSEHIP_AMD_CONST(bool, is_private, is_private, const void*)

template <class... Spaces> __ROSEHIP_D void __builtin_amdgcn_fence(int, const char* scope, Spaces...) {
  __rosehip::fence_in(scope);
}
__ROSEHIP_D void __builtin_amdgcn_buffer_wbinvl1() { __threadfence(); }
__ROSEHIP_D void __builtin_amdgcn_buffer_wbinvl1_vol() { __threadfence(); }

#define __ROSEHIP_DEFINE(name, Word, next)                                                                   \
  __ROSEHIP_YIELDING __ROSEHIP_D Word __builtin_amdgcn_atomic_##name(volatile Word* address, Word limit,     \
                                                                     int order, const char* scope) {         \
    if (order != __ATOMIC_RELAXED) __rosehip::fence_in(scope);                                               \
    const Word before = __rosehip::atomic_update<__HIP_MEMORY_SCOPE_SYSTEM>(                                 \
        const_cast<Word*>(address), [=](Word old) -> Word { return next; });                                 \
    if (order != __ATOMIC_RELAXED) __rosehip::fence_in(scope);                                               \
    return before;                                                                                           \
  }
__ROSEHIP_DEFINE(inc32, unsigned, old < limit ? old + 1 : 0)
__ROSEHIP_DEFINE(inc64, unsigned long, old < limit ? old + 1 : 0)
__ROSEHIP_DEFINE(dec32, unsigned, old - 1 < limit ? old - 1 : limit)
__ROSEHIP_DEFINE(dec64, unsigned long, old - 1 < limit ? old - 1 : limit)
#undef __ROSEHIP_DEFINE

// Waves.

__ROSEHIP_AMD_SYNC(void, wave_barrier, wave_barrier)
__ROSEHIP_D unsigned __builtin_amdgcn_ballot_w32(bool test) { return unsigned(__ballot(test)); }
__ROSEHIP_D unsigned long __builtin_amdgcn_ballot_w64(bool test) { return __ballot(test); }
__ROSEHIP_D unsigned long __builtin_amdgcn_read_exec() { return __ballot(1); }
__ROSEHIP_D unsigned __builtin_amdgcn_read_exec_lo() { return unsigned(__builtin_amdgcn_read_exec()); }
__ROSEHIP_D unsigned __builtin_amdgcn_read_exec_hi() { return unsigned(__builtin_amdgcn_read_exec() >> 32); }
__ROSEHIP_D bool __builtin_amdgcn_inverse_ballot_w32(unsigned mask) { return mask & __lanemask_eq(); }
__ROSEHIP_D bool __builtin_amdgcn_inverse_ballot_w64(unsigned long mask) { return mask & __lanemask_eq(); }
__ROSEHIP_AMD_SYNC(unsigned long, uicmp, icmp_u32, unsigned, unsigned, int)
__ROSEHIP_AMD_SYNC(unsigned long, sicmp, icmp_i32, int, int, int)
__ROSEHIP_AMD_SYNC(unsigned long, uicmpl, icmp_u64, unsigned long, unsigned long, int)
__ROSEHIP_AMD_SYNC(unsigned long, sicmpl, icmp_i64, long, long, int)
__ROSEHIP_AMD_SYNC(unsigned long, fcmpf, fcmp_f32, float, float, int)
__ROSEHIP_AMD_SYNC(unsigned long, fcmp, fcmp_f64, double, double, int)
__ROSEHIP_AMD_SYNC(int, readlane, readlane_i32, int, int)
__ROSEHIP_AMD_SYNC(int, readfirstlane, readfirstlane_i32, int)
__ROSEHIP_AMD_SYNC(int, wave_shuffle, wave_shuffle_i32, int, int)
__ROSEHIP_AMD_SYNC(int, ds_permute, ds_permute, int, int)
__ROSEHIP_AMD_SYNC(int, ds_bpermute, ds_bpermute, int, int)
__ROSEHIP_AMD_SYNC(int, ds_swizzle, ds_swizzle, int, int)
__ROSEHIP_AMD_SYNC(unsigned, permlane16, permlane16_i32, unsigned, unsigned, unsigned, unsigned, bool, bool)
__ROSEHIP_AMD_SYNC(unsigned, permlanex16, permlanex16_i32, unsigned, unsigned, unsigned, unsigned, bool, bool)

__ROSEHIP_IMPORT_SYNC unsigned __rosehip_amdgcn_update_dpp_i32(unsigned, unsigned, int, int, int, bool);
__ROSEHIP_IMPORT_SYNC unsigned __rosehip_amdgcn_mov_dpp8_i32(unsigned, unsigned);

template <class T>
__ROSEHIP_D T __builtin_amdgcn_update_dpp(__rosehip::exactly<T> old, T value, int control, int rows,
                                          int banks, bool fills_with_zero) {
  __rosehip::Words<T> before(old), words(value);
#pragma unroll
  for (unsigned i = 0; i < words.count; ++i)
    words.at[i] =
        __rosehip_amdgcn_update_dpp_i32(before.at[i], words.at[i], control, rows, banks, fills_with_zero);
  __builtin_memcpy(&value, words.at, sizeof value);
  return value;
}
template <class T>
__ROSEHIP_D T __builtin_amdgcn_mov_dpp(T value, int control, int rows, int banks, bool fills_with_zero) {
  return __builtin_amdgcn_update_dpp(value, value, control, rows, banks, fills_with_zero);
}
template <class T> __ROSEHIP_D T __builtin_amdgcn_mov_dpp8(T value, unsigned selectors) {
  return __rosehip::move_words(value,
                               [=](unsigned word) { return __rosehip_amdgcn_mov_dpp8_i32(word, selectors); });
}

#define __ROSEHIP_REDUCE(name, import, Value)                                                                \
  __ROSEHIP_AMD_SYNC(Value, wave_reduce_##name, wave_reduce_##import, Value, int)
#define __ROSEHIP_DEFINE(bits, Signed)                                                                       \
  __ROSEHIP_REDUCE(add_u##bits, add_i##bits, unsigned Signed)                                                \
  __ROSEHIP_REDUCE(sub_u##bits, sub_i##bits, unsigned Signed)                                                \
  __ROSEHIP_REDUCE(min_u##bits, umin_i##bits, unsigned Signed)                                               \
  __ROSEHIP_REDUCE(max_u##bits, umax_i##bits, unsigned Signed)                                               \
  __ROSEHIP_REDUCE(min_i##bits, min_i##bits, Signed)                                                         \
  __ROSEHIP_REDUCE(max_i##bits, max_i##bits, Signed)                                                         \
  __ROSEHIP_REDUCE(and_b##bits, and_i##bits, Signed)                                                         \
  __ROSEHIP_REDUCE(or_b##bits, or_i##bits, Signed)                                                           \
  __ROSEHIP_REDUCE(xor_b##bits, xor_i##bits, Signed)
__ROSEHIP_DEFINE(32, int)
__ROSEHIP_DEFINE(64, long)
#undef __ROSEHIP_DEFINE
__ROSEHIP_REDUCE(fadd_f32, fadd_f32, float)
__ROSEHIP_REDUCE(fsub_f32, fsub_f32, float)
__ROSEHIP_REDUCE(fmin_f32, fmin_f32, float)
__ROSEHIP_REDUCE(fmax_f32, fmax_f32, float)

// Bits, bytes and dot products.

__ROSEHIP_D unsigned __builtin_amdgcn_alignbit(unsigned high, unsigned low, unsigned shift) {
  return __builtin_elementwise_fshr(high, low, shift);
}
#define __ROSEHIP_DEFINE(name, import)                                                                       \
  __ROSEHIP_AMD_CONST(unsigned, name, import, unsigned, unsigned, unsigned)
__ROSEHIP_DEFINE(alignbyte, alignbyte)
__ROSEHIP_DEFINE(perm, perm)
__ROSEHIP_DEFINE(lerp, lerp)
__ROSEHIP_DEFINE(ubfe, ubfe_i32)
__ROSEHIP_DEFINE(sbfe, sbfe_i32)
__ROSEHIP_DEFINE(sad_u8, sad_u8)
__ROSEHIP_DEFINE(sad_hi_u8, sad_hi_u8)
__ROSEHIP_DEFINE(sad_u16, sad_u16)
__ROSEHIP_DEFINE(msad_u8, msad_u8)
#undef __ROSEHIP_DEFINE

#define __ROSEHIP_DEFINE(name, Packed, Sum) __ROSEHIP_AMD_CONST(Sum, name, name, Packed, Packed, Sum, bool)
__ROSEHIP_DEFINE(fdot2, __rosehip::Half2, float)
__ROSEHIP_DEFINE(sdot2, __rosehip::Short2, int)
__ROSEHIP_DEFINE(udot2, __rosehip::UShort2, unsigned)
__ROSEHIP_DEFINE(sdot4, int, int)
__ROSEHIP_DEFINE(udot4, unsigned, unsigned)
__ROSEHIP_DEFINE(sdot8, int, int)
__ROSEHIP_DEFINE(udot8, unsigned, unsigned)
#undef __ROSEHIP_DEFINE

// Floats.

__ROSEHIP_AMD_CONST(__rosehip::Fp16x2, cvt_pkrtz, cvt_pkrtz, float, float)
__ROSEHIP_AMD_CONST(__rosehip::Short2, cvt_pknorm_i16, cvt_pknorm_i16, float, float)
__ROSEHIP_AMD_CONST(__rosehip::UShort2, cvt_pknorm_u16, cvt_pknorm_u16, float, float)
__ROSEHIP_AMD_CONST(__rosehip::Short2, cvt_pk_i16, cvt_pk_i16, int, int)
__ROSEHIP_AMD_CONST(__rosehip::UShort2, cvt_pk_u16, cvt_pk_u16, unsigned, unsigned)
__ROSEHIP_AMD_CONST(unsigned, cvt_pk_u8_f32, cvt_pk_u8_f32, float, unsigned, unsigned)
__ROSEHIP_AMD_CONST(float, cvt_off_f32_i4, cvt_off_f32_i4, int)

#define __ROSEHIP_DEFINE(suffix, type, Real, Exponent)                                                       \
  __ROSEHIP_AMD_CONST(Real, rcp##suffix, rcp_##type, Real)                                                   \
  __ROSEHIP_AMD_CONST(Real, rsq##suffix, rsq_##type, Real)                                                   \
  __ROSEHIP_AMD_CONST(Real, sqrt##suffix, sqrt_##type, Real)                                                 \
  __ROSEHIP_AMD_CONST(Real, fract##suffix, fract_##type, Real)                                               \
  __ROSEHIP_AMD_CONST(Real, ldexp##suffix, ldexp_##type, Real, int)                                          \
  __ROSEHIP_AMD_CONST(Real, frexp_mant##suffix, frexp_mant_##type, Real)                                     \
  __ROSEHIP_AMD_CONST(Exponent, frexp_exp##suffix, frexp_exp_##type, Real)                                   \
  __ROSEHIP_AMD_CONST(bool, class##suffix, class_##type, Real, int)
__ROSEHIP_DEFINE(, f64, double, int)
__ROSEHIP_DEFINE(f, f32, float, int)
__ROSEHIP_DEFINE(h, f16, _Float16, short)
#undef __ROSEHIP_DEFINE

#define __ROSEHIP_DEFINE(suffix, type, Real)                                                                 \
  __ROSEHIP_AMD_CONST(Real, sin##suffix, sin_##type, Real)                                                   \
  __ROSEHIP_AMD_CONST(Real, cos##suffix, cos_##type, Real)                                                   \
  __ROSEHIP_AMD_CONST(Real, fmed3##suffix, fmed3_##type, Real, Real, Real)
__ROSEHIP_DEFINE(f, f32, float)
__ROSEHIP_DEFINE(h, f16, _Float16)
#undef __ROSEHIP_DEFINE
__ROSEHIP_AMD_CONST(float, logf, log_f32, float)
__ROSEHIP_AMD_CONST(float, exp2f, exp2_f32, float)

#endif

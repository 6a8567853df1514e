// The instructions that inline assembly for AMD's cards may use. hipcc turns each into a call of its
// function.
#pragma once

#include <hip/detail/amd_builtins.h>

#if !__has_builtin(__builtin_amdgcn_perm)

namespace __rosehip {
namespace gcn {

// A register holds 32 bits, whatever the type of its variable.
struct Register {
  u32 bits;

  template <class T> __ROSEHIP_D Register(const T& value) : bits(bit_cast<u32>(value)) {}
  __ROSEHIP_D float real() const { return bit_cast<float>(bits); }
  __ROSEHIP_D Half2 halves() const { return bit_cast<Half2>(bits); }
};

#define __ROSEHIP_DEFINE(name, value, ...)                                                                   \
  template <class T> __ROSEHIP_D void name(T& result, __VA_ARGS__) { result = bit_cast<T>(value); }
#define __ROSEHIP_OF_TWO(name, value) __ROSEHIP_DEFINE(name, value, Register a, Register b)
#define __ROSEHIP_OF_THREE(name, value) __ROSEHIP_DEFINE(name, value, Register a, Register b, Register c)
__ROSEHIP_DEFINE(v_mov_b32, a.bits, Register a)
__ROSEHIP_OF_TWO(v_add_f32, a.real() + b.real())
__ROSEHIP_OF_TWO(v_mul_f32, a.real() * b.real())
__ROSEHIP_OF_TWO(v_pk_add_f16, a.halves() + b.halves())
__ROSEHIP_OF_TWO(v_pk_mul_f16, a.halves() * b.halves())
__ROSEHIP_OF_THREE(v_fma_f32, __builtin_fmaf(a.real(), b.real(), c.real()))
__ROSEHIP_OF_THREE(v_pk_fma_f16, __builtin_elementwise_fma(a.halves(), b.halves(), c.halves()))
__ROSEHIP_OF_THREE(v_dot2_f32_f16, __builtin_amdgcn_fdot2(a.halves(), b.halves(), c.real(), false))
__ROSEHIP_OF_THREE(v_dot4_i32_i8, __builtin_amdgcn_sdot4(int(a.bits), int(b.bits), int(c.bits), false))
__ROSEHIP_OF_THREE(v_dot4_u32_u8, __builtin_amdgcn_udot4(a.bits, b.bits, c.bits, false))
__ROSEHIP_OF_THREE(v_perm_b32, __builtin_amdgcn_perm(a.bits, b.bits, c.bits))
__ROSEHIP_OF_THREE(v_bfe_u32, __builtin_amdgcn_ubfe(a.bits, b.bits, c.bits))
__ROSEHIP_OF_THREE(v_alignbit_b32, __builtin_amdgcn_alignbit(a.bits, b.bits, c.bits))
__ROSEHIP_OF_THREE(v_add3_u32, a.bits + b.bits + c.bits)
__ROSEHIP_OF_THREE(v_and_or_b32, (a.bits & b.bits) | c.bits)
__ROSEHIP_OF_THREE(v_lshl_or_b32, a.bits << (b.bits & 31) | c.bits)
#undef __ROSEHIP_OF_THREE
#undef __ROSEHIP_OF_TWO
#undef __ROSEHIP_DEFINE

// These add to their result.
template <class T> __ROSEHIP_D void v_fmac_f32(T& sum, Register a, Register b) { v_fma_f32(sum, a, b, sum); }
template <class T> __ROSEHIP_D void v_dot2c_f32_f16(T& sum, Register a, Register b) {
  v_dot2_f32_f16(sum, a, b, sum);
}
template <class T> __ROSEHIP_D void v_dot4c_i32_i8(T& sum, Register a, Register b) {
  v_dot4_i32_i8(sum, a, b, sum);
}

} // namespace gcn
} // namespace __rosehip

#endif

// The functions that the kernel compiler provides. docs/device-imports.md gives their meanings.
#pragma once

#include <hip/detail/base.h>
#include <hip/detail/scopes.h>

#define __ROSEHIP_IMPORT extern "C" __device__ __attribute__((nothrow))
#define __ROSEHIP_IMPORT_CONST __ROSEHIP_IMPORT __attribute__((const, noconvergent))
#define __ROSEHIP_IMPORT_SYNC __ROSEHIP_IMPORT __attribute__((convergent))

#define __ROSEHIP_DEFINE(name)                                                                               \
  __ROSEHIP_IMPORT_CONST unsigned __rosehip_##name##_x();                                                    \
  __ROSEHIP_IMPORT_CONST unsigned __rosehip_##name##_y();                                                    \
  __ROSEHIP_IMPORT_CONST unsigned __rosehip_##name##_z();
__ROSEHIP_DEFINE(thread_idx)
__ROSEHIP_DEFINE(block_idx)
__ROSEHIP_DEFINE(block_dim)
__ROSEHIP_DEFINE(grid_dim)
#undef __ROSEHIP_DEFINE

__ROSEHIP_IMPORT_CONST unsigned __rosehip_lane_id();
__ROSEHIP_IMPORT_CONST unsigned __rosehip_wave_size();
__ROSEHIP_IMPORT_CONST unsigned __rosehip_runs_ptx();
__ROSEHIP_IMPORT_SYNC void __rosehip_barrier();
__ROSEHIP_IMPORT_SYNC unsigned __rosehip_barrier_count(unsigned predicate);
__ROSEHIP_IMPORT_SYNC unsigned __rosehip_ballot(unsigned predicate);
__ROSEHIP_IMPORT_SYNC unsigned __rosehip_ballot_sync(unsigned mask, unsigned predicate);
__ROSEHIP_IMPORT_SYNC void __rosehip_warp_sync(unsigned mask);
__ROSEHIP_IMPORT_SYNC unsigned long long __rosehip_ballot64(unsigned predicate);
__ROSEHIP_IMPORT_SYNC unsigned long long __rosehip_ballot_sync64(unsigned long long mask, unsigned predicate);
__ROSEHIP_IMPORT_SYNC void __rosehip_warp_sync64(unsigned long long mask);

#define __ROSEHIP_DEFINE(kind)                                                                               \
  __ROSEHIP_IMPORT_SYNC unsigned __rosehip_shuffle_##kind(unsigned value, unsigned lane, unsigned width);    \
  __ROSEHIP_IMPORT_SYNC unsigned __rosehip_shuffle_##kind##_sync64(unsigned long long mask, unsigned value,  \
                                                                   unsigned lane, unsigned width);           \
  __ROSEHIP_IMPORT_SYNC unsigned __rosehip_shuffle_##kind##_sync(unsigned mask, unsigned value,              \
                                                                 unsigned lane, unsigned width);
__ROSEHIP_DEFINE(idx)
__ROSEHIP_DEFINE(up)
__ROSEHIP_DEFINE(down)
__ROSEHIP_DEFINE(xor)
#undef __ROSEHIP_DEFINE

__ROSEHIP_IMPORT unsigned __rosehip_atomic_inc(unsigned* address, unsigned limit);
__ROSEHIP_IMPORT unsigned __rosehip_atomic_dec(unsigned* address, unsigned limit);

// A function of one or two operands, in both precisions.
#define __ROSEHIP_IMPORT_UNARY(name)                                                                         \
  __ROSEHIP_IMPORT_CONST float __rosehip_##name##_f32(float);                                                \
  __ROSEHIP_IMPORT_CONST double __rosehip_##name##_f64(double);
#define __ROSEHIP_IMPORT_BINARY(name)                                                                        \
  __ROSEHIP_IMPORT_CONST float __rosehip_##name##_f32(float, float);                                         \
  __ROSEHIP_IMPORT_CONST double __rosehip_##name##_f64(double, double);

#define __ROSEHIP_DEFINE(mode)                                                                               \
  __ROSEHIP_IMPORT_BINARY(add_##mode)                                                                        \
  __ROSEHIP_IMPORT_BINARY(mul_##mode)                                                                        \
  __ROSEHIP_IMPORT_BINARY(div_##mode)                                                                        \
  __ROSEHIP_IMPORT_UNARY(sqrt_##mode)                                                                        \
  __ROSEHIP_IMPORT_CONST float __rosehip_fma_##mode##_f32(float, float, float);                              \
  __ROSEHIP_IMPORT_CONST double __rosehip_fma_##mode##_f64(double, double, double);
__ROSEHIP_EACH_ROUNDING(__ROSEHIP_DEFINE)
#undef __ROSEHIP_DEFINE

__ROSEHIP_IMPORT_CONST float __rosehip_ldexp_f32(float, int);
__ROSEHIP_IMPORT_CONST double __rosehip_ldexp_f64(double, int);
__ROSEHIP_IMPORT_CONST float __rosehip_pown_f32(float, int);
__ROSEHIP_IMPORT_CONST double __rosehip_pown_f64(double, int);
__ROSEHIP_IMPORT_CONST int __rosehip_ilogb_f32(float);
__ROSEHIP_IMPORT_CONST int __rosehip_ilogb_f64(double);

__ROSEHIP_IMPORT_CONST float __rosehip_fast_sin_f32(float);
__ROSEHIP_IMPORT_CONST float __rosehip_fast_cos_f32(float);
__ROSEHIP_IMPORT_CONST float __rosehip_fast_exp2_f32(float);
__ROSEHIP_IMPORT_CONST float __rosehip_fast_log2_f32(float);
__ROSEHIP_IMPORT_CONST float __rosehip_fast_div_f32(float, float);

__ROSEHIP_IMPORT_CONST int __rosehip_mul_hi_i32(int, int);
__ROSEHIP_IMPORT_CONST unsigned __rosehip_mul_hi_u32(unsigned, unsigned);
__ROSEHIP_IMPORT_CONST long long __rosehip_mul_hi_i64(long long, long long);
__ROSEHIP_IMPORT_CONST unsigned long long __rosehip_mul_hi_u64(unsigned long long, unsigned long long);
__ROSEHIP_IMPORT_CONST unsigned __rosehip_byte_perm(unsigned, unsigned, unsigned selector);

__ROSEHIP_IMPORT_CONST float __rosehip_f16_to_f32(unsigned short);
__ROSEHIP_IMPORT_CONST unsigned short __rosehip_f32_to_f16(float);
__ROSEHIP_IMPORT_CONST unsigned short __rosehip_f64_to_f16(double);
__ROSEHIP_IMPORT_CONST unsigned short __rosehip_f32_to_bf16(float);

#define __ROSEHIP_DEFINE(format, Bits)                                                                       \
  __ROSEHIP_IMPORT_CONST Bits __rosehip_##format##_add(Bits, Bits);                                          \
  __ROSEHIP_IMPORT_CONST Bits __rosehip_##format##_sub(Bits, Bits);                                          \
  __ROSEHIP_IMPORT_CONST Bits __rosehip_##format##_mul(Bits, Bits);                                          \
  __ROSEHIP_IMPORT_CONST Bits __rosehip_##format##_fma(Bits, Bits, Bits);
__ROSEHIP_DEFINE(f16, unsigned short)
__ROSEHIP_DEFINE(bf16, unsigned short)
__ROSEHIP_DEFINE(f16x2, unsigned)
__ROSEHIP_DEFINE(bf16x2, unsigned)
#undef __ROSEHIP_DEFINE

__ROSEHIP_IMPORT
__attribute__((noreturn)) void __rosehip_assert_fail(const char* expression, const char* file, unsigned line,
                                                     const char* function);
__ROSEHIP_IMPORT __attribute__((noreturn)) void __rosehip_trap();
__ROSEHIP_IMPORT unsigned long long __rosehip_clock();
__ROSEHIP_IMPORT unsigned long long __rosehip_wall_clock();
__ROSEHIP_IMPORT_CONST void* __rosehip_heap();
__ROSEHIP_IMPORT_CONST unsigned* __rosehip_grid_barrier();

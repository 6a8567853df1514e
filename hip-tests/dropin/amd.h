// What a program takes from ROCm's headers when stock clang builds it for amdgcnspirv.
#pragma once

#include <hip/hip_runtime_api.h>

#define IMPORT extern "C" __device__

using u32 = unsigned;
using i64 = long long;
using u64 = unsigned long long;
using Half2 = _Float16 __attribute__((ext_vector_type(2)));
using Char4 = signed char __attribute__((ext_vector_type(4)));

IMPORT int printf(const char*, ...);
IMPORT u64 __ockl_fprintf_stderr_begin();
IMPORT size_t __ockl_get_local_id(u32);
IMPORT size_t __ockl_get_group_id(u32);
IMPORT size_t __ockl_get_global_id(u32);
IMPORT size_t __ockl_get_local_size(u32);
IMPORT size_t __ockl_get_num_groups(u32);
IMPORT void __ockl_grid_sync();
IMPORT u64 __ockl_steadyctr_u64();
IMPORT int __ockl_wgred_add_i32(int);
IMPORT int __ockl_wgred_and_i32(int);
IMPORT int __ockl_wgred_or_i32(int);

IMPORT u32 __ockl_lane_u32();
IMPORT u32 __ockl_activelane_u32();
IMPORT bool __ockl_wfany_i32(int);
IMPORT bool __ockl_wfall_i32(int);
IMPORT int __ockl_wfred_min_i32(int);
IMPORT u32 __ockl_wfred_add_u32(u32);
IMPORT double __ockl_wfred_add_f64(double);

IMPORT u32 __ockl_clz_u32(u32);
IMPORT int __ockl_mul24_i32(int, int);
IMPORT u32 __ockl_mul_hi_u32(u32, u32);
IMPORT u32 __ockl_sadd_u32(u32, u32, u32);
IMPORT int __ockl_sdot4(Char4, Char4, int, bool);
IMPORT u32 __ockl_udot8(u32, u32, u32, bool);
IMPORT u32 __translate_spirv_atomic_uinc_wrap_p4_i32(u32*, u32 scope, u32 order, u32 limit);

IMPORT float __ocml_sin_f32(float);
IMPORT double __ocml_pow_f64(double, double);
IMPORT Half2 __ocml_fma_2f16(Half2, Half2, Half2);
IMPORT float __ocml_native_exp_f32(float);
IMPORT float __ocml_native_log10_f32(float);
IMPORT float __ocml_add_rtp_f32(float, float);
IMPORT float __ocml_len3_f32(float, float, float);
IMPORT float __ocml_rcbrt_f32(float);
IMPORT float __ocml_scalb_f32(float, float);
IMPORT int __ocml_ilogb_f32(float);
IMPORT int __ocml_signbit_f64(double);
IMPORT float __ocml_frexp_f32(float, int*);
IMPORT float __ocml_remquo_f32(float, float, int*);
IMPORT double __ocml_sincos_f64(double, double*);
IMPORT float __ocml_sincospi_f32(float, float*);
IMPORT float __ocml_cvtrtz_f32_u32(u32);
IMPORT float __ocml_cvtrtn_f32_s64(i64);
IMPORT float __ocml_cvtrtp_f32_f64(double);
IMPORT float __ocml_cvtrtz_f32_f64(double);
IMPORT _Float16 __ocml_cvtrtn_f16_f32(float);

// ROCm's prints through the kernel library and then traps. The runtime replaces it whole.
IMPORT __attribute__((noinline, weak)) void __assert_fail(const char*, const char*, u32, const char*) {
  __ockl_fprintf_stderr_begin();
  __builtin_trap();
}

__device__ inline void sync_threads() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

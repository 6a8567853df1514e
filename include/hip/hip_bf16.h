// bfloat16 with CUDA's interface: __hip_bfloat16 and __hip_bfloat162.
#pragma once

#include <hip/detail/hide_macros.h>

#include <hip/hip_fp16.h>

#define __ROSEHIP_CODEC __rosehip::BF16
#define __ROSEHIP_TYPE(suffix) __hip_bfloat16##suffix
#define __ROSEHIP_NAME(head, tail) head##bfloat16##tail

#ifdef __CUDA_NO_BFLOAT16_CONVERSIONS__
#define __ROSEHIP_EXPLICIT explicit
#else
#define __ROSEHIP_EXPLICIT
#endif

#ifdef __CUDA_NO_BFLOAT16_OPERATORS__
#define __ROSEHIP_OPERATORS 0
#else
#define __ROSEHIP_OPERATORS 1
#endif

#define __ROSEHIP_ONE_EXTRAS
#define __ROSEHIP_HALVES(Element) Element x, y;
#define __ROSEHIP_TWO_EXTRAS                                                                                 \
  __ROSEHIP_HD operator float2() const { return make_float2(float(x), float(y)); }

#include <hip/detail/half_family.h>

__ROSEHIP_HD __hip_bfloat162 __bfloat162bfloat162(__hip_bfloat16 a) { return {a, a}; }

#define HIPRT_ZERO_BF16 __ushort_as_bfloat16(0)
#define HIPRT_NEG_ZERO_BF16 __ushort_as_bfloat16(0x8000)
#define HIPRT_MIN_DENORM_BF16 __ushort_as_bfloat16(1)
#define HIPRT_ONE_BF16 __ushort_as_bfloat16(0x3f80)
#define HIPRT_MAX_NORMAL_BF16 __ushort_as_bfloat16(0x7f7f)
#define HIPRT_INF_BF16 __ushort_as_bfloat16(0x7f80)
#define HIPRT_NAN_BF16 __ushort_as_bfloat16(0x7fff)

#include <hip/detail/restore_macros.h>

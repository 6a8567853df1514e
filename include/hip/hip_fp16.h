// Half precision: __half and __half2. It needs no fp16 support from the device or the host.
#pragma once

#include <hip/detail/hide_macros.h>

#include <hip/detail/narrow.h>
#include <hip/hip_runtime.h>

#define __ROSEHIP_CODEC __rosehip::F16
#define __ROSEHIP_TYPE(suffix) __half##suffix
#define __ROSEHIP_NAME(head, tail) head##half##tail

#if defined(__HIP_NO_HALF_CONVERSIONS__) || defined(__CUDA_NO_HALF_CONVERSIONS__)
#define __ROSEHIP_EXPLICIT explicit
#else
#define __ROSEHIP_EXPLICIT
#endif

#if defined(__HIP_NO_HALF_OPERATORS__) || defined(__CUDA_NO_HALF_OPERATORS__)
#define __ROSEHIP_OPERATORS 0
#else
#define __ROSEHIP_OPERATORS 1
#endif

// In HIP, the types also convert from the compiler's own, and a pair's `data` is one.
#if defined(__ROSEHIP_KERNELS__) && !defined(__ROSEHIP_CUDA__)
typedef _Float16 _Float16_2 __attribute__((ext_vector_type(2)));
#define __ROSEHIP_ONE_EXTRAS                                                                                 \
  __ROSEHIP_HD __half(_Float16 value) : __x(__rosehip::bits_of(value)) {}
// The word makes the compiler move a pair as an integer.
#define __ROSEHIP_HALVES(Element)                                                                            \
  union {                                                                                                    \
    struct {                                                                                                 \
      Element x, y;                                                                                          \
    };                                                                                                       \
    unsigned __word;                                                                                         \
    _Float16_2 data;                                                                                         \
  };
#define __ROSEHIP_TWO_EXTRAS                                                                                 \
  __ROSEHIP_HD __half2(_Float16_2 value) : data(value) {}
#else
#define __ROSEHIP_ONE_EXTRAS
#define __ROSEHIP_HALVES(Element) Element x, y;
#define __ROSEHIP_TWO_EXTRAS
#endif

#include <hip/detail/half_family.h>

namespace __rosehip {
__ROSEHIP_TEXEL_OF(__half, __half, 1, hipChannelFormatKindFloat)
__ROSEHIP_TEXEL_OF(__half2, __half, 2, hipChannelFormatKindFloat)
} // namespace __rosehip

using half = __half;
using half2 = __half2;

__ROSEHIP_HD __half2 __half2half2(__half a) { return {a, a}; }

__ROSEHIP_HD float amd_mixed_dot(__half2 a, __half2 b, float sum, bool saturate) {
  sum += __low2float(a) * __low2float(b) + __high2float(a) * __high2float(b);
  return saturate ? __rosehip::clamp(sum, 0.f, 1.f) : sum;
}

#define HIPRT_ZERO_FP16 __ushort_as_half(0)
#define HIPRT_NEG_ZERO_FP16 __ushort_as_half(0x8000)
#define HIPRT_MIN_DENORM_FP16 __ushort_as_half(1)
#define HIPRT_ONE_FP16 __ushort_as_half(0x3c00)
#define HIPRT_MAX_NORMAL_FP16 __ushort_as_half(0x7bff)
#define HIPRT_INF_FP16 __ushort_as_half(0x7c00)
#define HIPRT_NAN_FP16 __ushort_as_half(0x7fff)

#include <hip/detail/restore_macros.h>

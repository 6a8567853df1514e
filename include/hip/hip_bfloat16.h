// hip_bfloat16, the storage type that ROCm's libraries use. It computes in float.
#pragma once

#include <hip/detail/hide_macros.h>

#ifndef __cplusplus

typedef struct {
  unsigned short data;
} hip_bfloat16;

#else

#include <hip/detail/narrow.h>
#include <hip/hip_runtime.h>

#ifndef __ROSEHIP_RTC__
#include <ostream>
#endif

struct hip_bfloat16 {
  unsigned short data;

  enum truncate_t { truncate };

  hip_bfloat16() = default;
  __ROSEHIP_HD explicit hip_bfloat16(float value) : data(__rosehip::BF16::from(value)) {}
  __ROSEHIP_HD explicit hip_bfloat16(float value, truncate_t)
      : data(__rosehip::encode<__rosehip::BF16, __rosehip::Round::rz>(value)) {}
  __ROSEHIP_HD hip_bfloat16& operator=(float value) { return *this = hip_bfloat16(value); }
  __ROSEHIP_HD operator float() const { return __rosehip::BF16::to_float(data); }

  static __ROSEHIP_HD hip_bfloat16 round_to_bfloat16(float value) { return hip_bfloat16(value); }
  static __ROSEHIP_HD hip_bfloat16 round_to_bfloat16(float value, truncate_t) {
    return hip_bfloat16(value, truncate);
  }
};

#define __ROSEHIP_DEFINE(op)                                                                                 \
  __ROSEHIP_HD hip_bfloat16 operator op(hip_bfloat16 a, hip_bfloat16 b) {                                    \
    return hip_bfloat16(float(a) op float(b));                                                               \
  }                                                                                                          \
  __ROSEHIP_HD hip_bfloat16& operator op## = (hip_bfloat16 & a, hip_bfloat16 b) { return a = a op b; }
__ROSEHIP_DEFINE(+)
__ROSEHIP_DEFINE(-)
__ROSEHIP_DEFINE(*)
__ROSEHIP_DEFINE(/)
#undef __ROSEHIP_DEFINE

#define __ROSEHIP_DEFINE(op)                                                                                 \
  __ROSEHIP_HD bool operator op(hip_bfloat16 a, hip_bfloat16 b) { return float(a) op float(b); }
__ROSEHIP_DEFINE(==)
__ROSEHIP_DEFINE(!=)
__ROSEHIP_DEFINE(<)
__ROSEHIP_DEFINE(>)
__ROSEHIP_DEFINE(<=)
__ROSEHIP_DEFINE(>=)
#undef __ROSEHIP_DEFINE

#define __ROSEHIP_DEFINE(op, step)                                                                           \
  __ROSEHIP_HD hip_bfloat16& operator op(hip_bfloat16& a) { return a = float(a) + step; }                    \
  __ROSEHIP_HD hip_bfloat16 operator op(hip_bfloat16& a, int) {                                              \
    const hip_bfloat16 before = a;                                                                           \
    op a;                                                                                                    \
    return before;                                                                                           \
  }
__ROSEHIP_DEFINE(++, 1)
__ROSEHIP_DEFINE(--, -1)
#undef __ROSEHIP_DEFINE

__ROSEHIP_HD hip_bfloat16 operator+(hip_bfloat16 a) { return a; }
__ROSEHIP_HD hip_bfloat16 operator-(hip_bfloat16 a) { return a.data ^= 0x8000, a; }

namespace std {
__ROSEHIP_HD constexpr bool isinf(hip_bfloat16 a) { return (a.data & 0x7fff) == 0x7f80; }
__ROSEHIP_HD constexpr bool isnan(hip_bfloat16 a) { return (a.data & 0x7fff) > 0x7f80; }
__ROSEHIP_HD constexpr bool iszero(hip_bfloat16 a) { return (a.data & 0x7fff) == 0; }
} // namespace std

#endif

#include <hip/detail/restore_macros.h>

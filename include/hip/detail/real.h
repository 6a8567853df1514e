// Exact operations on float and double, for host and device. They are built-ins, which the optimiser folds.
#pragma once

#include <hip/detail/base.h>

namespace __rosehip {

#define __ROSEHIP_DEFINE(name)                                                                               \
  __ROSEHIP_HD float name(float x) { return __builtin_##name##f(x); }                                        \
  __ROSEHIP_HD double name(double x) { return __builtin_##name(x); }
__ROSEHIP_DEFINE(ceil)
__ROSEHIP_DEFINE(fabs)
__ROSEHIP_DEFINE(floor)
__ROSEHIP_DEFINE(rint)
__ROSEHIP_DEFINE(round)
__ROSEHIP_DEFINE(sqrt)
__ROSEHIP_DEFINE(trunc)
#undef __ROSEHIP_DEFINE

#define __ROSEHIP_DEFINE(name)                                                                               \
  __ROSEHIP_HD float name(float x, float y) { return __builtin_##name##f(x, y); }                            \
  __ROSEHIP_HD double name(double x, double y) { return __builtin_##name(x, y); }
__ROSEHIP_DEFINE(copysign)
__ROSEHIP_DEFINE(fmax)
__ROSEHIP_DEFINE(fmin)
#undef __ROSEHIP_DEFINE

__ROSEHIP_HD float fma(float x, float y, float z) { return __builtin_fmaf(x, y, z); }
__ROSEHIP_HD double fma(double x, double y, double z) { return __builtin_fma(x, y, z); }

// The layout of float and double.
template <class Real> struct Format {
  using Bits = word<sizeof(Real)>;
  static constexpr int digits = sizeof(Real) == 4 ? 24 : 53;
  static constexpr int max_exponent = sizeof(Real) == 4 ? 127 : 1023;
  static constexpr Bits sign = Bits(1) << (8 * sizeof(Real) - 1);
  static constexpr Bits infinity = Bits(2 * max_exponent + 1) << (digits - 1);
  static constexpr Bits quiet_nan = infinity | Bits(1) << (digits - 2);
};

template <class Real> __ROSEHIP_HD Real infinity() { return bit_cast<Real>(Format<Real>::infinity); }
template <class Real> __ROSEHIP_HD Real quiet_nan() { return bit_cast<Real>(Format<Real>::quiet_nan); }
template <class Real> __ROSEHIP_HD bool is_nan(Real x) { return x != x; }
template <class Real> __ROSEHIP_HD bool is_infinite(Real x) { return fabs(x) == infinity<Real>(); }
template <class Real> __ROSEHIP_HD bool is_finite(Real x) { return fabs(x) < infinity<Real>(); }
template <class Real> __ROSEHIP_HD bool sign_bit(Real x) { return (bits_of(x) & Format<Real>::sign) != 0; }

// 2 to a power within the normal range.
template <class Real> __ROSEHIP_HD Real two_to(int power) {
  using Layout = Format<Real>;
  return bit_cast<Real>(typename Layout::Bits(power + Layout::max_exponent) << (Layout::digits - 1));
}

// Converts as a GPU does: towards zero, to the nearest end when out of range, and NaN to 0.
template <class Integer, class Real> __ROSEHIP_HD Integer saturate(Real x) {
#ifdef __ROSEHIP_DEVICE_PASS__
  // The kernel compiler gives a plain conversion this meaning, but the optimiser's constant folding does not.
  if (sizeof(Integer) >= 4 && !__builtin_constant_p(x)) return Integer(x);
#endif
  constexpr int width = 8 * sizeof(Integer) - IsSigned<Integer>::value;
  constexpr Integer highest = Integer(~0ull >> (64 - width));
  const Real limit = two_to<Real>(width);
  const Real low = IsSigned<Integer>::value ? -limit : 0;
  return x >= limit ? highest : is_nan(x) ? Integer(0) : Integer(fmax(x, low));
}

// The same for the conversion intrinsics. In CUDA's, a NaN gives the highest bit where either type has 64
// bits.
template <class Integer, class Real> __ROSEHIP_HD Integer to_integer(Real x) {
  if (__ROSEHIP_IS_CUDA && greater(sizeof(Integer), sizeof x) == 8 && is_nan(x))
    return Integer(1ull << (8 * sizeof(Integer) - 1));
  return saturate<Integer>(x);
}

template <Round Mode, class Real> __ROSEHIP_HD Real to_whole(Real x) {
  return Mode == Round::rn ? rint(x) : Mode == Round::ru ? ceil(x) : Mode == Round::rd ? floor(x) : x;
}

// Whether `value` replaces `old` as the highest or lowest, where a NaN loses and -0 is below +0.
template <bool Highest, class Real> __ROSEHIP_HD bool supersedes(Real value, Real old) {
  if (value == old) return sign_bit(old) == Highest;
  return is_nan(old) || (Highest ? value > old : value < old);
}

} // namespace __rosehip

// The intrinsics that convert between number types in a chosen rounding direction, or reinterpret bits.
#pragma once

#include <hip/detail/math.h>

namespace __rosehip {

// A directed rounding cuts the magnitude to the digits that fit, then adds one unit if it rounds outwards.
template <class Real, Round Mode, class Integer> __ROSEHIP_D Real from_integer(Integer x) {
  if (Mode == Round::rn) return Real(x);
  using Word = word<sizeof(Integer)>;
  const bool negative = IsSigned<Integer>::value && i64(x) < 0;
  const Word magnitude = negative ? Word(0) - Word(x) : Word(x);
  const int excess = greater(0, int(8 * sizeof x) - __builtin_clzg(magnitude | 1) - Format<Real>::digits);
  const Word kept = magnitude >> excess << excess;
  const Real result =
      bit_cast<Real>(bits_of(Real(kept)) + (kept != magnitude && rounds_outwards(Mode, negative)));
  return negative ? -result : result;
}

template <Round Mode> __ROSEHIP_D float to_float(double x) {
  const float nearest = float(x);
  if (Mode == Round::rn) return nearest;
  const bool outwards = rounds_outwards(Mode, sign_bit(x));
  const double size = fabs(double(nearest));
  return bit_cast<float>(bits_of(nearest) + (outwards && size < fabs(x)) - (!outwards && size > fabs(x)));
}

} // namespace __rosehip

#define __ROSEHIP_CASTS(mode, Real, name, Integer)                                                           \
  __ROSEHIP_YIELDING __ROSEHIP_D Integer __##Real##2##name##_##mode(Real x) {                                \
    return __rosehip::to_integer<Integer>(__rosehip::to_whole<__rosehip::Round::mode>(x));                   \
  }                                                                                                          \
  __ROSEHIP_YIELDING __ROSEHIP_D Real __##name##2##Real##_##mode(Integer x) {                                \
    return __rosehip::from_integer<Real, __rosehip::Round::mode>(x);                                         \
  }
#define __ROSEHIP_CASTS_OF(mode, Real)                                                                       \
  __ROSEHIP_CASTS(mode, Real, int, int)                                                                      \
  __ROSEHIP_CASTS(mode, Real, uint, unsigned)                                                                \
  __ROSEHIP_CASTS(mode, Real, ll, long long)                                                                 \
  __ROSEHIP_CASTS(mode, Real, ull, unsigned long long)
#define __ROSEHIP_DEFINE(mode)                                                                               \
  __ROSEHIP_CASTS_OF(mode, float)                                                                            \
  __ROSEHIP_CASTS_OF(mode, double)                                                                           \
  __ROSEHIP_D float __double2float_##mode(double x) { return __rosehip::to_float<__rosehip::Round::mode>(x); }
__ROSEHIP_EACH_ROUNDING(__ROSEHIP_DEFINE)
#undef __ROSEHIP_DEFINE

__ROSEHIP_D int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
__ROSEHIP_D unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
__ROSEHIP_D float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
__ROSEHIP_D float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
__ROSEHIP_D long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
__ROSEHIP_D double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }
__ROSEHIP_D int __double2hiint(double x) { return int(__double_as_longlong(x) >> 32); }
__ROSEHIP_D int __double2loint(double x) { return int(__double_as_longlong(x)); }
__ROSEHIP_D double __hiloint2double(int high, int low) {
  return __builtin_bit_cast(double, __rosehip::u64(unsigned(high)) << 32 | unsigned(low));
}

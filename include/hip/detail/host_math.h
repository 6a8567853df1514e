// The maths functions beyond the C library's that the host has too. They compute in `long double`.
#pragma once

#include <hip/detail/base.h>

#ifndef __ROSEHIP_RTC__
#include <cmath>

namespace __rosehip {
namespace host {

typedef long double Wide;
constexpr Wide pi = 3.14159265358979323846264338327950288L,
               root_of_pi = 1.77245385090551602729816748334114518L,
               root_of_2 = 1.41421356237309504880168872420969808L;

// The argument is reduced exactly, so that whole numbers give zero.
inline Wide sinpi(Wide x) {
  const Wide size = ::fmodl(::fabsl(x), 2), rest = size > 1 ? size - 1 : size;
  const Wide value = ::sinl(pi * lesser(rest, 1 - rest));
  return ::copysignl(1, x) * (size > 1 ? -value : value);
}
inline Wide cospi(Wide x) { return sinpi(0.5L - ::fmodl(::fabsl(x), 2)) + 0; }

// From where erfc underflows, its asymptotic series is good to the last digit.
inline Wide erfcx(Wide x) {
  if (!(x > 100)) return ::expl(x * x) * ::erfcl(x);
  const Wide t = -1 / (2 * x * x);
  return (1 + t * (1 + 3 * t * (1 + 5 * t * (1 + 7 * t)))) / (x * root_of_pi);
}

// Newton's method on the logarithm of erfc, which is concave.
inline Wide erfcinv(Wide y) {
  if (y > 1) return -erfcinv(2 - y);
  if (y == 1) return 0;
  Wide x = ::sqrtl(-::logl(y));
  for (int step = 0; step < 8 && y > 0; ++step) x += ::logl(::erfcl(x) / y) * erfcx(x) * root_of_pi / 2;
  return x;
}

// The last step restores the digits of a small argument.
inline Wide erfinv(Wide y) {
  const Wide size = ::fabsl(y), x = size < 1e-9L ? 0 : erfcinv(1 - size);
  return ::copysignl(size < 0.5L ? x - (::erfl(x) - size) * ::expl(x * x) * root_of_pi / 2 : x, y);
}

inline Wide normcdf(Wide x) { return ::erfcl(-x / root_of_2) / 2; }
inline Wide normcdfinv(Wide p) { return 0 - root_of_2 * erfcinv(2 * p); }
inline Wide rcbrt(Wide x) { return 1 / ::cbrtl(x); }
inline Wide rsqrt(Wide x) { return 1 / ::sqrtl(x); }

} // namespace host
} // namespace __rosehip

#define __ROSEHIP_DEFINE(name)                                                                               \
  __ROSEHIP_YIELDING inline double name(double x) { return double(__rosehip::host::name(x)); }               \
  __ROSEHIP_YIELDING inline float name##f(float x) { return float(__rosehip::host::name(x)); }
__ROSEHIP_DEFINE(cospi)
__ROSEHIP_DEFINE(erfcinv)
__ROSEHIP_DEFINE(erfcx)
__ROSEHIP_DEFINE(erfinv)
__ROSEHIP_DEFINE(normcdf)
__ROSEHIP_DEFINE(normcdfinv)
__ROSEHIP_DEFINE(rcbrt)
__ROSEHIP_DEFINE(rsqrt)
__ROSEHIP_DEFINE(sinpi)
#undef __ROSEHIP_DEFINE

__ROSEHIP_YIELDING inline void sincospi(double x, double* sine, double* cosine) {
  *sine = sinpi(x), *cosine = cospi(x);
}
__ROSEHIP_YIELDING inline void sincospif(float x, float* sine, float* cosine) {
  *sine = sinpif(x), *cosine = cospif(x);
}

#endif

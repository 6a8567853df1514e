// Opens std::complex and C's _Complex types to kernels.
#pragma once

#include <hip/detail/math_overloads.h>

namespace __rosehip {

// 1 or 0 with the sign of `x`, as `x` is infinite or not.
template <class Real> __ROSEHIP_D Real box(Real x) { return copysign(Real(is_infinite(x)), x); }
template <class Real> __ROSEHIP_D Real zero_if_nan(Real x) { return is_nan(x) ? copysign(Real(0), x) : x; }

// (a + bi)(c + di) as Annex G of the C standard has it: a product with an infinity is an infinity.
template <class Complex, class Real> __ROSEHIP_D Complex multiply(Real a, Real b, Real c, Real d) {
  const Complex plain{a * c - b * d, a * d + b * c};
  if (!is_nan(__real__ plain) || !is_nan(__imag__ plain)) return plain;
  const bool left = is_infinite(a) || is_infinite(b), right = is_infinite(c) || is_infinite(d);
  const bool overflow = is_infinite(a * c) || is_infinite(b * d) || is_infinite(a * d) || is_infinite(b * c);
  if (!left && !right && !overflow) return plain;
  a = left ? box(a) : zero_if_nan(a), b = left ? box(b) : zero_if_nan(b);
  c = right ? box(c) : zero_if_nan(c), d = right ? box(d) : zero_if_nan(d);
  return Complex{infinity<Real>() * (a * c - b * d), infinity<Real>() * (a * d + b * c)};
}

// (a + bi) / (c + di) likewise, with the divisor scaled so that its square cannot overflow.
template <class Complex, class Real> __ROSEHIP_D Complex divide(Real a, Real b, Real c, Real d) {
  const Real largest = fmax(fabs(c), fabs(d));
  int exponent;
  frexp(largest, &exponent);
  c = ldexp(c, -exponent), d = ldexp(d, -exponent);
  const Real square = c * c + d * d;
  const Complex plain{ldexp((a * c + b * d) / square, -exponent), ldexp((b * c - a * d) / square, -exponent)};
  if (!is_nan(__real__ plain) || !is_nan(__imag__ plain)) return plain;
  if (square == 0) return Complex{copysign(infinity<Real>(), c) * a, copysign(infinity<Real>(), c) * b};
  Real scale = 0;
  if ((is_infinite(a) || is_infinite(b)) && is_finite(square)) {
    a = box(a), b = box(b), scale = infinity<Real>();
  } else if (is_infinite(largest) && is_finite(a) && is_finite(b)) {
    c = box(c), d = box(d);
  } else {
    return plain;
  }
  return Complex{scale * (a * c + b * d), scale * (b * c - a * d)};
}

} // namespace __rosehip

// What the compiler calls for `*` and `/`.
#ifdef __ROSEHIP_DEVICE_PASS__
#define __ROSEHIP_DEFINE(name, operation, Real)                                                              \
  __ROSEHIP_C _Complex Real name(Real a, Real b, Real c, Real d) {                                           \
    return __rosehip::operation<_Complex Real>(a, b, c, d);                                                  \
  }
__ROSEHIP_DEFINE(__mulsc3, multiply, float)
__ROSEHIP_DEFINE(__muldc3, multiply, double)
__ROSEHIP_DEFINE(__divsc3, divide, float)
__ROSEHIP_DEFINE(__divdc3, divide, double)
#undef __ROSEHIP_DEFINE
#endif

#ifndef __ROSEHIP_RTC__
// What <complex> includes stays for the host alone.
#include <sstream>

// Kernels have no C library to call for cabs and its kin, so they take the library's generic forms.
#pragma push_macro("_GLIBCXX_USE_C99_COMPLEX")
#pragma push_macro("_GLIBCXX_USE_C99_COMPLEX_TR1")
#pragma push_macro("_GLIBCXX_USE_C99_COMPLEX_ARC")
#ifdef __ROSEHIP_DEVICE_PASS__
#undef _GLIBCXX_USE_C99_COMPLEX
#undef _GLIBCXX_USE_C99_COMPLEX_TR1
#undef _GLIBCXX_USE_C99_COMPLEX_ARC
#endif
#pragma clang force_cuda_host_device begin
#include <complex>
#pragma clang force_cuda_host_device end
#pragma pop_macro("_GLIBCXX_USE_C99_COMPLEX")
#pragma pop_macro("_GLIBCXX_USE_C99_COMPLEX_TR1")
#pragma pop_macro("_GLIBCXX_USE_C99_COMPLEX_ARC")
#endif

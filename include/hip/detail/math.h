// The elementary functions, in single and double precision.
//
// Each is written once, as an overload or template in __rosehip, and then given its two C names. Those have C
// linkage because the C++ library reaches them by symbol, through built-ins such as `__builtin_erff`.
#pragma once

#include <hip/detail/imports.h>
#include <hip/detail/real.h>

#define __ROSEHIP_C extern "C" __ROSEHIP_D

// `Real` stands for float in `namef` and for double in `name`.
#define __ROSEHIP_C_NAMES(Result, name, parameters, arguments)                                               \
  __ROSEHIP_C Result(float) name##f parameters(float) { return __rosehip::name arguments; }                  \
  __ROSEHIP_C Result(double) name parameters(double) { return __rosehip::name arguments; }
#define __ROSEHIP_REAL(Real) Real
#define __ROSEHIP_VOID(Real) void
#define __ROSEHIP_INT(Real) int
#define __ROSEHIP_LONG_INT(Real) long
#define __ROSEHIP_LONG_LONG(Real) long long
#define __ROSEHIP_X(Real) (Real x)
#define __ROSEHIP_XY(Real) (Real x, Real y)
#define __ROSEHIP_XYZ(Real) (Real x, Real y, Real z)
#define __ROSEHIP_XYZW(Real) (Real x, Real y, Real z, Real w)
#define __ROSEHIP_X_INT(Real) (Real x, int n)
#define __ROSEHIP_X_LONG(Real) (Real x, long n)
#define __ROSEHIP_INT_X(Real) (int n, Real x)
#define __ROSEHIP_X_INT_OUT(Real) (Real x, int* out)
#define __ROSEHIP_X_OUT(Real) (Real x, Real * out)
#define __ROSEHIP_XY_INT_OUT(Real) (Real x, Real y, int* out)
#define __ROSEHIP_X_SIN_COS(Real) (Real x, Real * sine, Real * cosine)
#define __ROSEHIP_ARRAY(Real) (int count, const Real* values)
#define __ROSEHIP_C_UNARY(name) __ROSEHIP_C_NAMES(__ROSEHIP_REAL, name, __ROSEHIP_X, (x))
#define __ROSEHIP_C_BINARY(name) __ROSEHIP_C_NAMES(__ROSEHIP_REAL, name, __ROSEHIP_XY, (x, y))

// The functions that the device's own library provides.
#define __ROSEHIP_UNARY(name)                                                                                \
  __ROSEHIP_IMPORT_UNARY(name)                                                                               \
  namespace __rosehip {                                                                                      \
  __ROSEHIP_D float name(float x) { return __rosehip_##name##_f32(x); }                                      \
  __ROSEHIP_D double name(double x) { return __rosehip_##name##_f64(x); }                                    \
  }
#define __ROSEHIP_BINARY(name)                                                                               \
  __ROSEHIP_IMPORT_BINARY(name)                                                                              \
  namespace __rosehip {                                                                                      \
  __ROSEHIP_D float name(float x, float y) { return __rosehip_##name##_f32(x, y); }                          \
  __ROSEHIP_D double name(double x, double y) { return __rosehip_##name##_f64(x, y); }                       \
  }

// clang-format off
#define __ROSEHIP_PLAIN(DO)                                                                                  \
  DO(acos) DO(acosh) DO(asin) DO(asinh) DO(atan) DO(atanh) DO(cbrt) DO(cosh) DO(cospi) DO(erf) DO(erfc)      \
  DO(exp2) DO(expm1) DO(lgamma) DO(log1p) DO(logb) DO(rsqrt) DO(sinh) DO(sinpi) DO(tan) DO(tanh) DO(tgamma)
#define __ROSEHIP_WITH_FAST_FORM(DO) DO(sin) DO(cos) DO(exp) DO(exp10) DO(log) DO(log2) DO(log10)
#define __ROSEHIP_PLAIN_BINARY(DO) DO(atan2) DO(fdim) DO(fmod) DO(hypot) DO(nextafter) DO(remainder)
// clang-format on

__ROSEHIP_PLAIN(__ROSEHIP_UNARY)
__ROSEHIP_PLAIN(__ROSEHIP_C_UNARY)
__ROSEHIP_PLAIN_BINARY(__ROSEHIP_BINARY)
__ROSEHIP_PLAIN_BINARY(__ROSEHIP_C_BINARY)
__ROSEHIP_WITH_FAST_FORM(__ROSEHIP_UNARY)
__ROSEHIP_IMPORT_BINARY(pow)
__ROSEHIP_C_UNARY(ceil)
__ROSEHIP_C_UNARY(fabs)
__ROSEHIP_C_UNARY(floor)
__ROSEHIP_C_UNARY(rint)
__ROSEHIP_C_UNARY(round)
__ROSEHIP_C_UNARY(sqrt)
__ROSEHIP_C_UNARY(trunc)
__ROSEHIP_C_BINARY(copysign)
__ROSEHIP_C_BINARY(fmax)
__ROSEHIP_C_BINARY(fmin)
__ROSEHIP_C_NAMES(__ROSEHIP_REAL, fma, __ROSEHIP_XYZ, (x, y, z))

namespace __rosehip {

__ROSEHIP_D float ldexp(float x, int n) { return __rosehip_ldexp_f32(x, n); }
__ROSEHIP_D double ldexp(double x, int n) { return __rosehip_ldexp_f64(x, n); }
template <class Real> __ROSEHIP_D Real scalbn(Real x, int n) { return ldexp(x, n); }
template <class Real> __ROSEHIP_D Real scalbln(Real x, long n) {
  return ldexp(x, int(clamp(n, -9999l, 9999l)));
}

// OpenCL leaves the value for NaN to the device; C on Linux has INT_MIN.
__ROSEHIP_D int ilogb(float x) { return is_nan(x) || x == 0 ? -__INT_MAX__ - 1 : __rosehip_ilogb_f32(x); }
__ROSEHIP_D int ilogb(double x) { return is_nan(x) || x == 0 ? -__INT_MAX__ - 1 : __rosehip_ilogb_f64(x); }

// Squares and cubes that are known at compile time are products, and powers of two have their own function.
#define __ROSEHIP_DEFINE(name, Real, Exponent, import)                                                       \
  __ROSEHIP_D Real name(Real x, Exponent y) {                                                                \
    return __builtin_constant_p(y) && y == 2   ? x * x                                                       \
           : __builtin_constant_p(y) && y == 3 ? x * x * x                                                   \
           : __builtin_constant_p(x) && x == 2 ? exp2(Real(y))                                               \
                                               : import(x, y);                                               \
  }
__ROSEHIP_DEFINE(pow, float, float, __rosehip_pow_f32)
__ROSEHIP_DEFINE(pow, double, double, __rosehip_pow_f64)
__ROSEHIP_DEFINE(powi, float, int, __rosehip_pown_f32)
__ROSEHIP_DEFINE(powi, double, int, __rosehip_pown_f64)
#undef __ROSEHIP_DEFINE

template <class Real> __ROSEHIP_D Real nearbyint(Real x) { return rint(x); }
template <class Real> __ROSEHIP_D i64 llrint(Real x) { return saturate<i64>(rint(x)); }
template <class Real> __ROSEHIP_D i64 llround(Real x) { return saturate<i64>(round(x)); }
template <class Real> __ROSEHIP_D long lrint(Real x) { return llrint(x); }
template <class Real> __ROSEHIP_D long lround(Real x) { return llround(x); }

template <class Real> __ROSEHIP_D Real frexp(Real x, int* exponent) {
  using Layout = Format<Real>;
  const bool tiny = fabs(x) < two_to<Real>(1 - Layout::max_exponent);
  const auto bits = bits_of(tiny ? x * two_to<Real>(Layout::digits) : x);
  const int biased = int((bits & Layout::infinity) >> (Layout::digits - 1)) - (tiny ? Layout::digits : 0);
  const bool ordinary = x != 0 && is_finite(x);
  *exponent = ordinary ? biased - Layout::max_exponent + 1 : 0;
  return ordinary ? bit_cast<Real>((bits & ~Layout::infinity) | bits_of(Real(0.5))) : x;
}

template <class Real> __ROSEHIP_D Real modf(Real x, Real* whole) {
  *whole = trunc(x);
  return copysign(is_infinite(x) ? Real(0) : x - trunc(x), x);
}

// The quotient's low three bits come from long division, in which every subtraction is exact.
template <class Real> __ROSEHIP_LONG Real remquo(Real x, Real y, int* quotient) {
  const Real divisor = fabs(y);
  Real rest = fmod(fabs(x), 8 * divisor);
  int low_bits = 0;
  for (int bit = 4; bit; bit /= 2) {
    if (rest >= Real(bit) * divisor) rest -= Real(bit) * divisor, low_bits += bit;
  }
  if (rest > divisor - rest || (rest == divisor - rest && low_bits % 2)) rest -= divisor, ++low_bits;
  *quotient = sign_bit(x) == sign_bit(y) ? low_bits : -low_bits;
  return sign_bit(x) ? -rest : rest;
}

template <class Real> __ROSEHIP_D void sincospi(Real x, Real* sine, Real* cosine) {
  *sine = sinpi(x);
  *cosine = cospi(x);
}

// One Newton step removes the error of the library's cube root.
template <class Real> __ROSEHIP_LONG Real rcbrt(Real x) {
  const Real y = 1 / cbrt(x);
  if (x == 0 || !is_finite(x)) return y;
  const Real square = y * y, product = x * y;
  const Real error =
      fma(-square, product, Real(1)) - fma(y, y, -square) * product - fma(x, y, -product) * square;
  return fma(error * Real(1. / 3), y, y);
}

// The length of a vector, or its reciprocal. Scaling avoids overflow, and the sum carries its rounding
// errors.
template <bool Reciprocal, class Real> __ROSEHIP_LONG Real length(int count, const Real* values) {
#pragma clang fp contract(off)
  Real largest = 0;
  for (int i = 0; i < count; ++i) largest = fmax(largest, fabs(values[i]));
  if (is_infinite(largest)) return Reciprocal ? 0 : largest;
  const int limit = Format<Real>::max_exponent - 1;
  const int exponent = clamp(int(bits_of(largest) >> (Format<Real>::digits - 1)) - limit, -limit, limit);
  Real sum = 0, error = 0;
  for (int i = 0; i < count; ++i) {
    const Real x = values[i] * two_to<Real>(-exponent), square = x * x, next = sum + square;
    error += fma(x, x, -square) + (fmin(sum, square) - (next - fmax(sum, square)));
    sum = next;
  }
  const Real root = sqrt(sum + error);
  if (!Reciprocal) return root * two_to<Real>(exponent);
  const Real y = 1 / root;
  if (root == 0) return y;
  const Real excess = (fma(-root, root, sum) + error) * y * y;
  return fma(fma(-root, y, Real(1)) - excess / 2, y, y) * two_to<Real>(-exponent);
}

template <bool Reciprocal, class Real, class... Rest> __ROSEHIP_D Real length_of(Real first, Rest... rest) {
  const Real values[] = {first, rest...};
  return length<Reciprocal>(1 + sizeof...(rest), values);
}

template <class Real> __ROSEHIP_D Real norm(int count, const Real* values) {
  return length<false>(count, values);
}
template <class Real> __ROSEHIP_D Real rnorm(int count, const Real* values) {
  return length<true>(count, values);
}
template <class Real> __ROSEHIP_D Real rhypot(Real x, Real y) { return length_of<true>(x, y); }
template <class Real> __ROSEHIP_D Real norm3d(Real x, Real y, Real z) { return length_of<false>(x, y, z); }
template <class Real> __ROSEHIP_D Real rnorm3d(Real x, Real y, Real z) { return length_of<true>(x, y, z); }
template <class Real> __ROSEHIP_D Real norm4d(Real x, Real y, Real z, Real w) {
  return length_of<false>(x, y, z, w);
}
template <class Real> __ROSEHIP_D Real rnorm4d(Real x, Real y, Real z, Real w) {
  return length_of<true>(x, y, z, w);
}

// A quiet NaN whose payload is `tag`, read as strtoull reads it; a malformed tag gives none.
template <class Real> __ROSEHIP_LONG Real tagged_nan(const char* tag) {
  const u32 base = tag[0] != '0' ? 10 : (tag[1] | 32) == 'x' ? 16 : 8;
  typename Format<Real>::Bits payload = 0;
  for (tag += base == 16 ? 2 : 0; *tag; ++tag) {
    const u32 digit = *tag <= '9' ? u32(*tag - '0') : (*tag | 32) >= 'a' ? u32((*tag | 32) - 'a' + 10) : base;
    if (digit >= base) return quiet_nan<Real>();
    payload = payload * base + digit;
  }
  return bit_cast<Real>((payload | Format<Real>::quiet_nan) & ~Format<Real>::sign);
}

} // namespace __rosehip

__ROSEHIP_C_UNARY(nearbyint)
__ROSEHIP_C_UNARY(rcbrt)

__ROSEHIP_C_BINARY(rhypot)
__ROSEHIP_C_NAMES(__ROSEHIP_REAL, ldexp, __ROSEHIP_X_INT, (x, n))
__ROSEHIP_C_NAMES(__ROSEHIP_REAL, scalbn, __ROSEHIP_X_INT, (x, n))
__ROSEHIP_C_NAMES(__ROSEHIP_REAL, scalbln, __ROSEHIP_X_LONG, (x, n))
#ifndef __ROSEHIP_CUDA__
__ROSEHIP_C_NAMES(__ROSEHIP_REAL, powi, __ROSEHIP_X_INT, (x, n))
#endif
__ROSEHIP_C_NAMES(__ROSEHIP_REAL, frexp, __ROSEHIP_X_INT_OUT, (x, out))
__ROSEHIP_C_NAMES(__ROSEHIP_REAL, modf, __ROSEHIP_X_OUT, (x, out))
__ROSEHIP_C_NAMES(__ROSEHIP_REAL, remquo, __ROSEHIP_XY_INT_OUT, (x, y, out))
__ROSEHIP_C_NAMES(__ROSEHIP_REAL, norm, __ROSEHIP_ARRAY, (count, values))
__ROSEHIP_C_NAMES(__ROSEHIP_REAL, rnorm, __ROSEHIP_ARRAY, (count, values))
__ROSEHIP_C_NAMES(__ROSEHIP_REAL, norm3d, __ROSEHIP_XYZ, (x, y, z))
__ROSEHIP_C_NAMES(__ROSEHIP_REAL, rnorm3d, __ROSEHIP_XYZ, (x, y, z))
__ROSEHIP_C_NAMES(__ROSEHIP_REAL, norm4d, __ROSEHIP_XYZW, (x, y, z, w))
__ROSEHIP_C_NAMES(__ROSEHIP_REAL, rnorm4d, __ROSEHIP_XYZW, (x, y, z, w))
__ROSEHIP_C_NAMES(__ROSEHIP_INT, ilogb, __ROSEHIP_X, (x))
__ROSEHIP_C_NAMES(__ROSEHIP_LONG_INT, lrint, __ROSEHIP_X, (x))
__ROSEHIP_C_NAMES(__ROSEHIP_LONG_INT, lround, __ROSEHIP_X, (x))
__ROSEHIP_C_NAMES(__ROSEHIP_LONG_LONG, llrint, __ROSEHIP_X, (x))
__ROSEHIP_C_NAMES(__ROSEHIP_LONG_LONG, llround, __ROSEHIP_X, (x))
__ROSEHIP_C_NAMES(__ROSEHIP_VOID, sincospi, __ROSEHIP_X_SIN_COS, (x, sine, cosine))

__ROSEHIP_C float nanf(const char* tag) { return __rosehip::tagged_nan<float>(tag); }
__ROSEHIP_C double nan(const char* tag) { return __rosehip::tagged_nan<double>(tag); }
__ROSEHIP_C int abs(int x) { return x < 0 ? int(0u - unsigned(x)) : x; }
__ROSEHIP_C long labs(long x) { return x < 0 ? long(0ul - static_cast<unsigned long>(x)) : x; }
__ROSEHIP_C long long llabs(long long x) { return labs(x); }

// The fast forms: a GPU's approximate instructions.
__ROSEHIP_C float __sinf(float x) { return __rosehip_fast_sin_f32(x); }
__ROSEHIP_C float __cosf(float x) { return __rosehip_fast_cos_f32(x); }
__ROSEHIP_C float __exp2f(float x) { return __rosehip_fast_exp2_f32(x); }
__ROSEHIP_C float __expf(float x) { return __exp2f(x * 1.44269504f); }
__ROSEHIP_C float __exp10f(float x) { return __exp2f(x * 3.32192809f); }
__ROSEHIP_C float __log2f(float x) { return __rosehip_fast_log2_f32(x); }
__ROSEHIP_C float __logf(float x) { return __log2f(x) * 0.693147181f; }
__ROSEHIP_C float __log10f(float x) { return __log2f(x) * 0.301029996f; }
__ROSEHIP_C float __fdividef(float x, float y) { return __rosehip_fast_div_f32(x, y); }
__ROSEHIP_C float __tanf(float x) { return __fdividef(__sinf(x), __cosf(x)); }
__ROSEHIP_C float __tanhf(float x) { return tanhf(x); }
__ROSEHIP_C float __saturatef(float x) { return x > 0 ? fminf(x, 1) : 0; }
__ROSEHIP_C void __sincosf(float x, float* sine, float* cosine) { *sine = __sinf(x), *cosine = __cosf(x); }

namespace __rosehip {
// ROCm's programs, unlike CUDA's, may pass a negative base or raise zero to the power zero.
__ROSEHIP_D float fast_pow(float x, float y) {
  if (__ROSEHIP_IS_CUDA) return __exp2f(y * __log2f(x));
  const float size = y == 0 ? 1 : __exp2f(y * __log2f(fabs(x)));
  return x < 0 && trunc(y / 2) != y / 2 ? -size : size;
}
} // namespace __rosehip

#if defined(__CLANG_GPU_APPROX_TRANSCENDENTALS__) || defined(__FAST_MATH__) || defined(__USE_FAST_MATH__)
__ROSEHIP_C float powf(float x, float y) {
  return __builtin_constant_p(y) && (y == 2 || y == 3) ? __rosehip::pow(x, y) : __rosehip::fast_pow(x, y);
}
__ROSEHIP_C double pow(double x, double y) { return __rosehip::pow(x, y); }
#define __ROSEHIP_DEFINE(name)                                                                               \
  __ROSEHIP_C float name##f(float x) { return __##name##f(x); }                                              \
  __ROSEHIP_C double name(double x) { return __rosehip::name(x); }
__ROSEHIP_C float fdividef(float x, float y) { return __fdividef(x, y); }
#else
__ROSEHIP_C_BINARY(pow)
#define __ROSEHIP_DEFINE __ROSEHIP_C_UNARY
__ROSEHIP_C float fdividef(float x, float y) { return x / y; }
#endif
__ROSEHIP_WITH_FAST_FORM(__ROSEHIP_DEFINE)
#undef __ROSEHIP_DEFINE

__ROSEHIP_C float __powf(float x, float y) {
  return __ROSEHIP_IS_CUDA ? __rosehip::fast_pow(x, y) : powf(x, y);
}
__ROSEHIP_C void sincosf(float x, float* sine, float* cosine) { *sine = sinf(x), *cosine = cosf(x); }
__ROSEHIP_C void sincos(double x, double* sine, double* cosine) { *sine = sin(x), *cosine = cos(x); }

// The names by which glibc's classification macros expand.
#define __ROSEHIP_DEFINE(name, test)                                                                         \
  __ROSEHIP_C int name##f(float x) { return __rosehip::test(x); }                                            \
  __ROSEHIP_C int name(double x) { return __rosehip::test(x); }
__ROSEHIP_DEFINE(__finite, is_finite)
__ROSEHIP_DEFINE(__isinf, is_infinite)
__ROSEHIP_DEFINE(__isnan, is_nan)
__ROSEHIP_DEFINE(__signbit, sign_bit)
#undef __ROSEHIP_DEFINE

// Real and complex numbers, under the same operations.
#pragma once

#include <type_traits>

#include "grid.h"

template <class R> struct Complex {
  R re, im;
};

template <class T> struct RealOf {
  using type = T;
};
template <class R> struct RealOf<Complex<R>> {
  using type = R;
};
template <class T> using Real = typename RealOf<T>::type;
template <class T> constexpr bool is_complex = !std::is_same_v<T, Real<T>>;

template <class T> INLINE T make(Real<T> re, Real<T> im = 0) {
  if constexpr (is_complex<T>)
    return {re, im};
  else
    return re;
}
template <class T> INLINE T real(T x) { return x; }
template <class T> INLINE T imaginary(T) { return 0; }
template <class R> INLINE R real(Complex<R> z) { return z.re; }
template <class R> INLINE R imaginary(Complex<R> z) { return z.im; }
template <class T> INLINE T conjugate_if(bool wanted, T x) {
  return wanted ? make<T>(real(x), -imaginary(x)) : x;
}
template <class T> INLINE bool equals(T x, int value) { return real(x) == value && imaginary(x) == 0; }

// What BLAS takes for the size of a number.
template <class T> INLINE Real<T> magnitude(T x) { return fabs(real(x)) + fabs(imaginary(x)); }

template <class T> INLINE Real<T> modulus(T x) {
  return is_complex<T> ? hypot(real(x), imaginary(x)) : magnitude(x);
}

template <class R> INLINE Complex<R> operator+(Complex<R> a, Complex<R> b) {
  return {a.re + b.re, a.im + b.im};
}
template <class R> INLINE Complex<R> operator-(Complex<R> a, Complex<R> b) {
  return {a.re - b.re, a.im - b.im};
}
template <class R> INLINE Complex<R> operator*(Complex<R> a, Complex<R> b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}
// The divisor is scaled first, so that its square neither overflows nor vanishes.
template <class R> INLINE Complex<R> operator/(Complex<R> a, Complex<R> b) {
  const R scale = fmax(fabs(b.re), fabs(b.im));
  const Complex<R> unit = {b.re / scale, -b.im / scale};
  const Complex<R> product = Complex<R>{a.re / scale, a.im / scale} * unit;
  const R square = unit.re * unit.re + unit.im * unit.im;
  return {product.re / square, product.im / square};
}

// A real factor leaves an infinite part out of the other part.
template <class T> INLINE T scaled(T factor, T x) {
  return imaginary(factor) == 0 ? make<T>(real(factor) * real(x), real(factor) * imaginary(x)) : factor * x;
}

#define DEFINE_IN(name, Parameter, letter, T) DEFINE(name##_##letter, Parameter, name<T>)
// A kernel for each type of arithmetic, with the letter that BLAS has for it.
#define DEFINE_FOR_FLOATS(name, Parameter)                                                                   \
  DEFINE_IN(name, Parameter, s, float)                                                                       \
  DEFINE_IN(name, Parameter, d, double)                                                                      \
  DEFINE_IN(name, Parameter, c, Complex<float>)                                                              \
  DEFINE_IN(name, Parameter, z, Complex<double>)

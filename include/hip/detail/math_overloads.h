// C++'s overloads of the maths functions for kernels, in the global namespace and in std, and min and max.
#pragma once

#include <hip/detail/math.h>
#include <hip/detail/math_special.h>

namespace __rosehip {

// The type in which the C++ library computes a function of these arithmetic types.
template <class... Types> struct Promoted {
  using type = float;
};
template <class First, class... Rest> struct Promoted<First, Rest...> {
  using type = choose<__is_same(First, float), typename Promoted<Rest...>::type, double>;
};
template <class... Types> struct Arithmetic {
  static constexpr bool value = true;
};
template <class First, class... Rest> struct Arithmetic<First, Rest...> {
  static constexpr bool value =
      __is_arithmetic(First) && !__is_same(First, long double) && Arithmetic<Rest...>::value;
};
template <class... Types>
using promoted = enable_if<Arithmetic<Types...>::value, typename Promoted<Types...>::type>;

// The type of `a < b ? a : b`, where that is valid.
template <class Left, class Right>
using common = decltype(decayed(value_of<Left>() < value_of<Right>() ? value_of<Left>() : value_of<Right>()));

} // namespace __rosehip

#ifdef __ROSEHIP_RTC__
#define __ROSEHIP_IN_STD(name)
#else
#define __ROSEHIP_IN_STD(name)                                                                               \
  namespace std {                                                                                            \
  using ::name;                                                                                              \
  }
#endif
#define __ROSEHIP_BOTH_IN_STD(name) __ROSEHIP_IN_STD(name) __ROSEHIP_IN_STD(name##f)

#define __ROSEHIP_FLOAT_OVERLOAD(Result, name, parameters, arguments)                                        \
  static __ROSEHIP_D Result(float) name parameters(float) { return name##f arguments; }

#define __ROSEHIP_STD_UNARY(Result, name)                                                                    \
  __ROSEHIP_FLOAT_OVERLOAD(Result, name, __ROSEHIP_X, (x))                                                   \
  template <class T> __ROSEHIP_D __rosehip::enable_if<__is_integral(T), Result(double)> name(T x) {          \
    return name(double(x));                                                                                  \
  }                                                                                                          \
  __ROSEHIP_BOTH_IN_STD(name)
#define __ROSEHIP_STD_REAL(name) __ROSEHIP_STD_UNARY(__ROSEHIP_REAL, name)

#define __ROSEHIP_STD_BINARY(name)                                                                           \
  __ROSEHIP_FLOAT_OVERLOAD(__ROSEHIP_REAL, name, __ROSEHIP_XY, (x, y))                                       \
  template <class T, class U> __ROSEHIP_D __rosehip::promoted<T, U> name(T x, U y) {                         \
    return name(__rosehip::promoted<T, U>(x), __rosehip::promoted<T, U>(y));                                 \
  }                                                                                                          \
  __ROSEHIP_BOTH_IN_STD(name)

#define __ROSEHIP_STD_OTHER(name, parameters, arguments)                                                     \
  __ROSEHIP_FLOAT_OVERLOAD(__ROSEHIP_REAL, name, parameters, arguments)                                      \
  __ROSEHIP_BOTH_IN_STD(name)

// clang-format off
#define __ROSEHIP_EACH(DO)                                                                                   \
  DO(acos) DO(acosh) DO(asin) DO(asinh) DO(atan) DO(atanh) DO(cbrt) DO(ceil) DO(cos) DO(cosh) DO(erf)        \
  DO(erfc) DO(exp) DO(exp2) DO(expm1) DO(fabs) DO(floor) DO(lgamma) DO(log) DO(log10) DO(log1p) DO(log2)     \
  DO(logb) DO(nearbyint) DO(rint) DO(round) DO(sin) DO(sinh) DO(sqrt) DO(tan) DO(tanh) DO(tgamma) DO(trunc)
__ROSEHIP_EACH(__ROSEHIP_STD_REAL)
#undef __ROSEHIP_EACH
#define __ROSEHIP_EACH(DO)                                                                                   \
  DO(atan2) DO(copysign) DO(fdim) DO(fmax) DO(fmin) DO(fmod) DO(hypot) DO(nextafter) DO(pow) DO(remainder)
__ROSEHIP_EACH(__ROSEHIP_STD_BINARY)
#undef __ROSEHIP_EACH
// clang-format on

__ROSEHIP_STD_UNARY(__ROSEHIP_INT, ilogb)
__ROSEHIP_STD_UNARY(__ROSEHIP_LONG_INT, lrint)
__ROSEHIP_STD_UNARY(__ROSEHIP_LONG_INT, lround)
__ROSEHIP_STD_UNARY(__ROSEHIP_LONG_LONG, llrint)
__ROSEHIP_STD_UNARY(__ROSEHIP_LONG_LONG, llround)

// A function for both sides prefers an exact overload, even of the wrong side, to a template for both. So
// where the a template, its pass must not see the exact ones.
#ifdef __ROSEHIP_DEVICE_PASS__
static __ROSEHIP_D float pow(float x, int n) { return __rosehip::powi(x, n); }
static __ROSEHIP_D double pow(double x, int n) { return __rosehip::powi(x, n); }
#endif
static __ROSEHIP_D float abs(float x) { return fabsf(x); }
static __ROSEHIP_D double abs(double x) { return fabs(x); }
static __ROSEHIP_D long abs(long x) { return labs(x); }
static __ROSEHIP_D long long abs(long long x) { return llabs(x); }

template <class T, class U, class Addend>
__ROSEHIP_D __rosehip::promoted<T, U, Addend> fma(T x, U y, Addend z) {
  using Real = __rosehip::promoted<T, U, Addend>;
  return __rosehip::fma(Real(x), Real(y), Real(z));
}

#define __ROSEHIP_DEFINE(name, Second)                                                                       \
  template <class T> __ROSEHIP_D __rosehip::enable_if<__is_integral(T), double> name(T x, Second second) {   \
    return name(double(x), second);                                                                          \
  }
__ROSEHIP_DEFINE(frexp, int*)
__ROSEHIP_DEFINE(ldexp, int)
__ROSEHIP_DEFINE(scalbn, int)
__ROSEHIP_DEFINE(scalbln, long)
#undef __ROSEHIP_DEFINE

__ROSEHIP_STD_OTHER(fma, __ROSEHIP_XYZ, (x, y, z))
__ROSEHIP_STD_OTHER(frexp, __ROSEHIP_X_INT_OUT, (x, out))
__ROSEHIP_STD_OTHER(ldexp, __ROSEHIP_X_INT, (x, n))
__ROSEHIP_STD_OTHER(modf, __ROSEHIP_X_OUT, (x, out))
__ROSEHIP_STD_OTHER(remquo, __ROSEHIP_XY_INT_OUT, (x, y, out))
__ROSEHIP_STD_OTHER(scalbln, __ROSEHIP_X_LONG, (x, n))
__ROSEHIP_STD_OTHER(scalbn, __ROSEHIP_X_INT, (x, n))
__ROSEHIP_BOTH_IN_STD(nan)
__ROSEHIP_IN_STD(abs)
__ROSEHIP_IN_STD(labs)
__ROSEHIP_IN_STD(llabs)
__ROSEHIP_IN_STD(pow)

// CUDA has float overloads of its own functions too. In HIP their plain names always mean double.
#ifdef __ROSEHIP_CUDA__
#define __ROSEHIP_DEFINE(name)                                                                               \
  template <class T> __ROSEHIP_D __rosehip::enable_if<__is_same(T, float), T> name(T x) { return name##f(x); }
__ROSEHIP_DEFINE(cospi)
__ROSEHIP_DEFINE(erfcinv)
__ROSEHIP_DEFINE(erfcx)
__ROSEHIP_DEFINE(erfinv)
__ROSEHIP_DEFINE(exp10)
__ROSEHIP_DEFINE(normcdf)
__ROSEHIP_DEFINE(normcdfinv)
__ROSEHIP_DEFINE(rcbrt)
__ROSEHIP_DEFINE(rsqrt)
__ROSEHIP_DEFINE(sinpi)
#undef __ROSEHIP_DEFINE
#endif
__ROSEHIP_FLOAT_OVERLOAD(__ROSEHIP_VOID, sincos, __ROSEHIP_X_SIN_COS, (x, sine, cosine))
__ROSEHIP_FLOAT_OVERLOAD(__ROSEHIP_VOID, sincospi, __ROSEHIP_X_SIN_COS, (x, sine, cosine))

#define __ROSEHIP_CLASSIFY(Result, name, value)                                                              \
  static __ROSEHIP_D Result name(float x) { return value; }                                                  \
  static __ROSEHIP_D Result name(double x) { return value; }                                                 \
  __ROSEHIP_IN_STD(name)
#define __ROSEHIP_COMPARE(name, value)                                                                       \
  static __ROSEHIP_D bool name(float x, float y) { return value; }                                           \
  static __ROSEHIP_D bool name(double x, double y) { return value; }                                         \
  __ROSEHIP_IN_STD(name)
__ROSEHIP_CLASSIFY(bool, isfinite, __rosehip::is_finite(x))
__ROSEHIP_CLASSIFY(bool, isinf, __rosehip::is_infinite(x))
__ROSEHIP_CLASSIFY(bool, isnan, __rosehip::is_nan(x))
__ROSEHIP_CLASSIFY(bool, signbit, __rosehip::sign_bit(x))
__ROSEHIP_CLASSIFY(bool, isnormal,
                   isfinite(x) && (__rosehip::bits_of(x) & __rosehip::Format<decltype(x)>::infinity))
// The numbers are glibc's FP_NAN, FP_INFINITE, FP_ZERO, FP_NORMAL and FP_SUBNORMAL.
__ROSEHIP_CLASSIFY(int, fpclassify, isnan(x) ? 0 : isinf(x) ? 1 : x == 0 ? 2 : isnormal(x) ? 4 : 3)
__ROSEHIP_COMPARE(isgreater, x > y)
__ROSEHIP_COMPARE(isgreaterequal, x >= y)
__ROSEHIP_COMPARE(isless, x < y)
__ROSEHIP_COMPARE(islessequal, x <= y)
__ROSEHIP_COMPARE(islessgreater, x<y || x> y)
__ROSEHIP_COMPARE(isunordered, isnan(x) || isnan(y))

#ifdef __ROSEHIP_DEVICE_PASS__
#define __ROSEHIP_INTEGER_EXTREME(name, pick, Type)                                                          \
  static __ROSEHIP_D Type name(Type a, Type b) { return __rosehip::pick(a, b); }
#define __ROSEHIP_DEFINE(name, pick)                                                                         \
  __ROSEHIP_INTEGER_EXTREME(name, pick, int)                                                                 \
  __ROSEHIP_INTEGER_EXTREME(name, pick, unsigned)                                                            \
  __ROSEHIP_INTEGER_EXTREME(name, pick, long)                                                                \
  __ROSEHIP_INTEGER_EXTREME(name, pick, unsigned long)                                                       \
  __ROSEHIP_INTEGER_EXTREME(name, pick, long long)                                                           \
  __ROSEHIP_INTEGER_EXTREME(name, pick, unsigned long long)                                                  \
  static __ROSEHIP_D float name(float a, float b) { return f##name##f(a, b); }                               \
  static __ROSEHIP_D double name(double a, double b) { return f##name(a, b); }                               \
  static __ROSEHIP_D double name(float a, double b) { return f##name(double(a), b); }                        \
  static __ROSEHIP_D double name(double a, float b) { return f##name(a, double(b)); }
__ROSEHIP_DEFINE(min, lesser)
__ROSEHIP_DEFINE(max, greater)
#undef __ROSEHIP_DEFINE
#endif

// The templates take whatever the exact overloads do not, with C's conversions, and serve the host too.
#define __ROSEHIP_DEFINE(name, pick)                                                                         \
  template <class T, class U> __ROSEHIP_HD __rosehip::common<T, U> name(T a, U b) {                          \
    return __rosehip::pick<__rosehip::common<T, U>>(a, b);                                                   \
  }
__ROSEHIP_DEFINE(min, lesser)
__ROSEHIP_DEFINE(max, greater)
#undef __ROSEHIP_DEFINE

// Where a `using` brings in a library's templates of these names, the vendors' plain functions win. So do
// these, and being templates they leave a program free to define its own.
#define __ROSEHIP_DEFINE(T, U)                                                                               \
  template <int = 0> __ROSEHIP_HD constexpr __rosehip::common<T, U> min(T a, U b) {                          \
    return __rosehip::lesser<__rosehip::common<T, U>>(a, b);                                                 \
  }                                                                                                          \
  template <int = 0> __ROSEHIP_HD constexpr __rosehip::common<T, U> max(T a, U b) {                          \
    return __rosehip::greater<__rosehip::common<T, U>>(a, b);                                                \
  }
#define __ROSEHIP_DEFINE_PAIRS(T, U)                                                                         \
  __ROSEHIP_DEFINE(T, T) __ROSEHIP_DEFINE(T, U) __ROSEHIP_DEFINE(U, T) __ROSEHIP_DEFINE(U, U)
#ifdef __ROSEHIP_CUDA__
__ROSEHIP_DEFINE_PAIRS(int, unsigned)
__ROSEHIP_DEFINE_PAIRS(long, unsigned long)
__ROSEHIP_DEFINE_PAIRS(long long, unsigned long long)
__ROSEHIP_DEFINE_PAIRS(float, double)
#else
__ROSEHIP_DEFINE(int, int)
#endif
#undef __ROSEHIP_DEFINE_PAIRS
#undef __ROSEHIP_DEFINE

// From C++14 on, the library's own are constexpr, which opens them to kernels.
#if __cplusplus < 201402L && !defined(__ROSEHIP_RTC__)
namespace std {
template <class T> __ROSEHIP_D const T& min(const T& a, const T& b) { return b < a ? b : a; }
template <class T> __ROSEHIP_D const T& max(const T& a, const T& b) { return a < b ? b : a; }
template <class T, class Less> __ROSEHIP_D const T& min(const T& a, const T& b, Less less) {
  return less(b, a) ? b : a;
}
template <class T, class Less> __ROSEHIP_D const T& max(const T& a, const T& b, Less less) {
  return less(a, b) ? b : a;
}
} // namespace std
#endif

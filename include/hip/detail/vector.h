// HIP_vector_type and its operators. They are all templates, so that a program's own overloads win.
#pragma once

#include <hip/detail/base.h>

template <class T, unsigned Rank> struct HIP_vector_base;

template <class T> struct HIP_vector_base<T, 1> {
  T x;
  HIP_vector_base() = default;
  __ROSEHIP_HD constexpr explicit HIP_vector_base(T x_) : x(x_) {}
};

template <class T> struct alignas(2 * sizeof(T)) HIP_vector_base<T, 2> {
  T x, y;
  HIP_vector_base() = default;
  __ROSEHIP_HD constexpr HIP_vector_base(T x_, T y_ = T()) : x(x_), y(y_) {}
};

template <class T> struct HIP_vector_base<T, 3> {
  T x, y, z;
  HIP_vector_base() = default;
  __ROSEHIP_HD constexpr HIP_vector_base(T x_, T y_ = T(), T z_ = T()) : x(x_), y(y_), z(z_) {}
};

template <class T> struct alignas(4 * sizeof(T)) HIP_vector_base<T, 4> {
  T x, y, z, w;
  HIP_vector_base() = default;
  __ROSEHIP_HD constexpr HIP_vector_base(T x_, T y_ = T(), T z_ = T(), T w_ = T())
      : x(x_), y(y_), z(z_), w(w_) {}
};

template <class T, unsigned Rank> struct HIP_vector_type : HIP_vector_base<T, Rank> {
  using value_type = T;

  HIP_vector_type() = default;

  // Sets the first element, and the others to zero.
  template <class U, __rosehip::enable_if<__rosehip::Converts<U, T>::value> = 0>
  __ROSEHIP_HD constexpr explicit HIP_vector_type(U first)
      : HIP_vector_base<T, Rank>(static_cast<T>(first)) {}

  template <class U, class... Rest, __rosehip::enable_if<(Rank > 1 && 1 + sizeof...(Rest) == Rank)> = 0>
  __ROSEHIP_HD constexpr HIP_vector_type(U first, Rest... rest)
      : HIP_vector_base<T, Rank>(static_cast<T>(first), static_cast<T>(rest)...) {}

  __ROSEHIP_HD T& operator[](__rosehip::usize index) { return reinterpret_cast<T*>(this)[index]; }
  __ROSEHIP_HD const T& operator[](__rosehip::usize index) const {
    return reinterpret_cast<const T*>(this)[index];
  }
};

namespace __rosehip {

template <class T, unsigned Rank> using Vector = HIP_vector_type<T, Rank>;

// The vector type, where U can stand for each of its elements.
template <class T, unsigned Rank, class U>
using with_scalar = enable_if<Converts<U, T>::value, Vector<T, Rank>>;

template <unsigned Rank> struct Lanes;
#define __ROSEHIP_DEFINE(Rank, EACH, ALL_EQUAL)                                                              \
  template <> struct Lanes<Rank> {                                                                           \
    template <class T> static __ROSEHIP_HD constexpr Vector<T, Rank> splat(T value) {                        \
      return Vector<T, Rank>(EACH(__ROSEHIP_SPLAT));                                                         \
    }                                                                                                        \
    template <class Operation, class T>                                                                      \
    static __ROSEHIP_HD constexpr Vector<T, Rank> zip(const Vector<T, Rank>& a, const Vector<T, Rank>& b) {  \
      return Vector<T, Rank>(EACH(__ROSEHIP_ZIP));                                                           \
    }                                                                                                        \
    template <class T> static __ROSEHIP_HD constexpr bool equal(const T& a, const T& b) {                    \
      return ALL_EQUAL;                                                                                      \
    }                                                                                                        \
  };
#define __ROSEHIP_SPLAT(lane) value
#define __ROSEHIP_ZIP(lane) Operation::apply(a.lane, b.lane)
#define __ROSEHIP_LANES1(DO) DO(x)
#define __ROSEHIP_LANES2(DO) DO(x), DO(y)
#define __ROSEHIP_LANES3(DO) DO(x), DO(y), DO(z)
#define __ROSEHIP_LANES4(DO) DO(x), DO(y), DO(z), DO(w)
__ROSEHIP_DEFINE(1, __ROSEHIP_LANES1, a.x == b.x)
__ROSEHIP_DEFINE(2, __ROSEHIP_LANES2, a.x == b.x && a.y == b.y)
__ROSEHIP_DEFINE(3, __ROSEHIP_LANES3, a.x == b.x && a.y == b.y && a.z == b.z)
__ROSEHIP_DEFINE(4, __ROSEHIP_LANES4, a.x == b.x && a.y == b.y && a.z == b.z && a.w == b.w)
#undef __ROSEHIP_DEFINE

} // namespace __rosehip

#define __ROSEHIP_VECTOR HIP_vector_type<T, Rank>
#define __ROSEHIP_WIDEN(scalar) __rosehip::Lanes<Rank>::splat(static_cast<T>(scalar))

#define __ROSEHIP_DEFINE(op, Name)                                                                           \
  namespace __rosehip {                                                                                      \
  struct Name {                                                                                              \
    template <class T> static __ROSEHIP_HD constexpr T apply(T a, T b) { return static_cast<T>(a op b); }    \
  };                                                                                                         \
  }                                                                                                          \
  template <class T, unsigned Rank>                                                                          \
  __ROSEHIP_HD constexpr __ROSEHIP_VECTOR operator op(const __ROSEHIP_VECTOR& a,                             \
                                                      const __ROSEHIP_VECTOR& b) {                           \
    return __rosehip::Lanes<Rank>::template zip<__rosehip::Name>(a, b);                                      \
  }                                                                                                          \
  template <class T, unsigned Rank, class U>                                                                 \
  __ROSEHIP_HD constexpr __rosehip::with_scalar<T, Rank, U> operator op(const __ROSEHIP_VECTOR& a, U b) {    \
    return __rosehip::Lanes<Rank>::template zip<__rosehip::Name>(a, __ROSEHIP_WIDEN(b));                     \
  }                                                                                                          \
  template <class T, unsigned Rank, class U>                                                                 \
  __ROSEHIP_HD constexpr __rosehip::with_scalar<T, Rank, U> operator op(U a, const __ROSEHIP_VECTOR& b) {    \
    return __rosehip::Lanes<Rank>::template zip<__rosehip::Name>(__ROSEHIP_WIDEN(a), b);                     \
  }                                                                                                          \
  template <class T, unsigned Rank>                                                                          \
  __ROSEHIP_HD __ROSEHIP_VECTOR& operator op## =                                                             \
      (__ROSEHIP_VECTOR & a, const __rosehip::exactly<__ROSEHIP_VECTOR>& b) {                                \
    return a = __rosehip::Lanes<Rank>::template zip<__rosehip::Name>(a, b);                                  \
  }                                                                                                          \
  template <class T, unsigned Rank, class U>                                                                 \
  __ROSEHIP_HD __rosehip::with_scalar<T, Rank, U>& operator op## = (__ROSEHIP_VECTOR & a, U b) {             \
    return a = __rosehip::Lanes<Rank>::template zip<__rosehip::Name>(a, __ROSEHIP_WIDEN(b));                 \
  }
__ROSEHIP_DEFINE(+, Sum)
__ROSEHIP_DEFINE(-, Difference)
__ROSEHIP_DEFINE(*, Product)
__ROSEHIP_DEFINE(/, Quotient)
__ROSEHIP_DEFINE(%, Remainder)
__ROSEHIP_DEFINE(&, BitAnd)
__ROSEHIP_DEFINE(|, BitOr)
__ROSEHIP_DEFINE(^, BitXor)
__ROSEHIP_DEFINE(<<, ShiftLeft)
__ROSEHIP_DEFINE(>>, ShiftRight)
#undef __ROSEHIP_DEFINE

#define __ROSEHIP_DEFINE(op, result)                                                                         \
  template <class T, unsigned Rank>                                                                          \
  __ROSEHIP_HD constexpr bool operator op(const __ROSEHIP_VECTOR& a, const __ROSEHIP_VECTOR& b) {            \
    return __rosehip::Lanes<Rank>::equal(a, b) == result;                                                    \
  }                                                                                                          \
  template <class T, unsigned Rank, class U, class = __rosehip::with_scalar<T, Rank, U>>                     \
  __ROSEHIP_HD constexpr bool operator op(const __ROSEHIP_VECTOR& a, U b) {                                  \
    return a op __ROSEHIP_WIDEN(b);                                                                          \
  }                                                                                                          \
  template <class T, unsigned Rank, class U, class = __rosehip::with_scalar<T, Rank, U>>                     \
  __ROSEHIP_HD constexpr bool operator op(U a, const __ROSEHIP_VECTOR& b) {                                  \
    return b op __ROSEHIP_WIDEN(a);                                                                          \
  }
__ROSEHIP_DEFINE(==, true)
__ROSEHIP_DEFINE(!=, false)
#undef __ROSEHIP_DEFINE

#define __ROSEHIP_DEFINE(op, assign)                                                                         \
  template <class T, unsigned Rank> __ROSEHIP_HD __ROSEHIP_VECTOR& operator op(__ROSEHIP_VECTOR& a) {        \
    return a assign 1;                                                                                       \
  }                                                                                                          \
  template <class T, unsigned Rank> __ROSEHIP_HD __ROSEHIP_VECTOR operator op(__ROSEHIP_VECTOR& a, int) {    \
    const __ROSEHIP_VECTOR before = a;                                                                       \
    a assign 1;                                                                                              \
    return before;                                                                                           \
  }
__ROSEHIP_DEFINE(++, +=)
__ROSEHIP_DEFINE(--, -=)
#undef __ROSEHIP_DEFINE

template <class T, unsigned Rank>
__ROSEHIP_HD constexpr __ROSEHIP_VECTOR operator-(const __ROSEHIP_VECTOR& a) {
  return a * __ROSEHIP_WIDEN(-1);
}

template <class T, unsigned Rank>
__ROSEHIP_HD constexpr __ROSEHIP_VECTOR operator~(const __ROSEHIP_VECTOR& a) {
  return a ^ __ROSEHIP_WIDEN(-1);
}

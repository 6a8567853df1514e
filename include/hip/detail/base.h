// What the other headers are written with. It uses no standard header, since hiprtc sources have none.
#pragma once

#include <hip/hip_common.h>

// Inlined, and in device code counted as part of the line that calls it.
#ifdef __ROSEHIP_DEVICE_PASS__
#define __ROSEHIP_THIN __attribute__((always_inline, nodebug))
#else
#define __ROSEHIP_THIN __attribute__((always_inline))
#endif

// A thin device function, the same for both sides, and one long enough to leave inlining to the optimiser.
#define __ROSEHIP_D __device__ inline __ROSEHIP_THIN
#define __ROSEHIP_HD __host__ __device__ inline __ROSEHIP_THIN
#define __ROSEHIP_LONG __device__ inline

// Makes a function a template, so that a program's own definition of it wins instead of clashing.
#define __ROSEHIP_YIELDING template <int = 0>

// Whether this is CUDA source, for the few places where CUDA and HIP differ.
#ifdef __ROSEHIP_CUDA__
#define __ROSEHIP_IS_CUDA true
#else
#define __ROSEHIP_IS_CUDA false
#endif

// Programs include the host API inside `extern "C"`.
extern "C++" {
namespace __rosehip {

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using i64 = long long;
using usize = __SIZE_TYPE__;

template <bool Condition, class Then, class Else> struct Choose {
  using type = Then;
};
template <class Then, class Else> struct Choose<false, Then, Else> {
  using type = Else;
};
template <bool Condition, class Then, class Else> using choose = typename Choose<Condition, Then, Else>::type;

template <bool Condition, class T> struct EnableIf {};
template <class T> struct EnableIf<true, T> {
  using type = T;
};
template <bool Condition, class T = int> using enable_if = typename EnableIf<Condition, T>::type;

// Keeps a parameter out of template argument deduction.
template <class T> using exactly = typename EnableIf<true, T>::type;

template <class T> __host__ __device__ T value_of();
template <class T> __host__ __device__ T decayed(T);

template <class To> struct Conversion {
  __host__ __device__ static char (&test(To))[1];
  __host__ __device__ static char (&test(...))[2];
};
template <class From, class To> struct Converts {
  static constexpr bool value = sizeof(Conversion<To>::test(value_of<From>())) == 1;
};

template <class T> struct IsSigned {
  static constexpr bool value = T(-1) < T(0);
};

// The place of a `__shared__` variable whose constructor is not run.
template <class T> union Unconstructed {
  __host__ __device__ Unconstructed() {}
  __host__ __device__ ~Unconstructed() {}
  T value;
};

// The unsigned integer of a size.
template <usize Size> using word = choose<Size == 1, u8, choose<Size == 2, u16, choose<Size == 4, u32, u64>>>;

template <class To, class From> __ROSEHIP_HD To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From), "the sizes differ");
  To to;
  __builtin_memcpy(static_cast<void*>(&to), static_cast<const void*>(&from), sizeof to);
  return to;
}

template <class T> __ROSEHIP_HD word<sizeof(T)> bits_of(T value) { return bit_cast<word<sizeof(T)>>(value); }

template <class T> __ROSEHIP_HD constexpr T lesser(T a, T b) { return b < a ? b : a; }
template <class T> __ROSEHIP_HD constexpr T greater(T a, T b) { return a < b ? b : a; }
template <class T> __ROSEHIP_HD constexpr T clamp(T x, T low, T high) {
  return lesser(greater(x, low), high);
}

// The rounding directions, named as the intrinsics' suffixes are.
enum class Round { rn, rz, ru, rd };
#define __ROSEHIP_EACH_ROUNDING(DEFINE) DEFINE(rn) DEFINE(rz) DEFINE(ru) DEFINE(rd)

// Whether a directed rounding moves an inexact value of this sign away from zero.
__ROSEHIP_HD constexpr bool rounds_outwards(Round mode, bool negative) {
  return mode == (negative ? Round::rd : Round::ru);
}

} // namespace __rosehip
}

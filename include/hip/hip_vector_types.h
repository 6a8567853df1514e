// The vector types, from char1 to double4.
//
// In HIP they are classes with arithmetic. In C and in CUDA source they are plain structs of the same layout.
#pragma once

#include <hip/detail/hide_macros.h>

#include <hip/hip_common.h>

#ifdef __cplusplus
#include <hip/detail/base.h>
#endif

// clang-format off
#define __ROSEHIP_EACH_VECTOR(DO)                                                                            \
  DO(char, __ROSEHIP_CHAR) DO(uchar, unsigned char) DO(short, short) DO(ushort, unsigned short)              \
  DO(int, int) DO(uint, unsigned int) DO(long, long) DO(ulong, unsigned long)                                \
  DO(longlong, long long) DO(ulonglong, unsigned long long) DO(float, float) DO(double, double)
// clang-format on

#if !defined(__cplusplus) || defined(__ROSEHIP_CUDA__)

#ifdef __ROSEHIP_CUDA__
#define __ROSEHIP_CHAR signed char
#define __ROSEHIP_ALIGN4(Element) __align__(sizeof(Element) < 4 ? 4 * sizeof(Element) : 16)
#else
#define __ROSEHIP_CHAR char
#define __ROSEHIP_ALIGN4(Element) __align__(4 * sizeof(Element))
#endif

#define __ROSEHIP_DEFINE(name, Element)                                                                      \
  typedef struct name##1 { Element x; }                                                                      \
  name##1;                                                                                                   \
  typedef struct __align__(2 * sizeof(Element)) name##2 { Element x, y; }                                    \
  name##2;                                                                                                   \
  typedef struct name##3 { Element x, y, z; }                                                                \
  name##3;                                                                                                   \
  typedef struct __ROSEHIP_ALIGN4(Element) name##4 { Element x, y, z, w; }                                   \
  name##4;

#else

extern "C++" {
#include <hip/detail/vector.h>
}

#define __ROSEHIP_CHAR char
#define __ROSEHIP_DEFINE(name, Element)                                                                      \
  using name##1 = HIP_vector_type<Element, 1>;                                                               \
  using name##2 = HIP_vector_type<Element, 2>;                                                               \
  using name##3 = HIP_vector_type<Element, 3>;                                                               \
  using name##4 = HIP_vector_type<Element, 4>;

#endif

__ROSEHIP_EACH_VECTOR(__ROSEHIP_DEFINE)
#undef __ROSEHIP_DEFINE

#ifdef __cplusplus
#define __ROSEHIP_MAKE(Vector, parameters, ...)                                                              \
  extern "C++" __host__ __device__ inline constexpr Vector make_##Vector parameters {                        \
    return Vector{__VA_ARGS__};                                                                              \
  }
#else
#define __ROSEHIP_MAKE(Vector, parameters, ...)                                                              \
  static __inline__ Vector make_##Vector parameters {                                                        \
    const Vector vector = {__VA_ARGS__};                                                                     \
    return vector;                                                                                           \
  }
#endif
#define __ROSEHIP_DEFINE(name, Element)                                                                      \
  __ROSEHIP_MAKE(name##1, (Element x), x)                                                                    \
  __ROSEHIP_MAKE(name##2, (Element x, Element y), x, y)                                                      \
  __ROSEHIP_MAKE(name##3, (Element x, Element y, Element z), x, y, z)                                        \
  __ROSEHIP_MAKE(name##4, (Element x, Element y, Element z, Element w), x, y, z, w)
__ROSEHIP_EACH_VECTOR(__ROSEHIP_DEFINE)
#undef __ROSEHIP_DEFINE

#include <hip/detail/restore_macros.h>

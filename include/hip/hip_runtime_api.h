/* HIP's host API, for C and C++ under any compiler. The declarations are generated into detail/api.h. */
#pragma once

#include <hip/detail/hide_macros.h>

#include <hip/detail/declarations.h>
#include <hip/hip_common.h>
#include <hip/hip_vector_types.h>
#include <hip/hip_version.h>

#ifndef __ROSEHIP_RTC__
#include <string.h>
#endif

#ifdef __cplusplus
#define ROSEHIP_DIM3_MEMBERS                                                                                 \
  constexpr dim3(unsigned width = 1, unsigned height = 1, unsigned depth = 1)                                \
      : x(width), y(height), z(depth) {}                                                                     \
  template <class T, __rosehip::enable_if<__is_same(T, uint3)> = 0>                                          \
  constexpr dim3(T size) : x(size.x), y(size.y), z(size.z) {}                                                \
  constexpr operator uint3() const { return make_uint3(x, y, z); }
#else
#define ROSEHIP_DIM3_MEMBERS
#endif

/* Code for HIP 5, such as Debian's rocPRIM, reads the architecture's number from a field that has since gone.
 */
#ifdef __ROSEHIP_KERNELS__
#define ROSEHIP_PROPERTIES_MEMBERS                                                                           \
  __declspec(property(get = __architecture)) int gcnArch;                                                    \
  int __architecture() const {                                                                               \
    int number = 0;                                                                                          \
    for (const char* digit = gcnArchName + 3; *digit >= '0' && *digit <= '9'; ++digit)                       \
      number = 10 * number + *digit - '0';                                                                   \
    return number;                                                                                           \
  }
#else
#define ROSEHIP_PROPERTIES_MEMBERS
#endif

#include <hip/detail/api.h>

#define HIP_SYMBOL(symbol) symbol

static inline hipPitchedPtr make_hipPitchedPtr(void* ptr, size_t pitch, size_t xsize, size_t ysize) {
  hipPitchedPtr result = {ptr, pitch, xsize, ysize};
  return result;
}

static inline hipPos make_hipPos(size_t x, size_t y, size_t z) {
  hipPos result = {x, y, z};
  return result;
}

static inline hipExtent make_hipExtent(size_t width, size_t height, size_t depth) {
  hipExtent result = {width, height, depth};
  return result;
}

#ifdef __cplusplus
#include <hip/detail/texel.h>
#include <hip/detail/api_overloads.h>

extern "C++" {
template <class T> inline hipError_t hipHostMalloc(T** ptr, size_t size, unsigned flags = 0) {
  return hipHostMalloc((void**)ptr, size, flags);
}

inline hipError_t hipGraphInstantiate(hipGraphExec_t* exec, hipGraph_t graph, unsigned long long flags = 0) {
  return hipGraphInstantiateWithFlags(exec, graph, flags);
}
}
#endif

typedef textureReference* hipTexRef;
typedef struct _hipGraphicsResource hipGraphicsResource;

/* CUDA source has a `texture` of its own. */
#ifndef __ROSEHIP_CUDA__
#include <hip/detail/texture_reference.h>
#endif

#include <hip/detail/restore_macros.h>

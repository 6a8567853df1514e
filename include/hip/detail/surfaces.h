// Reading and writing arrays through surface objects. x counts bytes.
#pragma once

#include <hip/detail/image.h>
#include <hip/detail/imports.h>

namespace __rosehip {

// The address of a T, or null for one outside that is to be skipped.
template <class T>
__ROSEHIP_D T* surface_at(__ROSEHIP_API(SurfaceObject_t) surface, int x, int y, int z, int mode) {
  const ImageLevel& level = image_of(surface).level();
  const int last = int((level.pitch - sizeof(T)) / sizeof(T) * sizeof(T));
  if (level.pitch < sizeof(T)) return nullptr;
  if (mode == __ROSEHIP_API(BoundaryModeClamp)) {
    x = clamp(x, 0, last), y = clamp(y, 0, level.size[1] - 1), z = clamp(z, 0, level.size[2] - 1);
  } else if (u32(x) > u32(last) || u32(y) >= u32(level.size[1]) || u32(z) >= u32(level.size[2])) {
    if (mode == __ROSEHIP_API(BoundaryModeTrap)) __rosehip_trap();
    return nullptr;
  }
  return reinterpret_cast<T*>(level.row(y, z) + x);
}

} // namespace __rosehip

#define __ROSEHIP_BOUNDARY                                                                                   \
  int mode = __ROSEHIP_IS_CUDA ? __ROSEHIP_API(BoundaryModeTrap) : __ROSEHIP_API(BoundaryModeZero)
#define __ROSEHIP_DEFINE(shape, y, z, ...)                                                                   \
  template <class T>                                                                                         \
  __ROSEHIP_D void surf##shape##read(T* value, __ROSEHIP_API(SurfaceObject_t) surface, __VA_ARGS__,          \
                                     __ROSEHIP_BOUNDARY) {                                                   \
    const T* address = __rosehip::surface_at<T>(surface, x, y, z, mode);                                     \
    *value = address ? *address : T();                                                                       \
  }                                                                                                          \
  template <class T>                                                                                         \
  __ROSEHIP_D T surf##shape##read(__ROSEHIP_API(SurfaceObject_t) surface, __VA_ARGS__, __ROSEHIP_BOUNDARY) { \
    const T* address = __rosehip::surface_at<T>(surface, x, y, z, mode);                                     \
    return address ? *address : T();                                                                         \
  }                                                                                                          \
  template <class T>                                                                                         \
  __ROSEHIP_D void surf##shape##write(T value, __ROSEHIP_API(SurfaceObject_t) surface, __VA_ARGS__,          \
                                      __ROSEHIP_BOUNDARY) {                                                  \
    if (T* address = __rosehip::surface_at<T>(surface, x, y, z, mode)) *address = value;                     \
  }                                                                                                          \
  template <class T>                                                                                         \
  __ROSEHIP_D void surf##shape##write(T* value, __ROSEHIP_API(SurfaceObject_t) surface, __VA_ARGS__,         \
                                      __ROSEHIP_BOUNDARY) {                                                  \
    if (T* address = __rosehip::surface_at<T>(surface, x, y, z, mode)) *address = *value;                    \
  }
__ROSEHIP_DEFINE(1D, 0, 0, int x)
__ROSEHIP_DEFINE(2D, y, 0, int x, int y)
__ROSEHIP_DEFINE(3D, y, z, int x, int y, int z)
__ROSEHIP_DEFINE(1DLayered, 0, layer, int x, int layer)
__ROSEHIP_DEFINE(2DLayered, y, layer, int x, int y, int layer)
__ROSEHIP_DEFINE(Cubemap, y, face, int x, int y, int face)
#if __ROSEHIP_IS_CUDA
__ROSEHIP_DEFINE(CubemapLayered, y, layer_face, int x, int y, int layer_face)
#else
__ROSEHIP_DEFINE(CubemapLayered, y, 6 * layer + face, int x, int y, int face, int layer)
#endif
#undef __ROSEHIP_DEFINE

// What a texture or surface handle points to. The runtime writes it (runtime/core/src/texture/descriptor.rs),
// and stored programs read it, so fields are only ever added in the reserved space.
#pragma once

// The name that a type or constant of the runtime API has in this source.
#ifdef __ROSEHIP_CUDA__
#ifndef __CUDA_RUNTIME_API_H__
#include <cuda_runtime_api.h>
#endif
#define __ROSEHIP_API(name) cuda##name
#else
#include <hip/hip_runtime_api.h>
#define __ROSEHIP_API(name) hip##name
#endif

namespace __rosehip {

// One mipmap level. Layers and a cube's faces count along the third axis.
struct ImageLevel {
  char* data;
  int size[3];
  u32 pitch;

  __ROSEHIP_D char* row(int y, int z) const { return data + (usize(z) * u32(size[1]) + u32(y)) * pitch; }
};

struct Image {
  hipChannelFormatKind kind;
  u32 channel_size, channels, levels;
  hipTextureAddressMode address[3];
  bool normalized_coordinates, normalized_values, linear, linear_between_levels;
  float border[4];
  float level_bias, lowest_level, highest_level;
  bool srgb;
  u32 reserved[4];

  // The levels follow.
  __ROSEHIP_D const ImageLevel& level(u32 index = 0) const {
    return reinterpret_cast<const ImageLevel*>(this + 1)[index];
  }
};

static_assert(sizeof(Image) == 80 && sizeof(ImageLevel) == 24, "the runtime writes this layout");

// CUDA's handles are integers.
template <class Handle> __ROSEHIP_D const Image& image_of(Handle handle) {
  return *reinterpret_cast<const Image*>(handle);
}

} // namespace __rosehip

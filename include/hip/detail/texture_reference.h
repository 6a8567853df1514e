// Texture references: variables that the host binds and kernels read.
// The installed tree has a second copy, with CUDA's names.
#pragma once

#ifdef __cplusplus
extern "C++" {

#ifdef __ROSEHIP_KERNELS__
#define __ROSEHIP_TEXTURE_TYPE __attribute__((device_builtin_texture_type))
#else
#define __ROSEHIP_TEXTURE_TYPE
#endif

template <class T, int Shape = hipTextureType1D, hipTextureReadMode Mode = hipReadModeElementType>
struct __ROSEHIP_TEXTURE_TYPE texture : textureReference {
  texture(int normalize = 0, hipTextureFilterMode filter = hipFilterModePoint,
          hipTextureAddressMode address = hipAddressModeClamp,
          hipChannelFormatDesc channels = hipCreateChannelDesc<T>())
      : textureReference() {
    normalized = normalize;
    readMode = Mode;
    filterMode = filter;
    addressMode[0] = addressMode[1] = addressMode[2] = address;
    channelDesc = channels;
  }
};

#define __ROSEHIP_DEFINE template <class T, int Shape, hipTextureReadMode Mode> inline hipError_t
__ROSEHIP_DEFINE hipBindTexture(size_t* offset, const texture<T, Shape, Mode>& reference, const void* memory,
                                const hipChannelFormatDesc& format, size_t size = ~0u) {
  return hipBindTexture(offset, &reference, memory, &format, size);
}
__ROSEHIP_DEFINE hipBindTexture(size_t* offset, const texture<T, Shape, Mode>& reference, const void* memory,
                                size_t size = ~0u) {
  return hipBindTexture(offset, &reference, memory, &reference.channelDesc, size);
}
__ROSEHIP_DEFINE hipBindTexture2D(size_t* offset, const texture<T, Shape, Mode>& reference,
                                  const void* memory, const hipChannelFormatDesc& format, size_t width,
                                  size_t height, size_t pitch) {
  return hipBindTexture2D(offset, &reference, memory, &format, width, height, pitch);
}
__ROSEHIP_DEFINE hipBindTexture2D(size_t* offset, const texture<T, Shape, Mode>& reference,
                                  const void* memory, size_t width, size_t height, size_t pitch) {
  return hipBindTexture2D(offset, &reference, memory, &reference.channelDesc, width, height, pitch);
}
__ROSEHIP_DEFINE hipBindTextureToArray(const texture<T, Shape, Mode>& reference, hipArray_const_t array,
                                       const hipChannelFormatDesc& format = {}) {
  return hipBindTextureToArray(&reference, array, &format);
}
__ROSEHIP_DEFINE hipBindTextureToMipmappedArray(const texture<T, Shape, Mode>& reference,
                                                hipMipmappedArray_const_t array,
                                                const hipChannelFormatDesc& format = {}) {
  return hipBindTextureToMipmappedArray(&reference, array, &format);
}
__ROSEHIP_DEFINE hipUnbindTexture(const texture<T, Shape, Mode>& reference) {
  return hipUnbindTexture(&reference);
}
#undef __ROSEHIP_DEFINE
}

#endif

/* CUDA's runtime API, for C and C++ under any compiler. The declarations are generated into
 * detail/runtime_api.h. */
#pragma once

#include <hip/detail/hide_macros.h>

/* Programs test for NVIDIA's include guards. */
#define __CUDA_RUNTIME_API_H__
#define __DRIVER_TYPES_H__
#define __LIBRARY_TYPES_H__
#define __SURFACE_TYPES_H__
#define __TEXTURE_TYPES_H__
#define __VECTOR_TYPES_H__
#define CU_UUID_HAS_BEEN_DEFINED

/* Programs count on these, which NVIDIA's header brings in. */
#ifndef __ROSEHIP_RTC__
#include <limits.h>
#include <stdlib.h>
#endif

#include "detail/linkage.h"

#include <hip/hip_runtime_api.h>

#include "detail/shared_api.h"

#include "detail/runtime_api.h"

#define CUDART_CB
#define CUDARTAPI
#define __CUDART_API_VERSION CUDART_VERSION

static inline cudaPitchedPtr make_cudaPitchedPtr(void* ptr, size_t pitch, size_t xsize, size_t ysize) {
  cudaPitchedPtr result = {ptr, pitch, xsize, ysize};
  return result;
}

static inline cudaPos make_cudaPos(size_t x, size_t y, size_t z) {
  cudaPos result = {x, y, z};
  return result;
}

static inline cudaExtent make_cudaExtent(size_t width, size_t height, size_t depth) {
  cudaExtent result = {width, height, depth};
  return result;
}

#ifdef __cplusplus
#include "detail/cuda_overloads.h"

#include "detail/api_overloads.h"
#endif

#ifdef __ROSEHIP_CUDA__
#define textureReference cudaTextureReference
#include "detail/texture_reference.h"
#endif

#include <hip/detail/restore_macros.h>

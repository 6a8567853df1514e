/* CUDA's host API: each name is a macro for HIP's. */
#pragma once

/* Programs test for NVIDIA's include guards. */
#define __CUDA_RUNTIME_API_H__
#define __DRIVER_TYPES_H__

#include "detail/dialect.h"

#include <hip/hip_runtime_api.h>

#include "detail/cuda_names.h"

#define CUDART_VERSION 12000
#define CUDART_CB
#define CUDARTAPI

/* CUDA 13's forms, which take a location. */
#ifdef __cplusplus
extern "C++" {
inline hipError_t hipMemPrefetchAsync(const void* memory, size_t size, hipMemLocation location,
                                      unsigned flags, hipStream_t stream = 0) {
  return hipMemPrefetchAsync_v2(memory, size, location, flags, stream);
}

inline hipError_t hipMemAdvise(const void* memory, size_t size, hipMemoryAdvise advice,
                               hipMemLocation location) {
  return hipMemAdvise_v2(memory, size, advice, location);
}
}
#endif

#define make_cudaExtent make_hipExtent
#define make_cudaPitchedPtr make_hipPitchedPtr
#define make_cudaPos make_hipPos
#define cudaLaunchKernelEx hipLaunchKernelEx
#define cudaOccupancyMaxPotentialBlockSizeWithFlags hipOccupancyMaxPotentialBlockSizeWithFlags
#define cudaOccupancyMaxPotentialBlockSizeVariableSMem hipOccupancyMaxPotentialBlockSizeVariableSMem
#define cudaOccupancyMaxPotentialBlockSizeVariableSMemWithFlags                                              \
  hipOccupancyMaxPotentialBlockSizeVariableSMemWithFlags

// hipCUB's names for CUB.
#pragma once

#include <cuda/cuda_runtime.h>
#include <hip/hip_bfloat16.h>
#include <hipcub/detail/namespace.hpp>

#include <cub/cub.cuh>

#define HIPCUB_CUB_API 1
#define HIPCUB_VERSION_MAJOR 4
#define HIPCUB_VERSION_MINOR 0
#define HIPCUB_VERSION_PATCH 0
#define HIPCUB_VERSION 400000

#define HIPCUB_HOST __host__
#define HIPCUB_DEVICE __device__
#define HIPCUB_HOST_DEVICE __host__ __device__
#define HIPCUB_FORCEINLINE __forceinline__
#define HIPCUB_SHARED_MEMORY __shared__
#define HIPCUB_RUNTIME_FUNCTION __host__
#define HipcubDebug CubDebug

// CUB's warps have 32 threads on every device.
#define HIPCUB_WARP_THREADS 32
#define HIPCUB_DEVICE_WARP_THREADS 32
#define HIPCUB_HOST_WARP_THREADS 32

#ifndef __ROSEHIP_CUB_IN_HIPCUB
namespace hipcub {
using namespace CUB_NS_QUALIFIER;
}
#endif

/* CUDA's host API: each name is a macro for HIP's. */
#pragma once

#include "detail/dialect.h"

#include <hip/hip_runtime_api.h>

#include "detail/cuda_names.h"

#define CUDART_VERSION 12000
#define CUDART_CB
#define CUDARTAPI

#define make_cudaExtent make_hipExtent
#define make_cudaPitchedPtr make_hipPitchedPtr
#define make_cudaPos make_hipPos
#define cudaLaunchKernelEx hipLaunchKernelEx
#define cudaOccupancyMaxPotentialBlockSizeWithFlags hipOccupancyMaxPotentialBlockSizeWithFlags
#define cudaOccupancyMaxPotentialBlockSizeVariableSMem hipOccupancyMaxPotentialBlockSizeVariableSMem
#define cudaOccupancyMaxPotentialBlockSizeVariableSMemWithFlags                                              \
  hipOccupancyMaxPotentialBlockSizeVariableSMemWithFlags

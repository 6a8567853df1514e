/* CUDA's driver API. Modules come from `nvcc -fatbin`, `-cubin` or `-ptx`, or from NVRTC. */
#pragma once

/* Programs test for NVIDIA's include guards. */
#define __cuda_cuda_h__
#define CU_UUID_HAS_BEEN_DEFINED

#ifndef __ROSEHIP_RTC__
#include <stdlib.h>
#endif

#include "detail/linkage.h"

#include "detail/shared_api.h"

#include "detail/driver_api.h"

#define CUDAAPI
#define CUDA_CB

/* cuFFT. The declarations are generated into detail/fft_api.h. Link with -lcufft. */
#pragma once

#include <hip/detail/hide_macros.h>

/* Programs test for NVIDIA's include guard. */
#define _CUFFT_H_

#include "cuComplex.h"
#include "cuda_runtime_api.h"

#define CUFFT_VER_MAJOR 11
#define CUFFT_VER_MINOR 0
#define CUFFT_VER_PATCH 0
#define CUFFT_VERSION 11000
#define CUFFTAPI

#define CUFFT_FORWARD (-1)
#define CUFFT_INVERSE 1

typedef int cufftHandle, cufftPlan_t;
typedef float cufftReal;
typedef double cufftDoubleReal;
typedef cuComplex cufftComplex;
typedef cuDoubleComplex cufftDoubleComplex;

#include "detail/fft_api.h"

typedef enum cufftResult cufftResult;
typedef enum cufftType cufftType;
typedef enum cufftXtCallbackType cufftXtCallbackType;

#include <hip/detail/restore_macros.h>

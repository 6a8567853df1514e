/* hipBLAS. The declarations are generated into hip/detail/blas_api.h. Link with -lhipblas. */
#pragma once

#include <hip/detail/hide_macros.h>

#include <hip/hip_complex.h>
#include <hip/hip_runtime_api.h>

#define hipblasVersionMajor 3
#define hipblasVersionMinor 1
#define hipblasVersionPatch 0

typedef void* hipblasHandle_t;
typedef int64_t hipblasStride;

#ifdef HIPBLAS_USE_HIP_HALF
#include <hip/hip_fp16.h>
typedef __half hipblasHalf;
#else
typedef uint16_t hipblasHalf;
#endif

/* The names from before hipBLAS took HIP's own types. */
#define HIPBLAS_R_16F HIP_R_16F
#define HIPBLAS_R_16B HIP_R_16BF
#define HIPBLAS_R_32F HIP_R_32F
#define HIPBLAS_R_64F HIP_R_64F
#define HIPBLAS_C_32F HIP_C_32F
#define HIPBLAS_C_64F HIP_C_64F
#define HIPBLAS_R_8I HIP_R_8I
#define HIPBLAS_R_32I HIP_R_32I

typedef void* hipblasLtHandle_t;
typedef struct hipblasLtMatrixLayoutOpaque* hipblasLtMatrixLayout_t;
typedef struct hipblasLtMatmulDescOpaque* hipblasLtMatmulDesc_t;
typedef struct hipblasLtMatmulPreferenceOpaque* hipblasLtMatmulPreference_t;
typedef struct hipblasLtMatmulHeuristicResult hipblasLtMatmulHeuristicResult_t;

typedef struct {
  uint8_t data[16];
  size_t max_workspace_bytes;
} hipblasLtMatmulAlgo_t;

#include <hip/detail/blas_api.h>

struct hipblasLtMatmulHeuristicResult {
  hipblasLtMatmulAlgo_t algo;
  size_t workspaceSize;
  hipblasStatus_t state;
  float wavesCount;
  int reserved[4];
};

#include <hip/detail/restore_macros.h>

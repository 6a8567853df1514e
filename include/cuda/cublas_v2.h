/* cuBLAS. The declarations are generated into detail/blas_api.h. Link with -lcublas. */
#pragma once

#include <hip/detail/hide_macros.h>

/* Programs test for NVIDIA's include guards. */
#define CUBLAS_V2_H_
#define CUBLAS_API_H_

#include "cuComplex.h"
#include "cuda_runtime_api.h"

#ifdef __cplusplus
#include "cuda_bf16.h"
#include "cuda_fp16.h"
#else
typedef struct __half __half;
#endif

#define CUBLAS_VER_MAJOR (CUDART_VERSION / 1000)
#define CUBLAS_VER_MINOR (CUDART_VERSION % 1000 / 10)
#define CUBLAS_VER_PATCH 0
#define CUBLAS_VERSION (CUBLAS_VER_MAJOR * 10000 + CUBLAS_VER_MINOR * 100 + CUBLAS_VER_PATCH)
#define CUBLASWINAPI

typedef struct cublasContext* cublasHandle_t;
typedef cudaDataType cublasDataType_t;

typedef struct cublasLtContext* cublasLtHandle_t;
#define __ROSEHIP_DEFINE(name)                                                                               \
  typedef struct {                                                                                           \
    uint64_t data[32];                                                                                       \
  } name##Opaque_t, *name##_t;
__ROSEHIP_DEFINE(cublasLtMatrixLayout)
__ROSEHIP_DEFINE(cublasLtMatmulDesc)
__ROSEHIP_DEFINE(cublasLtMatmulPreference)
#undef __ROSEHIP_DEFINE
typedef struct cublasLtMatmulHeuristicResult cublasLtMatmulHeuristicResult_t;

typedef struct {
  uint64_t data[8];
} cublasLtMatmulAlgo_t;

#include "detail/blas_api.h"

struct cublasLtMatmulHeuristicResult {
  cublasLtMatmulAlgo_t algo;
  size_t workspaceSize;
  cublasStatus_t state;
  float wavesCount;
  int reserved[4];
};

#ifdef __cplusplus
extern "C++" {
namespace __rosehip {

/* Before CUDA 11, a product's arithmetic was named by a type of data. */
struct ComputeType {
  cublasComputeType_t type;

  ComputeType(cudaDataType data)
      : type(data == CUDA_R_16F                         ? CUBLAS_COMPUTE_16F
             : data == CUDA_R_32I                       ? CUBLAS_COMPUTE_32I
             : data == CUDA_R_64F || data == CUDA_C_64F ? CUBLAS_COMPUTE_64F
                                                        : CUBLAS_COMPUTE_32F) {}
};

} // namespace __rosehip

inline cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t on_a, cublasOperation_t on_b,
                                   int m, int n, int k, const void* alpha, const void* a, cudaDataType a_type,
                                   int lda, const void* b, cudaDataType b_type, int ldb, const void* beta,
                                   void* c, cudaDataType c_type, int ldc, __rosehip::ComputeType compute,
                                   cublasGemmAlgo_t algorithm) {
  return cublasGemmEx(handle, on_a, on_b, m, n, k, alpha, a, a_type, lda, b, b_type, ldb, beta, c, c_type,
                      ldc, compute.type, algorithm);
}

inline cublasStatus_t cublasGemmBatchedEx(cublasHandle_t handle, cublasOperation_t on_a,
                                          cublasOperation_t on_b, int m, int n, int k, const void* alpha,
                                          const void* const* a, cudaDataType a_type, int lda,
                                          const void* const* b, cudaDataType b_type, int ldb,
                                          const void* beta, void* const* c, cudaDataType c_type, int ldc,
                                          int batches, __rosehip::ComputeType compute,
                                          cublasGemmAlgo_t algorithm) {
  return cublasGemmBatchedEx(handle, on_a, on_b, m, n, k, alpha, a, a_type, lda, b, b_type, ldb, beta, c,
                             c_type, ldc, batches, compute.type, algorithm);
}

inline cublasStatus_t cublasGemmStridedBatchedEx(
    cublasHandle_t handle, cublasOperation_t on_a, cublasOperation_t on_b, int m, int n, int k,
    const void* alpha, const void* a, cudaDataType a_type, int lda, long long a_stride, const void* b,
    cudaDataType b_type, int ldb, long long b_stride, const void* beta, void* c, cudaDataType c_type, int ldc,
    long long c_stride, int batches, __rosehip::ComputeType compute, cublasGemmAlgo_t algorithm) {
  return cublasGemmStridedBatchedEx(handle, on_a, on_b, m, n, k, alpha, a, a_type, lda, a_stride, b, b_type,
                                    ldb, b_stride, beta, c, c_type, ldc, c_stride, batches, compute.type,
                                    algorithm);
}
}
#endif

#include <hip/detail/restore_macros.h>

/* rocBLAS. The declarations are generated into hip/detail/rocblas_api.h. Link with -lrocblas. */
#pragma once

#include <hip/detail/hide_macros.h>

#include <hip/hip_complex.h>
#include <hip/hip_runtime_api.h>

#define ROCBLAS_VERSION_MAJOR 5
#define ROCBLAS_VERSION_MINOR 1
#define ROCBLAS_VERSION_PATCH 0

typedef struct _rocblas_handle* rocblas_handle;
typedef int32_t rocblas_int;
typedef int64_t rocblas_stride;
typedef hipComplex rocblas_float_complex;
typedef hipDoubleComplex rocblas_double_complex;

typedef struct rocblas_half {
  uint16_t data;
} rocblas_half;

#include <hip/detail/rocblas_api.h>

#include <hip/detail/restore_macros.h>

/* cuSPARSE. The declarations are generated into detail/sparse_api.h. Link with -lcusparse. */
#pragma once

#include <hip/detail/hide_macros.h>

/* Programs test for NVIDIA's include guard. */
#define CUSPARSE_H_

#include "cuComplex.h"
#include "cuda_runtime_api.h"

#ifdef __cplusplus
#include "cuda_fp16.h"
#endif

#define CUSPARSE_VER_MAJOR 12
#define CUSPARSE_VER_MINOR 0
#define CUSPARSE_VER_PATCH 0
#define CUSPARSE_VERSION 12000
#define CUSPARSEAPI

#define __ROSEHIP_SPARSE(name) cusparse##name
#include <hip/detail/sparse_types.h>
#undef __ROSEHIP_SPARSE

#include "detail/sparse_api.h"

#include <hip/detail/restore_macros.h>

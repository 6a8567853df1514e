/* CUDA's bfloat16. */
#pragma once

#include "cuda_fp16.h"

#include <hip/hip_bf16.h>

#define __nv_bfloat16 __hip_bfloat16
#define __nv_bfloat162 __hip_bfloat162
#define __nv_bfloat16_raw __hip_bfloat16_raw
#define __nv_bfloat162_raw __hip_bfloat162_raw
using nv_bfloat16 = __hip_bfloat16;
using nv_bfloat162 = __hip_bfloat162;

#define CUDART_ZERO_BF16 HIPRT_ZERO_BF16
#define CUDART_NEG_ZERO_BF16 HIPRT_NEG_ZERO_BF16
#define CUDART_MIN_DENORM_BF16 HIPRT_MIN_DENORM_BF16
#define CUDART_ONE_BF16 HIPRT_ONE_BF16
#define CUDART_MAX_NORMAL_BF16 HIPRT_MAX_NORMAL_BF16
#define CUDART_INF_BF16 HIPRT_INF_BF16
#define CUDART_NAN_BF16 HIPRT_NAN_BF16

/* CUDA's runtime API and device language: HIP's, and what only CUDA has. */
#pragma once
#define __CUDA_RUNTIME_H__

#include "cuda_runtime_api.h"

#include <hip/hip_runtime.h>

#define __grid_constant__
#define __inline_hint__
#define __maxnreg__(registers)

#define cudaCreateChannelDescHalf hipCreateChannelDescHalf
#define cudaCreateChannelDescHalf1 hipCreateChannelDescHalf1
#define cudaCreateChannelDescHalf2 hipCreateChannelDescHalf2
#define cudaCreateChannelDescHalf4 hipCreateChannelDescHalf4

#ifdef __HIP__
#include "detail/intrinsics.h"
#endif

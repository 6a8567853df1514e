/* CUDA's runtime API and device language: HIP's, and what only CUDA has. */
#pragma once
#define __CUDA_RUNTIME_H__

#include <hip/detail/hide_macros.h>

#include "cuda_runtime_api.h"

#include <hip/hip_runtime.h>

#define __grid_constant__
#define __inline_hint__
#define __maxnreg__(registers)

#ifdef __ROSEHIP_KERNELS__
#include "detail/address_spaces.h"
#include "detail/dpx.h"
#include "detail/intrinsics.h"
#endif

#include <hip/detail/restore_macros.h>

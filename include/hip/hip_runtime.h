// The HIP runtime API and, in HIP source, the device language.
#pragma once

#include <hip/detail/hide_macros.h>

#include <hip/detail/prelude.h>
#include <hip/hip_runtime_api.h>
#include <hip/hip_vector_types.h>

// Programs count on these, which ROCm's header brings in.
#ifndef __ROSEHIP_RTC__
#include <assert.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#ifdef __cplusplus
#include <array>
#ifndef __ROSEHIP_CUDA__
#include <thread>
#endif
#include <tuple>
#endif
#endif

#ifndef __ROSEHIP_CUDA__
typedef unsigned char uchar;
#ifdef __ROSEHIP_RTC__
// Elsewhere the C library has these.
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
#endif
#endif

#define HIP_KERNEL_NAME(...) __VA_ARGS__

#ifdef __ROSEHIP_KERNELS__

#include <hip/detail/atomics.h>
#include <hip/detail/casts.h>
#include <hip/detail/host_math.h>
#include <hip/detail/intrinsics.h>
#include <hip/detail/surfaces.h>
#include <hip/detail/textures.h>
#include <hip/detail/threads.h>
#include <hip/detail/warp.h>
#ifndef __ROSEHIP_CUDA__
#include <hip/detail/amd_builtins.h>
#include <hip/detail/gcn.h>
#endif

#define HIP_DYNAMIC_SHARED(Type, name) extern __shared__ Type name[];
#define HIP_DYNAMIC_SHARED_ATTRIBUTE

// clang-format off
#define __ROSEHIP_LAUNCH(kernel, grid, block, shared_bytes, stream, ...)                                     \
  do {                                                                                                       \
    kernel<<<(grid), (block), (shared_bytes), (stream)>>>(__VA_ARGS__);                                      \
  } while (0)
// clang-format on
// The second step lets one macro stand for several of the arguments.
#define hipLaunchKernelGGL(kernel, ...) __ROSEHIP_LAUNCH((kernel), __VA_ARGS__)

#endif

#include <hip/detail/restore_macros.h>

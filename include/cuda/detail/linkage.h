/* What the generated declarations of CUDA's interfaces need beyond HIP's. */
#pragma once

#include "dialect.h"

#include <hip/detail/declarations.h>

#ifdef __cplusplus
/* One of CUDA's errors in HIP source. This form may follow `::`. */
#define __ROSEHIP_ERROR(value) hipError_t(value)
#else
#define __ROSEHIP_ERROR(value) ((hipError_t)value)
#endif

/* The symbols have a prefix, so that NVIDIA's own libraries can be in the same process. */
#define __ROSEHIP_SYMBOL(name) __asm__("rosehip_" #name)
#if defined(CUDA_API_PER_THREAD_DEFAULT_STREAM) || defined(HIP_API_PER_THREAD_DEFAULT_STREAM)
#define __ROSEHIP_PER_THREAD_SYMBOL(name) __asm__("rosehip_" #name "_per_thread")
#else
#define __ROSEHIP_PER_THREAD_SYMBOL(name) __asm__("rosehip_" #name)
#endif

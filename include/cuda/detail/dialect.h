/* Selects CUDA's meaning where it differs from HIP's, unless HIP's headers were read first. */
#pragma once

#if !defined(__ROSEHIP_CUDA__) && !defined(__ROSEHIP_ON_DEVICE)
#define __ROSEHIP_CUDA__ 1
#endif

#ifdef __ROSEHIP_KERNELS__
#ifndef __CUDACC__
#define __CUDACC__ 1
#endif
/* Thrust and CUB know clang as a CUDA compiler by this. */
#ifndef __CUDA__
#define __CUDA__ 1
#endif
/* nvcc has defined these already. HIP source that includes a CUDA header gets the newest that we implement.
 */
#ifndef __CUDA_ARCH_LIST__
#define __CUDA_ARCH_LIST__ 800
#endif
#if defined(__ROSEHIP_DEVICE_PASS__) && !defined(__CUDA_ARCH__)
#define __CUDA_ARCH__ 800
#endif
#endif

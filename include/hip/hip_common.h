// The platform's macros and the language's qualifiers. Valid C, and usable with a host-only compiler.
#pragma once

#if !defined(__HIP_PLATFORM_AMD__) && !defined(__ROSEHIP_CUDA__)
#define __HIP_PLATFORM_AMD__ 1
#endif

// Our headers ask these, since CUDA source does not see HIP's macros.
#ifdef __HIP__
#define __ROSEHIP_KERNELS__ 1
#endif
#ifdef __HIP_DEVICE_COMPILE__
#define __ROSEHIP_DEVICE_PASS__ 1
#endif

#define HIP_PUBLIC_API __attribute__((visibility("default")))
#define HIP_INTERNAL_EXPORTED_API HIP_PUBLIC_API

#ifdef __ROSEHIP_KERNELS__
#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __managed__ __attribute__((managed))
#define __forceinline__ inline __attribute__((always_inline))
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))
#else
#define __host__
#define __device__
#define __global__
#define __shared__
#define __constant__
#define __managed__
#define __forceinline__ inline
#define __launch_bounds__(...)
// Empty, so that `__attribute__((__noinline__))` still parses. In HIP source it is a keyword.
#define __noinline__
#endif

#define __align__(bytes) __attribute__((aligned(bytes)))

#ifdef __ROSEHIP_DEVICE_PASS__
#define __ROSEHIP_ON_DEVICE 1
#else
#define __ROSEHIP_ON_DEVICE 0
#endif

#define __HIP_ARCH_HAS_GLOBAL_INT32_ATOMICS__ __ROSEHIP_ON_DEVICE
#define __HIP_ARCH_HAS_GLOBAL_INT64_ATOMICS__ __ROSEHIP_ON_DEVICE
#define __HIP_ARCH_HAS_GLOBAL_FLOAT_ATOMIC_EXCH__ __ROSEHIP_ON_DEVICE
#define __HIP_ARCH_HAS_SHARED_INT32_ATOMICS__ __ROSEHIP_ON_DEVICE
#define __HIP_ARCH_HAS_SHARED_INT64_ATOMICS__ __ROSEHIP_ON_DEVICE
#define __HIP_ARCH_HAS_SHARED_FLOAT_ATOMIC_EXCH__ __ROSEHIP_ON_DEVICE
#define __HIP_ARCH_HAS_FLOAT_ATOMIC_ADD__ __ROSEHIP_ON_DEVICE
#define __HIP_ARCH_HAS_DOUBLES__ __ROSEHIP_ON_DEVICE
#define __HIP_ARCH_HAS_WARP_VOTE__ __ROSEHIP_ON_DEVICE
#define __HIP_ARCH_HAS_WARP_BALLOT__ __ROSEHIP_ON_DEVICE
#define __HIP_ARCH_HAS_WARP_SHUFFLE__ __ROSEHIP_ON_DEVICE
#define __HIP_ARCH_HAS_WARP_FUNNEL_SHIFT__ __ROSEHIP_ON_DEVICE
#define __HIP_ARCH_HAS_THREAD_FENCE_SYSTEM__ __ROSEHIP_ON_DEVICE
#define __HIP_ARCH_HAS_SYNC_THREAD_EXT__ __ROSEHIP_ON_DEVICE
#define __HIP_ARCH_HAS_SURFACE_FUNCS__ __ROSEHIP_ON_DEVICE
#define __HIP_ARCH_HAS_3DGRID__ __ROSEHIP_ON_DEVICE
#define __HIP_ARCH_HAS_DYNAMIC_PARALLEL__ 0

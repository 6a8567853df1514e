// Every header of Thrust starts with this one. In HIP source it gives Thrust the names that rocThrust has.
#pragma once

#ifdef __ROSEHIP_KERNELS__
#include <cuda/cuda_runtime.h>
#include <hipcub/detail/namespace.hpp>
#endif

#ifndef __ROSEHIP_CUDA__
#define THRUST_DEVICE_SYSTEM_HIP THRUST_DEVICE_SYSTEM_CUDA
#endif

#include_next <thrust/detail/config.h>

#ifndef __ROSEHIP_CUDA__
THRUST_NAMESPACE_BEGIN
namespace cuda {}
namespace cuda_cub {}
namespace hip = cuda;
namespace hip_rocprim = cuda_cub;
namespace system {
namespace cuda {}
namespace hip = cuda;
} // namespace system
THRUST_NAMESPACE_END
#endif

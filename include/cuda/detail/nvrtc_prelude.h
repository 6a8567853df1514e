// What NVRTC sources see without including anything.
#pragma once

#include <cuda_runtime.h>

// The option `-default-device`: a function with no qualifier can be called from kernels.
#ifdef __ROSEHIP_DEFAULT_DEVICE__
#pragma clang force_cuda_host_device begin
#endif

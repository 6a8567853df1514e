// The host and the kernels see one architecture: the newest that -gencode names.
// FLAGS: -gencode arch=compute_61,code=sm_61 --generate-code=arch=compute_75,code=[compute_75,sm_86]
// DEVICES: once
#include "check.h"

static_assert(__CUDA_ARCH_LIST__ == 750);

#if defined(__HIP__) || defined(__HIPCC__) || defined(__HIP_DEVICE_COMPILE__) || defined(__HIP_PLATFORM_AMD__)
#error "a source for both dialects would take this for HIP"
#endif

__global__ void report(int* architecture) {
#ifdef __CUDA_ARCH__
  *architecture = __CUDA_ARCH__;
#endif
}

int minor_version() {
  int minor = -1;
  CHECK_HIP(cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, 0));
  return minor;
}

const int minor_before_main = minor_version();

int main() {
  cudaDeviceProp device;
  CHECK_HIP(cudaGetDeviceProperties(&device, 0));
  CHECK_EQ(device.major * 10 + device.minor, 75);
  CHECK_EQ(minor_before_main, 5);

  int* architecture;
  CHECK_HIP(cudaMallocHost(&architecture, sizeof *architecture));
  report<<<1, 1>>>(architecture);
  CHECK_HIP(cudaDeviceSynchronize());
  CHECK_EQ(*architecture, 750);
}

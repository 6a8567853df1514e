// Every block and thread of large and three-dimensional launches sees its own place, within the kernel's
// bounds.
#include "parts/outputs.h"

__global__ void number(unsigned* out) {
  const unsigned block = blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z);
  const unsigned thread = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
  const unsigned index = block * blockDim.x * blockDim.y * blockDim.z + thread;
  out[index] += index + gridDim.z;
}

template <size_t Most> __global__ void __launch_bounds__(Most, 2) bounded(unsigned* out) {
  ++out[threadIdx.y];
}

static void check_bounds() {
  hipFuncAttributes attributes;
  CHECK_HIP(hipFuncGetAttributes(&attributes, reinterpret_cast<const void*>(bounded<96>)));
  CHECK_EQ(attributes.maxThreadsPerBlock, 96);
  int blocks, threads;
  CHECK_HIP(hipOccupancyMaxPotentialBlockSize(&blocks, &threads, bounded<96>));
  CHECK_EQ(threads, 96);

  Outputs<unsigned> out(96);
  bounded<96><<<1, dim3(2, 49)>>>(out.data);
  CHECK_ERROR(hipGetLastError(), hipErrorLaunchFailure);
  bounded<96><<<1, dim3(1, 96)>>>(out.data);
  out.expect("bounded", [](size_t) { return 1; });
}

int main() {
  check_bounds();
  hipDeviceProp_t device;
  CHECK_HIP(hipGetDeviceProperties(&device, 0));
  const dim3 largest(4, 8, device.maxThreadsPerBlock / 32);
  const dim3 shapes[][2] = {{{300000}, {2}}, {{3, 65535}, {1}}, {{2, 1, 65535}, {1}}, {{7, 5, 3}, largest}};
  for (const auto& [grid, block] : shapes) {
    Outputs<unsigned> out(size_t(grid.x) * grid.y * grid.z * block.x * block.y * block.z);
    number<<<grid, block>>>(out.data);
    out.expect("index", [depth = grid.z](size_t index) { return index + depth; });
  }
}

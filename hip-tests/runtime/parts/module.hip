// A code object for the tests to load.
#include <hip/hip_runtime.h>

__device__ int scale = 3;
__managed__ int launches = 10;

extern "C" __global__ void scaled_sum(char first, int* sum, short second) {
  atomicAdd(sum, scale * (first + second));
  if (blockIdx.x + threadIdx.x == 0) launches++;
}

extern "C" __global__ void never_launched() {}

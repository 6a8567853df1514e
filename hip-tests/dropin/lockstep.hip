// Code for AMD's lockstep waves, CuPy's among it, orders a warp's shared memory with a fence alone.
#include <hip/hip_runtime.h>

#include "check.h"

constexpr int threads = 96;

__global__ void scan(int* sums) {
  __shared__ int staged[threads];
  int sum = threadIdx.x;
  for (unsigned distance = 1; distance < 32; distance *= 2) {
    staged[threadIdx.x] = sum;
    __threadfence_block();
    if (threadIdx.x % 32 >= distance) sum += staged[threadIdx.x - distance];
    __threadfence_block();
  }
  sums[threadIdx.x] = sum;
}

// A fence inside a lock is no meeting point.
__global__ void count_under_lock(int* total) {
  __shared__ int lock, count;
  lock = count = 0;
  __syncthreads();
  for (bool done = false; !done;) {
    if ((done = !atomicCAS(&lock, 0, 1))) {
      __threadfence_block();
      ++count;
      __threadfence_block();
      atomicExch(&lock, 0);
    }
  }
  __syncthreads();
  *total = count;
}

int main() {
  int *device, host[threads + 1];
  CHECK_HIP(hipMalloc(&device, sizeof host));
  scan<<<1, threads>>>(device);
  count_under_lock<<<1, threads>>>(device + threads);
  CHECK_HIP(hipMemcpy(host, device, sizeof host, hipMemcpyDeviceToHost));
  for (int t = 0; t < threads; ++t) CHECK_EQ(host[t], (t % 32 + 1) * (2 * t - t % 32) / 2);
  CHECK_EQ(host[threads], threads);
}

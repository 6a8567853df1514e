// A sum over a grid: shuffles within a warp, shared memory within a block, then an atomic.
// STDOUT: 1 + 2 + ... + 1000000 = 500000500000
#include <hip/hip_runtime.h>

#include <cstdio>

#include "require.h"

using Sum = unsigned long long;

__device__ Sum warp_sum(Sum value) {
  for (int distance = warpSize / 2; distance > 0; distance /= 2) value += __shfl_down(value, distance);
  return value;
}

__global__ void sum_up_to(int n, Sum* total) {
  __shared__ Sum of_warp[32];
  Sum value = 0;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i <= n; i += gridDim.x * blockDim.x) value += i;

  value = warp_sum(value);
  if (threadIdx.x % warpSize == 0) of_warp[threadIdx.x / warpSize] = value;
  __syncthreads();

  if (threadIdx.x >= warpSize) return;
  value = warp_sum(threadIdx.x < blockDim.x / warpSize ? of_warp[threadIdx.x] : 0);
  if (threadIdx.x == 0) atomicAdd(total, value);
}

int main() {
  const int n = 1000000;
  Sum *device_total, total;
  REQUIRE(hipMalloc(&device_total, sizeof total));
  REQUIRE(hipMemset(device_total, 0, sizeof total));
  sum_up_to<<<64, 256>>>(n, device_total);
  REQUIRE(hipGetLastError());
  REQUIRE(hipMemcpy(&total, device_total, sizeof total, hipMemcpyDeviceToHost));
  REQUIRE(hipFree(device_total));
  std::printf("1 + 2 + ... + %d = %llu\n", n, total);
}

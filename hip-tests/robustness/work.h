// A little work on the device, for tests that are about where and when it is done.
#pragma once

#include "check.h"
#include <hip/hip_runtime.h>

constexpr int kBlock = 64;

static __global__ void add(int* values, int amount) {
  values[blockIdx.x * blockDim.x + threadIdx.x] += amount;
}

// Fills one block of device memory and reads it back, with no kernel.
inline void copy_round_trip(int* device, int value, hipStream_t stream = nullptr) {
  int host[kBlock] = {};
  CHECK_HIP(hipMemsetD32Async(device, value, kBlock, stream));
  CHECK_HIP(hipMemcpyAsync(host, device, sizeof host, hipMemcpyDeviceToHost, stream));
  CHECK_HIP(hipStreamSynchronize(stream));
  CHECK_EQ(host[0] + host[kBlock - 1], 2 * value);
}

// Allocates, copies in, launches, copies out, checks and frees.
inline void round_trip(int value, hipStream_t stream = nullptr) {
  int host[kBlock], *device = nullptr;
  for (int i = 0; i < kBlock; i++) host[i] = i;
  CHECK_HIP(hipMalloc(&device, sizeof host));
  CHECK_HIP(hipMemcpyAsync(device, host, sizeof host, hipMemcpyHostToDevice, stream));
  add<<<1, kBlock, 0, stream>>>(device, value);
  CHECK_HIP(hipGetLastError());
  CHECK_HIP(hipMemcpyAsync(host, device, sizeof host, hipMemcpyDeviceToHost, stream));
  CHECK_HIP(hipStreamSynchronize(stream));
  for (int i = 0; i < kBlock; i++) CHECK_EQ(host[i], i + value);
  CHECK_HIP(hipFree(device));
}

// y = a * x + y: allocate, copy, launch, copy back.
// STDOUT-HAS: y[1000] = 2001
#include <hip/hip_runtime.h>

#include <cstdio>
#include <numeric>
#include <vector>

#include "require.h"

__global__ void saxpy(int n, float a, const float* x, float* y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + y[i];
}

int main() {
  hipDeviceProp_t device;
  REQUIRE(hipGetDeviceProperties(&device, 0));
  std::printf("Running on %s\n", device.name);

  const int n = 1 << 20, block = 256;
  const size_t bytes = n * sizeof(float);
  std::vector<float> x(n), y(n, 1.0f);
  std::iota(x.begin(), x.end(), 0.0f);

  float *device_x, *device_y;
  REQUIRE(hipMalloc(&device_x, bytes));
  REQUIRE(hipMalloc(&device_y, bytes));
  REQUIRE(hipMemcpy(device_x, x.data(), bytes, hipMemcpyHostToDevice));
  REQUIRE(hipMemcpy(device_y, y.data(), bytes, hipMemcpyHostToDevice));

  saxpy<<<(n + block - 1) / block, block>>>(n, 2.0f, device_x, device_y);
  REQUIRE(hipGetLastError());

  REQUIRE(hipMemcpy(y.data(), device_y, bytes, hipMemcpyDeviceToHost));
  REQUIRE(hipFree(device_x));
  REQUIRE(hipFree(device_y));
  std::printf("y[1000] = %g\n", y[1000]);
}

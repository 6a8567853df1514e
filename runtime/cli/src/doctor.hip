// The program that `rosehip doctor` builds and runs.
#include <hip/hip_runtime.h>
#include <stdio.h>

__global__ void answer(int* out) { *out = 42; }

int main() {
  int *device = nullptr, host = 0;
  hipError_t error = hipMalloc(&device, sizeof host);
  if (error == hipSuccess) {
    answer<<<1, 1>>>(device);
    error = hipGetLastError();
  }
  if (error == hipSuccess) error = hipMemcpy(&host, device, sizeof host, hipMemcpyDeviceToHost);
  if (host != 42) fprintf(stderr, "%s\n", error == hipSuccess ? "wrong result" : hipGetErrorString(error));
  return host != 42;
}

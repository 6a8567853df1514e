// A failed call, a copy, and two launches that only an event waits for.
#include <hip/hip_runtime.h>

#include "../../support/check.h"

namespace demo {
template <class T> __global__ void spin(T* word, int rounds) {
  for (int round = 0; round < rounds; ++round) atomicAdd(word, 1);
}
} // namespace demo

int main() {
  CHECK_ERROR(hipSetDevice(-7), hipErrorInvalidDevice);
  int *device, host[1000] = {};
  CHECK_HIP(hipMalloc(&device, sizeof host));
  CHECK_HIP(hipMemcpy(device, host, sizeof host, hipMemcpyHostToDevice));
  for (int launch = 0; launch < 2; ++launch) demo::spin<<<1, dim3(3, 2)>>>(device, 500000);
  if (hipStreamQuery(0) == hipSuccess) puts("idle after the launch");
  hipEvent_t done;
  CHECK_HIP(hipEventCreate(&done));
  CHECK_HIP(hipEventRecord(done));
  CHECK_HIP(hipEventSynchronize(done));
}

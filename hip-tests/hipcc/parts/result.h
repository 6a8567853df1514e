// Runs a kernel of one thread, and returns the number that it leaves.
#pragma once

#include <hip/hip_runtime.h>

#include "../../support/check.h"

template <class... Parameters, class... Arguments>
int result_of(void (*kernel)(int*, Parameters...), Arguments... arguments) {
  int *on_device, result;
  CHECK_HIP(hipMalloc(&on_device, sizeof result));
  kernel<<<1, 1>>>(on_device, arguments...);
  CHECK_HIP(hipGetLastError());
  CHECK_HIP(hipMemcpy(&result, on_device, sizeof result, hipMemcpyDeviceToHost));
  CHECK_HIP(hipFree(on_device));
  return result;
}

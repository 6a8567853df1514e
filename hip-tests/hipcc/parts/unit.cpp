// Compiled several times, with NAME and VALUE set. Each copy has a static kernel and variable of one name.
#include "result.h"

static __device__ int offset;

static __global__ void report(int* out) { *out = VALUE + offset; }

int NAME() {
  const int hundred = 100 * VALUE;
  CHECK_HIP(hipMemcpyToSymbol(HIP_SYMBOL(offset), &hundred, sizeof hundred));
  return result_of(report);
}

// A failed assertion or an abort becomes an error on the host; the assertion says where it is.
// RUN: assert
// STDERR-HAS: assert.hip:13
// STDERR-HAS: threadIdx.x != failing
// RUN: abort
// STDERR-HAS: abort
#include "support.h"

// The other threads go on past the barrier.
__global__ void guarded(u32 failing, bool by_abort) {
  if (by_abort && threadIdx.x == failing) abort();

  assert(threadIdx.x != failing);
  __syncthreads();
}

int main(int, char** arguments) {
  const bool by_abort = strcmp(arguments[1], "abort") == 0;
  guarded<<<1, 64>>>(64, by_abort);
  CHECK_HIP(hipDeviceSynchronize());
  guarded<<<1, 64>>>(5, by_abort);
  CHECK_ERROR(hipDeviceSynchronize(), by_abort ? hipErrorLaunchFailure : hipErrorAssert);
}

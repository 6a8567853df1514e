// A program with only AMD's machine code starts and allocates. Its launch fails, and says how to rebuild it.
// NEEDS: amd-runtime
// COMPILER: clang++-22
// FLAGS: --offload-arch=gfx90a -nogpulib -nogpuinc -no-hip-rt
// FLAGS: ${TEST_AMD}/lib/libamdhip64.so -L${TEST_AMD}/lib -Wl,-rpath,${TEST_AMD}/lib
// DEVICES: once
// STDERR-HAS: gfx90a
// STDERR-HAS: hipcc
#include <hip/hip_runtime_api.h>

#include "check.h"

__device__ int variable;

__global__ void set(int* word) { *word = variable; }

int main() {
  int* word;
  CHECK_HIP(hipMalloc(&word, sizeof *word));
  set<<<1, 1>>>(word);
  CHECK_ERROR(hipGetLastError(), hipErrorNoBinaryForGpu);
  CHECK_ERROR(hipMemcpyFromSymbol(word, variable, sizeof *word, 0, hipMemcpyDefault), hipErrorNoBinaryForGpu);
  CHECK_HIP(hipDeviceSynchronize());

  // A program that does not ask hears of it before it takes the result.
  int result;
  set<<<1, 1>>>(word);
  CHECK_ERROR(hipMemcpy(&result, word, sizeof result, hipMemcpyDefault), hipErrorNoBinaryForGpu);
  set<<<1, 1>>>(word);
  CHECK_ERROR(hipStreamSynchronize(nullptr), hipErrorNoBinaryForGpu);
  CHECK_HIP(hipStreamSynchronize(nullptr));
  CHECK_HIP(hipFree(word));
}

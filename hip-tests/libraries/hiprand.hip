// hipRAND's names, and that a kernel's generator goes with the library's. rand.cu tries the numbers
// themselves.
// DEVICES: once
// NEEDS: libraries
// FLAGS: -lhiprand
#include <hiprand/hiprand_kernel.h>

#include "check.h"

// The library's subsequences take turns, so its nth number is the first of the nth.
__global__ void subtract(float* numbers) {
  hiprandState state;
  hiprand_init(5, threadIdx.x, 0, &state);
  numbers[threadIdx.x] -= hiprand_uniform(&state) - 1;
}

int main() {
  hiprandGenerator_t generator;
  hipStream_t stream;
  hipGraph_t graph;
  hipGraphExec_t exec;
  float* numbers;
  CHECK_ERROR(hiprandCreateGenerator(&generator, HIPRAND_RNG_PSEUDO_MTGP32), HIPRAND_STATUS_NOT_IMPLEMENTED);
  CHECK_HIP(hipMallocManaged(&numbers, 64 * sizeof *numbers));
  CHECK_HIP(hipStreamCreate(&stream));
  CHECK_HIP(hiprandCreateGenerator(&generator, HIPRAND_RNG_PSEUDO_DEFAULT));
  CHECK_HIP(hiprandSetStream(generator, stream));
  CHECK_HIP(hiprandSetPseudoRandomGeneratorSeed(generator, 5));
  CHECK_HIP(hiprandGenerateSeeds(generator));

  CHECK_HIP(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  CHECK_HIP(hiprandGenerateUniform(generator, numbers, 64));
  subtract<<<1, 64, 0, stream>>>(numbers);
  CHECK_HIP(hipStreamEndCapture(stream, &graph));
  CHECK_HIP(hipGraphInstantiate(&exec, graph));
  // The second launch gives the next numbers.
  for (bool is_first : {true, false}) {
    CHECK_HIP(hipGraphLaunch(exec, stream));
    CHECK_HIP(hipStreamSynchronize(stream));
    for (int i = 0; i < 64; i++) CHECK_EQ(fabs(numbers[i] - 1) < 1e-6, is_first);
  }
  CHECK_HIP(hiprandDestroyGenerator(generator));
}

// A chain of kernels that is launched again and again, which a driver may record, keeps its order and
// arguments.
#include "check.h"
#include <hip/hip_runtime.h>
#include <vector>

constexpr unsigned width = 64, nodes = 12;

__host__ __device__ unsigned mix(unsigned value, unsigned salt) { return value * 31 + salt; }

// Each block reverses its words through shared memory, so that no two steps commute.
__global__ void step(unsigned* words, unsigned salt) {
  extern __shared__ unsigned mixed[];
  words += blockIdx.y * blockDim.x;
  mixed[threadIdx.x] = mix(words[threadIdx.x], salt + threadIdx.x);
  __syncthreads();
  words[threadIdx.x] = mixed[blockDim.x - 1 - threadIdx.x];
}

struct Step {
  unsigned threads, blocks, salt;

  void apply(std::vector<unsigned>& words) const {
    const auto before = words;
    for (unsigned i = 0; i < threads * blocks; i++) {
      const unsigned thread = i % threads;
      words[i - thread + threads - 1 - thread] = mix(before[i], salt + thread);
    }
  }

  hipKernelNodeParams parameters(void** arguments) const {
    hipKernelNodeParams it = {};
    it.func = reinterpret_cast<void*>(step), it.kernelParams = arguments;
    it.gridDim = dim3(1, blocks), it.blockDim = dim3(threads), it.sharedMemBytes = threads * sizeof(unsigned);
    return it;
  }
};

int main() {
  // The last steps are large enough to be timed for variants.
  std::vector<unsigned> expected(16 * width), found(expected.size());
  const size_t size = expected.size() * sizeof(unsigned);
  unsigned* words;
  CHECK_HIP(hipMalloc(&words, size));
  CHECK_HIP(hipMemset(words, 0, size));

  hipGraph_t graph;
  hipGraphNode_t chain[nodes];
  Step steps[nodes];
  CHECK_HIP(hipGraphCreate(&graph, 0));
  for (unsigned i = 0; i < nodes; i++) {
    steps[i] = i < 8 ? Step{width >> i % 3, 1 + i % 4, i} : Step{width, 16, i};
    void* arguments[] = {&words, &steps[i].salt};
    const auto parameters = steps[i].parameters(arguments);
    CHECK_HIP(hipGraphAddKernelNode(chain + i, graph, i ? chain + i - 1 : nullptr, i > 0, &parameters));
  }
  hipGraphExec_t executable;
  hipStream_t streams[2];
  CHECK_HIP(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
  for (auto& stream : streams) CHECK_HIP(hipStreamCreate(&stream));

  for (unsigned round = 1; round <= 120; round++) {
    const hipStream_t stream = streams[round / 40 % 2];
    CHECK_HIP(hipGraphLaunch(executable, stream));
    for (const Step& it : steps) it.apply(expected);
    if (round % 5 == 0) {
      const Step plain = {width, 2, round};
      step<<<dim3(1, plain.blocks), width, width * sizeof(unsigned), stream>>>(words, plain.salt);
      plain.apply(expected);
    }
    if (round % 25 == 0) {
      Step& changed = steps[round / 25] = {16, 3, round};
      void* arguments[] = {&words, &changed.salt};
      const auto parameters = changed.parameters(arguments);
      CHECK_HIP(hipGraphExecKernelNodeSetParams(executable, chain[round / 25], &parameters));
    }
    if (round % 90 == 0) CHECK_HIP(hipLaunchHostFunc(stream, [](void*) {}, nullptr));
    // The last launches are still queued when it goes.
    if (round == 120) CHECK_HIP(hipGraphExecDestroy(executable));
    if (round % 12 == 0) {
      CHECK_HIP(hipMemcpy(found.data(), words, size, hipMemcpyDeviceToHost));
      CHECK(found == expected);
    }
  }
}

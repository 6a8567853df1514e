// Random kernels, with branches, loops, early returns, barriers, shuffles and arrays, agree with a model.
// PoCL miscompiles the first four unless their barriers are put in order for it.
// BUILD: c++ -std=c++17 ${SRC}/parts/random_kernels.cpp -o generate
// BUILD: ./generate generated.h 101 159 263 367 113-120
// FLAGS: -I. -w
// OPT: -O0 -O3
// TIMEOUT: 180
// RUN: [cpu,opencl,system]
// RUN: [level-zero,level-zero-old] 11
#include "parts/outputs.h"

struct Case {
  const char* name;
  void (*kernel)(unsigned*);
  unsigned blocks;
  dim3 shape;
  std::vector<unsigned> expected;
};

std::vector<Case> cases;

bool add(const Case& added) {
  cases.push_back(added);
  return true;
}

#define BEGIN_KERNEL                                                                                         \
  __shared__ unsigned shared[128];                                                                           \
  const unsigned t = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);                    \
  unsigned v0 = t, v1 = t * t + 1, v2 = 2654435761u * t, v3 = 7, own[8] = {1, 2, 3, 4, 5, 6, 7, t};          \
  const auto finish = [&] {                                                                                  \
    out[blockIdx.x * blockDim.x * blockDim.y * blockDim.z + t] = v0 + 3 * v1 + 5 * v2 + 7 * v3 + own[t % 8]; \
  };                                                                                                         \
  shared[t] = t;                                                                                             \
  __syncthreads();

#include "generated.h"

// An argument says how many kernels to run. The last makes Intel's CPU driver divide in idle lanes, which is
// harmless on a GPU, but not where that driver stands in for one.
int main(int argc, char** argv) {
  if (argc > 1) cases.resize(atoi(argv[1]));
  CHECK(!cases.empty());
  for (const Case& each : cases) {
    Outputs<unsigned> out(each.expected.size());
    each.kernel<<<each.blocks, each.shape>>>(out.data);
    out.expect(each.name, [&](size_t i) { return each.expected[i]; });
  }
}

// A graph with branches, copies, fills, a child and a host node keeps its edges in every launch, also once a
// driver has recorded it, and after its nodes are changed or turned off.
#include "support.h"
#include <cassert>

constexpr int kWords = 256, kBranches = 3;

// Its assertion gives the kernel a log, which differs from launch to launch.
__global__ void scale_and_add(unsigned* words, unsigned addend) {
  assert(addend < 1000);
  words[threadIdx.x] = words[threadIdx.x] * 3 + addend;
}

__global__ void gather(unsigned* total, const unsigned* parts) {
  for (int branch = 0; branch < kBranches; branch++)
    total[threadIdx.x] += parts[branch * kWords + threadIdx.x];
}

static hipKernelNodeParams launch_of(void* kernel, void** arguments) {
  hipKernelNodeParams it = {};
  it.func = kernel, it.kernelParams = arguments, it.gridDim = dim3(1), it.blockDim = dim3(kWords);
  return it;
}

static hipGraphNode_t add_step(hipGraph_t graph, std::vector<hipGraphNode_t> after, unsigned* words,
                               unsigned addend) {
  void* arguments[] = {&words, &addend};
  const auto parameters = launch_of((void*)scale_and_add, arguments);
  hipGraphNode_t node;
  CHECK_HIP(hipGraphAddKernelNode(&node, graph, after.data(), after.size(), &parameters));
  return node;
}

int main() {
  unsigned *seed = new_zeroed<unsigned>(kWords), *total = new_zeroed<unsigned>(kWords);
  unsigned* parts = new_zeroed<unsigned>(kBranches * kWords);
  hipGraph_t graph, child;
  CHECK_HIP(hipGraphCreate(&graph, 0));
  CHECK_HIP(hipGraphCreate(&child, 0));

  hipMemsetParams fill = {};
  fill.dst = seed, fill.value = 5, fill.elementSize = 4, fill.width = kWords, fill.height = 1;
  hipGraphNode_t start, copies[kBranches], nested, join, sum, count;
  CHECK_HIP(hipGraphAddMemsetNode(&start, graph, nullptr, 0, &fill));
  for (int branch = 0; branch < kBranches; branch++)
    CHECK_HIP(hipGraphAddMemcpyNode1D(copies + branch, graph, &start, 1, parts + branch * kWords, seed,
                                      kWords * sizeof(unsigned), hipMemcpyDeviceToDevice));
  const hipGraphNode_t optional = add_step(graph, {copies[0]}, parts, 1);
  const hipGraphNode_t changing = add_step(graph, {copies[1]}, parts + kWords, 2);
  add_step(child, {add_step(child, {}, parts + 2 * kWords, 3)}, parts + 2 * kWords, 4);
  CHECK_HIP(hipGraphAddChildGraphNode(&nested, graph, copies + 2, 1, child));
  const hipGraphNode_t ends[] = {add_step(graph, {optional}, parts, 7), changing, nested};
  CHECK_HIP(hipGraphAddEmptyNode(&join, graph, ends, kBranches));
  void* arguments[] = {&total, &parts};
  const auto parameters = launch_of((void*)gather, arguments);
  CHECK_HIP(hipGraphAddKernelNode(&sum, graph, &join, 1, &parameters));
  int launches = 0;
  hipHostNodeParams host = {[](void* launches) { ++*(int*)launches; }, &launches};
  CHECK_HIP(hipGraphAddHostNode(&count, graph, &sum, 1, &host));
  add_step(graph, {count}, total, 9);

  hipGraphExec_t executable;
  CHECK_HIP(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
  const hipStream_t streams[] = {new_stream(), new_stream()};
  unsigned expected = 0, addend = 2;
  bool is_enabled = true;
  for (int round = 1; round <= 60; round++) {
    if (round % 10 == 0) {
      unsigned* words = parts + kWords;
      void* arguments[] = {&words, &(addend = round)};
      const auto parameters = launch_of((void*)scale_and_add, arguments);
      CHECK_HIP(hipGraphExecKernelNodeSetParams(executable, changing, &parameters));
    }
    if (round % 25 == 0) CHECK_HIP(hipGraphNodeSetEnabled(executable, optional, is_enabled = !is_enabled));
    if (round == 35) {
      fill.value = 6;
      CHECK_HIP(hipGraphExecMemsetNodeSetParams(executable, start, &fill));
    }
    CHECK_HIP(hipGraphLaunch(executable, streams[round / 17 % 2]));
    const unsigned first = fill.value * 3;
    expected += (is_enabled ? (first + 1) * 3 : first) + 7 + first + addend + (first + 3) * 3 + 4;
    expected = expected * 3 + 9;
    if (round % 4 == 0) {
      CHECK(fetch_all(total, kWords) == std::vector<unsigned>(kWords, expected));
      CHECK_EQ(launches, round);
    }
  }
}

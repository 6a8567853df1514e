// Steady work costs the fewest driver calls that will do, and creates nothing.
// DEVICES: level-zero level-zero-old
// ENV: XDG_CACHE_HOME=${TMPDIR} ROSEHIP_VARIANTS=0
// RUN:
// RUN: [level-zero] TEST_LEVEL_ZERO_AGE=old

#include "../robustness/process.h"
#include "../robustness/test_driver.h"
#include "../robustness/work.h"
#include <cstring>

constexpr int kRounds = 1000;
static const bool is_old = !strcmp(getenv("TEST_LEVEL_ZERO_AGE"), "old");

// How many calls to the functions whose names start with `prefix` are made by `work`.
template <class Work> uint64_t count(const char* prefix, Work work) {
  auto calls = [=] { return test_driver::call<uint64_t>("test_driver_calls_to", prefix); };
  uint64_t before = calls();
  work();
  return calls() - before;
}

static void check_launches(int* values, hipStream_t stream) {
  auto same = [&] {
    for (int round = 0; round < kRounds; round++) add<<<1, kBlock, 0, stream>>>(values, 1);
  };
  auto changing = [&] {
    for (int round = 0; round < kRounds; round++) add<<<1, kBlock, 0, stream>>>(values, round % 2 * 2);
  };
  // A list that does not keep order takes a barrier before each launch.
  const uint64_t each = is_old ? 2 : 1;
  add<<<1, kBlock, 0, stream>>>(values, 1);
  CHECK_EQ(count("ze", same), each * kRounds);
  CHECK_EQ(count("ze", changing), (each + 1) * kRounds);
  CHECK_HIP(hipStreamSynchronize(stream));
}

static void check_recycling(int* values, hipStream_t stream) {
  hipStream_t other;
  hipEvent_t event;
  CHECK_HIP(hipStreamCreate(&other));
  CHECK_HIP(hipEventCreate(&event));
  auto rounds = [&] {
    for (int round = 0; round < kRounds; round++) {
      add<<<1, kBlock, 0, stream>>>(values, 0);
      CHECK_HIP(hipEventRecord(event, stream));
      CHECK_HIP(hipStreamWaitEvent(other, event));
      CHECK_HIP(hipLaunchHostFunc(other, [](void*) {}, nullptr));
      CHECK_HIP(hipDeviceSynchronize());
    }
  };
  CHECK(count("zeEventCreate", rounds) < 16);
  CHECK_EQ(count("zeCommandListCreate", rounds), 0);
}

static void check_graphs(int* values, hipStream_t stream) {
  constexpr int kNodes = 20;
  hipGraph_t graph;
  hipGraphExec_t executable;
  CHECK_HIP(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  for (int node = 0; node < kNodes; node++) add<<<1, kBlock, 0, stream>>>(values, node % 2);
  CHECK_HIP(hipStreamEndCapture(stream, &graph));
  CHECK_HIP(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
  auto replay = [&] {
    for (int round = 0; round < 10; round++) {
      CHECK_HIP(hipGraphLaunch(executable, stream));
      CHECK_HIP(hipStreamSynchronize(stream));
    }
  };
  replay();
  CHECK_EQ(count("zeCommandListAppendLaunchKernel", replay), is_old ? 10 * kNodes : 0);
}

static void check_cache(uint64_t binaries) {
  CHECK_HIP(hipInit(0));
  CHECK_EQ(count("zeModuleGetNativeBinary", [] { round_trip(1); }) / 2, binaries);
}

int main() {
  IN_CHILD(check_cache(1));
  IN_CHILD(check_cache(0));

  int *values = nullptr, first = 0;
  hipStream_t stream;
  CHECK_HIP(hipStreamCreate(&stream));
  CHECK_HIP(hipMalloc(&values, kBlock * sizeof(int)));
  copy_round_trip(values, 0, stream);
  check_launches(values, stream);
  check_recycling(values, stream);
  check_graphs(values, stream);
  CHECK_HIP(hipMemcpy(&first, values, sizeof first, hipMemcpyDeviceToHost));
  CHECK_EQ(first, 1 + 2 * kRounds + 200);
}

// A child forked before the first use can use HIP. One forked after it gets an error at once.
// FLAGS: -pthread
// STDERR-HAS: fork

#include "process.h"
#include "work.h"
#include <atomic>
#include <thread>

static void expect_errors(int* inherited) {
  alarm(20);
  void* memory = nullptr;
  CHECK_ERROR(hipMalloc(&memory, 16), hipErrorNotInitialized);
  CHECK_ERROR(hipDeviceSynchronize(), hipErrorNotInitialized);
  add<<<1, kBlock>>>(inherited, 1);
  CHECK_ERROR(hipGetLastError(), hipErrorNotInitialized);
  CHECK_ERROR(hipFree(inherited), hipErrorNotInitialized);
}

int main() {
  int version = 0;
  CHECK_HIP(hipRuntimeGetVersion(&version));
  IN_CHILD(round_trip(1));

  hipDeviceProp_t properties;
  CHECK_HIP(hipGetDeviceProperties(&properties, 0));
  IN_CHILD(expect_errors(nullptr));

  // Another thread holds one lock or another at each fork, and this one has a per-thread stream to clean up.
  int* device = nullptr;
  CHECK_HIP(hipMalloc(&device, kBlock * sizeof(int)));
  round_trip(2, hipStreamPerThread);
  std::atomic<bool> stop = false;
  std::thread worker([&] {
    while (!stop) round_trip(3);
  });
  for (int round = 0; round < 20; round++) IN_CHILD(expect_errors(device));
  stop = true;
  worker.join();
  copy_round_trip(device, 4);
}

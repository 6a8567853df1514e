// Threads copy and launch on pinned and managed memory, on one stream and on many. On coarse-grain SVM each
// allocation must pass between the host and the device by the rules, which the strict driver enforces.
// FLAGS: -pthread
// RUN:
// RUN: [opencl] OCL_ICD_VENDORS=${TEST_FIXTURES}/librosehip_test_driver.so ROSEHIP_MEMORY=coarse-svm TEST_DRIVER_SCAN=1 coarse
// RUN: [intel] OCL_ICD_VENDORS=${TEST_FIXTURES}/librosehip_test_driver.so ROSEHIP_MEMORY=usm TEST_DRIVER_SCAN=1

#include "test_driver.h"
#include "work.h"
#include <algorithm>
#include <thread>
#include <vector>

constexpr int kThreads = 4, kRounds = 10, kCount = (8 << 20) / kThreads;

__global__ void add_through(int** where, int amount) { (*where)[threadIdx.x] += amount; }

static void pipeline(hipStream_t stream, int* pinned, int seed) {
  int *device = nullptr, **table = nullptr, *managed = nullptr;
  CHECK_HIP(hipMalloc(&device, kCount * sizeof(int)));
  CHECK_HIP(hipMallocManaged(&managed, kBlock * sizeof(int)));
  CHECK_HIP(hipMallocManaged(&table, sizeof *table));
  std::fill_n(pinned, kCount, seed);
  std::fill_n(managed, kBlock, 0);
  *table = managed;
  for (int round = 1; round <= kRounds; round++) {
    CHECK_HIP(hipMemcpyAsync(device, pinned, kCount * sizeof(int), hipMemcpyHostToDevice, stream));
    add<<<kCount / kBlock, kBlock, 0, stream>>>(device, 1);
    CHECK_HIP(hipMemcpyAsync(pinned, device, kCount * sizeof(int), hipMemcpyDeviceToHost, stream));
    add<<<1, kBlock, 0, stream>>>(managed, 1);
    add_through<<<1, kBlock, 0, stream>>>(table, 2);
    CHECK_HIP(hipStreamSynchronize(stream));
    CHECK_EQ(std::count(pinned, pinned + kCount, seed + round), kCount);
    CHECK_EQ(managed[kBlock - 1], 3 * round);
  }
  for (void* memory : {(void*)device, (void*)managed, (void*)table}) CHECK_HIP(hipFree(memory));
}

static void check_hand_over() {
  int concurrent = 1, **table = nullptr;
  CHECK_HIP(hipDeviceGetAttribute(&concurrent, hipDeviceAttributeConcurrentManagedAccess, 0));
  CHECK_EQ(concurrent, 0);
  std::vector<int*> blocks(100);
  for (int*& block : blocks) CHECK_HIP(hipHostMalloc(&block, kBlock * sizeof(int)));
  auto with_host = [&] { return std::count_if(blocks.begin(), blocks.end(), test_driver::host_may_touch); };
  CHECK_EQ(with_host(), 100);

  // Launches take only what they point into, and only once.
  uint64_t before = test_driver::transitions();
  for (int i = 0; i < 50; i++) add<<<1, kBlock>>>(blocks[7], 1);
  CHECK(with_host() == 99 && !test_driver::host_may_touch(blocks[7]));
  CHECK_HIP(hipDeviceSynchronize());
  CHECK_EQ(with_host(), 100);
  CHECK_EQ(test_driver::transitions() - before, 2);

  // A kernel that loads pointers takes all, and an event gives them back.
  hipEvent_t event;
  CHECK_HIP(hipEventCreate(&event));
  CHECK_HIP(hipMallocManaged(&table, sizeof *table));
  *table = blocks[9];
  add_through<<<1, kBlock>>>(table, 1);
  CHECK_EQ(with_host(), 0);
  CHECK_HIP(hipEventRecord(event));
  CHECK_HIP(hipEventSynchronize(event));
  CHECK_EQ(with_host(), 100);
  for (int* block : blocks) CHECK_HIP(hipHostFree(block));
}

int main(int count, char**) {
  if (count > 1) check_hand_over();
  int* pinned = nullptr;
  hipStream_t shared;
  CHECK_HIP(hipHostMalloc(&pinned, kThreads * kCount * sizeof(int)));
  CHECK_HIP(hipStreamCreate(&shared));
  for (hipStream_t stream : {shared, hipStreamPerThread}) {
    std::vector<std::thread> threads;
    for (int i = 0; i < kThreads; i++) threads.emplace_back(pipeline, stream, pinned + i * kCount, 100 * i);
    for (std::thread& thread : threads) thread.join();
  }
  CHECK_HIP(hipHostFree(pinned));
}

// What NVIDIA's own driver adds. On a real card, run it with ROSEHIP_NVIDIA_DRIVER set to the driver's path.
// DEVICES: nvidia
// RUN:
// RUN: fault
// RUN: CUDA_VISIBLE_DEVICES=1 fault
// RUN: TEST_NVIDIA_DEVICES=2 peers
#include "check.h"
#include <dlfcn.h>
#include <hip/hip_runtime.h>
#include <numeric>
#include <string>
#include <vector>

__global__ void add(int* words, int amount) { words[blockIdx.x * blockDim.x + threadIdx.x] += amount; }

constexpr int kFixedWords = 16 << 10;

// Passes a word through the ends of more shared memory than PTX can declare, and of all that is left.
__global__ void through_shared(int* words, int dynamic_words) {
  __shared__ int fixed[kFixedWords];
  extern __shared__ int dynamic[];
  const int thread = threadIdx.x, other = blockDim.x - 1 - thread;
  fixed[kFixedWords - 1 - thread] = words[thread];
  dynamic[thread] = 100;
  dynamic[dynamic_words - 1 - thread] = 1000;
  __syncthreads();
  words[thread] = fixed[kFixedWords - 1 - other] + dynamic[other] + dynamic[dynamic_words - 1 - other];
}

static int fetch(const int* word) {
  int value;
  CHECK_HIP(hipMemcpy(&value, word, sizeof value, hipMemcpyDefault));
  return value;
}

static int* numbers(int count) {
  std::vector<int> values(count);
  std::iota(values.begin(), values.end(), 0);
  int* words;
  CHECK_HIP(hipMalloc(&words, count * sizeof(int)));
  CHECK_HIP(hipMemcpy(words, values.data(), count * sizeof(int), hipMemcpyDefault));
  return words;
}

static void shared_memory_and_occupancy() {
  hipDeviceProp_t device;
  CHECK_HIP(hipGetDeviceProperties(&device, 0));
  CHECK(device.memoryBusWidth > 0 && device.sharedMemPerMultiprocessor > device.sharedMemPerBlock);
  const size_t left = device.sharedMemPerBlock - kFixedWords * sizeof(int);
  int* words = numbers(32);
  through_shared<<<1, 32, left>>>(words, left / sizeof(int));
  CHECK_EQ(fetch(words), 1131);
  through_shared<<<1, 32, left + 4>>>(words, 32);
  CHECK_ERROR(hipGetLastError(), hipErrorInvalidValue);

  int blocks;
  CHECK_HIP(hipOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, through_shared, 32, left));
  CHECK_EQ(blocks, 1);
  CHECK_HIP(hipOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, add, 32, 0));
  CHECK_EQ(blocks, device.maxBlocksPerMultiProcessor);
  hipFuncAttributes attributes;
  CHECK_HIP(hipFuncGetAttributes(&attributes, (const void*)add));
  CHECK(attributes.numRegs > 0 && attributes.numRegs < 64);
}

static void host_memory() {
  constexpr int kWords = 32 << 10;
  alignas(4096) static int own[2 * kWords];
  own[0] = 0;
  CHECK_HIP(hipHostRegister(own, kWords * sizeof(int), hipHostRegisterDefault));
  add<<<kWords / 64, 64>>>(own, 3);
  // This copy runs out of the registered half.
  CHECK_HIP(hipMemcpy(own + 1, numbers(kWords), kWords * sizeof(int), hipMemcpyDefault));
  CHECK(own[0] == 3 && own[2] == 1 && own[kWords] == kWords - 1 && own[kWords + 1] == 0);
  CHECK_HIP(hipHostUnregister(own));

  int* managed;
  const size_t size = kWords * sizeof(int);
  CHECK_HIP(hipMallocManaged(&managed, size));
  CHECK_HIP(hipMemAdvise(managed, size, hipMemAdviseSetPreferredLocation, 0));
  CHECK_HIP(hipMemset(managed, 0, size));
  CHECK_HIP(hipMemPrefetchAsync(managed, size, 0));
  add<<<kWords / 64, 64>>>(managed, 5);
  CHECK_HIP(hipMemPrefetchAsync(managed, size, hipCpuDeviceId));
  CHECK_HIP(hipDeviceSynchronize());
  CHECK_EQ(managed[kWords - 1], 5);
}

// As one of NVIDIA's libraries would, in the context that the runtime has left on this thread.
static void another_library() {
  void* driver = dlopen(getenv("ROSEHIP_NVIDIA_DRIVER"), RTLD_NOW | RTLD_NOLOAD);
  CHECK(driver);
  const auto allocate = (int (*)(int**, size_t))dlsym(driver, "cuMemAlloc_v2");
  const auto release = (int (*)(int*))dlsym(driver, "cuMemFree_v2");
  int* theirs;
  CHECK_EQ(allocate(&theirs, 256), 0);
  CHECK_HIP(hipMemsetD32(theirs, 7, 64));
  add<<<1, 64>>>(theirs, 1);
  CHECK_EQ(fetch(theirs + 63), 8);
  CHECK_ERROR(hipMemset(theirs, 0, 64 << 20), hipErrorInvalidValue);
  CHECK_ERROR(hipFree(theirs), hipErrorInvalidValue);
  CHECK_EQ(release(theirs), 0);
}

static void fault() {
  int* words = numbers(1);
  add<<<1, 1>>>((int*)16, 1);
  CHECK_ERROR(hipDeviceSynchronize(), hipErrorIllegalAddress);
  CHECK_ERROR(hipMemset(words, 0, sizeof(int)), hipErrorIllegalAddress);
}

static void peers() {
  int *first = numbers(64), can_access;
  CHECK_HIP(hipSetDevice(1));
  int* second = numbers(64);
  CHECK_HIP(hipMemcpyPeer(second, 1, first + 32, 0, 32 * sizeof(int)));
  CHECK_EQ(fetch(second), 32);
  CHECK_HIP(hipMemset(first, 0, sizeof(int) * 8));
  CHECK_HIP(hipDeviceCanAccessPeer(&can_access, 1, 0));
  CHECK(can_access);
  for (int round = 0; round < 2; round++) {
    CHECK_HIP(hipDeviceEnablePeerAccess(0, 0));
    add<<<1, 64>>>(first, 10);
    CHECK_HIP(hipDeviceSynchronize());
    CHECK_HIP(hipDeviceDisablePeerAccess(0));
  }
  CHECK(fetch(first + 7) == 20 && fetch(first + 8) == 28);
}

int main(int count, char** arguments) {
  const std::string part = count > 1 ? arguments[1] : "";
  if (part == "fault") return fault(), 0;
  if (part == "peers") return peers(), 0;
  for (int round = 0; round < 2; round++) {
    shared_memory_and_occupancy();
    host_memory();
    another_library();
    CHECK_HIP(hipDeviceReset());
  }
}

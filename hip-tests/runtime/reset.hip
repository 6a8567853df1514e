// A failed assertion ends a device's work until a reset, which `__managed__` variables survive.
// STDERR-HAS: sound
// RUN:
// RUN: [intel] OCL_ICD_VENDORS=${TEST_FIXTURES}/librosehip_test_driver.so ROSEHIP_MEMORY=buffers
// RUN: [intel] OCL_ICD_VENDORS=${TEST_FIXTURES}/librosehip_test_driver.so ROSEHIP_MEMORY=coarse-svm
#include "support.h"
#include <cassert>

__managed__ int managed = 1;
__device__ int plain = 1;

__global__ void step(bool sound) {
  assert(sound);
  managed *= 2;
  plain *= 2;
}

static int plain_value() {
  int value;
  CHECK_HIP(hipMemcpyFromSymbol(&value, plain, 4));
  return value;
}

// The wait reports the fault, though it is for part of the stream or for another one.
static void faults_reach_waiters() {
  hipStream_t stream = new_stream(), follower = new_stream();
  hipEvent_t event = new_event();
  for (bool through_follower : {false, true}) {
    {
      Gate gate(stream);
      step<<<1, 1, 0, stream>>>(false);
      CHECK_HIP(hipEventRecord(event, stream));
      CHECK_HIP(hipStreamWaitEvent(follower, event));
      step<<<1, 1, 0, stream>>>(false);
    }
    CHECK_ERROR(through_follower ? hipStreamSynchronize(follower) : hipEventSynchronize(event),
                hipErrorAssert);
    CHECK_HIP(hipDeviceReset());
    stream = new_stream(), follower = new_stream(), event = new_event();
  }
}

static void reset_completes_host_functions() {
  int calls = 0;
  auto count = [](void* calls) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    ++*(int*)calls;
  };
  for (int i = 0; i < 2; i++) CHECK_HIP(hipLaunchHostFunc(0, count, &calls));
  CHECK_HIP(hipDeviceReset());
  CHECK_EQ(calls, 2);
}

int main() {
  managed += 2;
  step<<<1, 1>>>(true);
  CHECK_HIP(hipDeviceSynchronize());
  CHECK(managed == 6 && plain_value() == 2);
  int seven = 7, *memory = new_zeroed<int>(), *more;
  CHECK_HIP(hipMemcpyToSymbol(managed, &seven, 4));

  hipStream_t stream = new_stream();
  hipEvent_t event = new_event();
  static hipError_t told;
  step<<<1, 1, 0, stream>>>(false);
  // The fault may be known by now, or not yet.
  bool queued =
      hipStreamAddCallback(
          stream, [](hipStream_t, hipError_t status, void*) { told = status; }, nullptr, 0) == hipSuccess;
  CHECK_ERROR(hipStreamSynchronize(stream), hipErrorAssert);
  CHECK_ERROR(hipMalloc(&more, 4), hipErrorAssert);
  CHECK_ERROR(hipMemset(memory, 0, 4), hipErrorAssert);
  CHECK_ERROR(hipDeviceSynchronize(), hipErrorAssert);

  unsigned flags;
  CHECK_HIP(hipSetDeviceFlags(hipDeviceScheduleYield));
  CHECK_HIP(hipDeviceReset());
  CHECK_HIP(hipGetDeviceFlags(&flags));
  CHECK_EQ(flags, hipDeviceScheduleAuto);
  CHECK(!queued || told == hipErrorAssert);
  CHECK_ERROR(hipStreamQuery(stream), hipErrorContextIsDestroyed);
  CHECK_ERROR(hipEventQuery(event), hipErrorInvalidHandle);
  CHECK_ERROR(hipFree(memory), hipErrorInvalidValue);
  step<<<1, 1>>>(true);
  CHECK_HIP(hipDeviceSynchronize());
  CHECK(managed == 14 && plain_value() == 2);
  faults_reach_waiters();
  reset_completes_host_functions();
}

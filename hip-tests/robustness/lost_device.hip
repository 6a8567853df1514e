// A device that fails wakes every waiter with an error, once the callbacks that it waited for have returned,
// on whichever stream.
// FLAGS: -pthread
// DEVICES: opencl level-zero level-zero-old
// ENV: OCL_ICD_VENDORS=${TEST_FIXTURES}/librosehip_test_driver.so
// RUN:
// RUN: late

#include "test_driver.h"
#include "work.h"
#include <atomic>
#include <future>
#include <unistd.h>
#include <vector>

int main(int argc, char**) {
  hipStream_t failing, dependent, polling, follower, last;
  hipEvent_t event, after_callback, followed;
  int *device = nullptr, host = 0;
  for (hipStream_t* stream : {&failing, &dependent, &polling, &follower, &last})
    CHECK_HIP(hipStreamCreate(stream));
  for (hipEvent_t* each : {&event, &after_callback, &followed}) CHECK_HIP(hipEventCreate(each));
  CHECK_HIP(hipMalloc(&device, 2 * kBlock * sizeof(int)));
  copy_round_trip(device + kBlock, 0);
  round_trip(1);

  test_driver::stall();
  static std::atomic<hipError_t> told = hipSuccess;
  add<<<1, kBlock, 0, failing>>>(device, 1);
  CHECK_HIP(hipEventRecord(event, failing));
  CHECK_HIP(hipStreamWaitEvent(dependent, event));
  auto slow_callback = [](hipStream_t, hipError_t status, void*) {
    usleep(100000);
    told = status;
  };
  auto once_told = [](hipError_t status) {
    CHECK_ERROR(told.load(), hipErrorLaunchFailure);
    return status;
  };
  CHECK_HIP(hipStreamAddCallback(dependent, slow_callback, nullptr, 0));
  CHECK_HIP(hipEventRecord(after_callback, dependent));
  add<<<1, kBlock, 0, dependent>>>(device, 1);
  CHECK_HIP(hipStreamWaitEvent(follower, after_callback));
  CHECK_HIP(hipEventRecord(followed, follower));
  CHECK_HIP(hipStreamWaitEvent(last, followed));
  auto later_callback = [](hipStream_t, hipError_t, void*) {
    CHECK_ERROR(told.load(), hipErrorLaunchFailure);
  };
  CHECK_HIP(hipStreamAddCallback(last, later_callback, nullptr, 0));
  // Nothing will ever write this value.
  CHECK_HIP(hipStreamWaitValue32(polling, device + kBlock, 1, hipStreamWaitValueEq));

  std::vector<std::future<hipError_t>> waiters;
  auto start = [&](auto wait) { waiters.push_back(std::async(std::launch::async, wait)); };
  auto start_waiters = [&] {
    start([&] { return hipStreamSynchronize(failing); });
    start([&] { return once_told(hipStreamSynchronize(dependent)); });
    start([&] { return hipStreamSynchronize(polling); });
    start([&] { return hipEventSynchronize(event); });
    start([&] { return once_told(hipEventSynchronize(after_callback)); });
    start([&] { return once_told(hipStreamSynchronize(follower)); });
    start([&] { return once_told(hipEventSynchronize(followed)); });
    start([&] { return once_told(hipStreamSynchronize(0)); });
    start([&] { return once_told(hipDeviceSynchronize()); });
    start([&] { return once_told(hipMemcpy(&host, device, 4, hipMemcpyDeviceToHost)); });
  };
  if (argc == 1) start_waiters();
  usleep(50000);
  for (auto& waiter : waiters) CHECK(waiter.wait_for(std::chrono::seconds(0)) == std::future_status::timeout);
  test_driver::lose_device();
  CHECK_ERROR(hipStreamSynchronize(failing), hipErrorLaunchFailure);
  // So do those that begin to wait after the failure.
  if (argc > 1)
    CHECK_ERROR(once_told(hipMemcpy(&host, device, 4, hipMemcpyDeviceToHost)), hipErrorLaunchFailure);
  start_waiters();
  for (auto& waiter : waiters) CHECK_ERROR(waiter.get(), hipErrorLaunchFailure);
  CHECK_ERROR(hipMalloc(&device, 4), hipErrorLaunchFailure);
  CHECK_HIP(hipDeviceReset());
  test_driver::expect_no_live_objects();
}

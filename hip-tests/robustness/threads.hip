// No thread is held up by another's wait for an unrelated stream.
// FLAGS: -pthread

#include "work.h"
#include <future>
#include <unistd.h>

int main() {
  round_trip(1);
  hipStream_t held, other;
  hipEvent_t event;
  int* device = nullptr;
  CHECK_HIP(hipStreamCreateWithFlags(&held, hipStreamNonBlocking));
  CHECK_HIP(hipEventCreate(&event));
  CHECK_HIP(hipMalloc(&device, 2 * kBlock * sizeof(int)));
  std::promise<void> release;
  auto hold = [](void* release) { static_cast<std::promise<void>*>(release)->get_future().wait(); };
  CHECK_HIP(hipLaunchHostFunc(held, hold, &release));
  add<<<1, kBlock, 0, held>>>(device, 1);
  CHECK_HIP(hipEventRecord(event, held));

  int host = 0;
  std::future<hipError_t> waiters[] = {
      std::async(std::launch::async, [&] { return hipStreamSynchronize(held); }),
      std::async(std::launch::async, [&] { return hipEventSynchronize(event); }),
      std::async(std::launch::async, [&] { return hipDeviceSynchronize(); }),
      std::async(std::launch::async,
                 [&] { return hipMemcpyWithStream(&host, device, 4, hipMemcpyDefault, held); }),
  };
  usleep(50000);

  int index = -1, *pinned = nullptr, *large = nullptr, *pooled = nullptr;
  hipEvent_t another;
  CHECK_HIP(hipGetDevice(&index));
  CHECK_HIP(hipStreamCreate(&other));
  CHECK_HIP(hipEventCreate(&another));
  CHECK_HIP(hipHostMalloc(&pinned, sizeof(int)));
  CHECK_HIP(hipMalloc(&large, 128 << 20));
  CHECK_HIP(hipMallocAsync(&pooled, kBlock * sizeof(int), other));
  add<<<1, kBlock, 0, other>>>(pooled, 1);
  CHECK_HIP(hipFreeAsync(pooled, other));
  CHECK_HIP(hipEventRecord(another, other));
  CHECK_HIP(hipEventSynchronize(another));
  copy_round_trip(device + kBlock, 2, other);
  copy_round_trip(large, 3);
  CHECK_HIP(hipStreamDestroy(other));
  CHECK_ERROR(hipStreamQuery(held), hipErrorNotReady);
  CHECK_ERROR(hipEventQuery(event), hipErrorNotReady);
  CHECK_HIP(hipMemsetAsync(device, 0, 4, held));

  for (auto& waiter : waiters) CHECK(waiter.wait_for(std::chrono::seconds(0)) == std::future_status::timeout);
  release.set_value();
  for (auto& waiter : waiters) CHECK_HIP(waiter.get());
}

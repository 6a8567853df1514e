// Elapsed times are right although the device's clock wraps every 1.7 s, and nobody asks until the end.
// DEVICES: level-zero
// ENV: TEST_LEVEL_ZERO_BITS=25

#include "check.h"
#include <chrono>
#include <hip/hip_runtime.h>
#include <unistd.h>

using Clock = std::chrono::steady_clock;

int main() {
  hipEvent_t start, end;
  CHECK_HIP(hipEventCreate(&start));
  CHECK_HIP(hipEventCreate(&end));
  const Clock::time_point before = Clock::now();
  static Clock::time_point slept;
  CHECK_HIP(hipEventRecord(start));
  CHECK_HIP(hipLaunchHostFunc(nullptr, [](void*) { sleep(2), slept = Clock::now(); }, nullptr));
  CHECK_HIP(hipEventRecord(end));
  sleep(4);

  float milliseconds = 0;
  CHECK_HIP(hipEventSynchronize(end));
  CHECK_HIP(hipEventElapsedTime(&milliseconds, start, end));
  // A miscounted wrap would be 1,748 ms.
  CHECK(milliseconds >= 1999);
  CHECK(milliseconds < std::chrono::duration<float, std::milli>(slept - before).count() + 1000);
}

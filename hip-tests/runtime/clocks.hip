// A kernel that waits on its clocks waits in real time, at the rates that the device reports.
// DEVICES: cpu intel pocl pocl-debian
// RUN: [cpu] ROSEHIP_CACHE_SIZE=0 own-device
// RUN: [opencl]
#include "support.h"

__global__ void spin(bool wall, long long ticks, int* went_back) {
  const auto read = [wall] { return wall ? wall_clock64() : clock64(); };
  for (long long start = read(), last = start; last - start < ticks;) {
    const long long now = read();
    if (now <= last) *went_back = 1;
    last = now;
  }
}

__global__ void delay(long long ticks, long long* latest_start, long long* earliest_end) {
  const long long start = wall_clock64();
  while (wall_clock64() - start < ticks) {
  }
  atomicMax(latest_start, start);
  atomicMin(earliest_end, (long long)wall_clock64());
}

// The delays of a block's warps pass side by side.
static void overlapping_delays() {
  long long* times = new_zeroed<long long>(2);
  CHECK_HIP(hipMemset(times + 1, 0x7f, sizeof *times));
  delay<<<1, 256>>>(200LL * attribute(hipDeviceAttributeWallClockRate), times, times + 1);
  CHECK(fetch(times) < fetch(times + 1));
}

// A new block size needs a build, which comes before the launch's first event. A busy machine gets several
// tries.
static bool events_leave_out_the_build() {
  hipEvent_t before = new_event(), start = new_event(), stop = new_event();
  long long ticks = 0, *times = new_zeroed<long long>();
  void* arguments[] = {&ticks, &times, &times};
  for (int threads = 1; threads <= 5; ++threads) {
    CHECK_HIP(hipEventRecord(before));
    CHECK_HIP(hipExtLaunchKernel((const void*)delay, 1, threads, arguments, 0, 0, start, stop, 0));
    CHECK_HIP(hipEventSynchronize(stop));
    float building, running;
    CHECK_HIP(hipEventElapsedTime(&building, before, start));
    CHECK_HIP(hipEventElapsedTime(&running, start, stop));
    if (building > running) return true;
  }
  return false;
}

int main(int argc, char**) {
  if (argc > 1) {
    overlapping_delays();
    CHECK(events_leave_out_the_build());
  }
  int* went_back = new_zeroed<int>();
  spin<<<1, 1>>>(true, 1, went_back);
  for (const bool wall : {true, false}) {
    const long long per_millisecond =
        attribute(wall ? hipDeviceAttributeWallClockRate : hipDeviceAttributeClockRate);
    const auto start = std::chrono::steady_clock::now();
    spin<<<2, 4>>>(wall, 200 * per_millisecond, went_back);
    CHECK_HIP(hipDeviceSynchronize());
    // The first reading may be stale on a busy machine.
    CHECK(std::chrono::steady_clock::now() - start > std::chrono::milliseconds(100));
    CHECK_EQ(fetch(went_back), 0);
  }
}

// A million launches with events, never waited for, leave resident memory flat. An argument prints the
// growth.
// TIMEOUT: 240

#include "work.h"
#include <fstream>
#include <string>

__global__ void nothing() {}

static long kibibytes(const std::string& field) {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != field) {
  }
  long value = 0;
  CHECK(status >> value);
  return value;
}

static void launch_with_events(int launches, hipStream_t stream) {
  for (int i = 0; i < launches; i++) {
    nothing<<<1, 1, 0, stream>>>();
    if (i % 4 != 0) continue;
    hipEvent_t event;
    CHECK_HIP(hipEventCreate(&event));
    CHECK_HIP(hipEventRecord(event, stream));
    CHECK_HIP(hipEventDestroy(event));
  }
  CHECK_HIP(hipGetLastError());
}

int main(int count, char**) {
  hipStream_t stream;
  CHECK_HIP(hipStreamCreate(&stream));
  launch_with_events(10, stream);
  CHECK_HIP(hipDeviceSynchronize());
  long before = kibibytes("VmRSS:"), growth = 0;
  for (int round = 0; round < 100; round++) {
    launch_with_events(10000, round < 50 ? stream : nullptr);
    growth = std::max(growth, kibibytes("VmRSS:") - before);
  }
  if (count > 1) printf("%ld KiB\n", growth);
  if (growth >= 16 << 10) CHECK_FAIL("resident memory grew by %ld KiB", growth);
}

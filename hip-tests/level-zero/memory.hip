// One allocation may pass 4 GiB, and the test driver's device memory is out of the host's reach.
// DEVICES: level-zero

#include "../robustness/process.h"
#include "../robustness/work.h"
#include <csignal>
#include <sys/resource.h>

int main() {
  if (pid_t child = fork()) {
    CHECK_EQ(wait_for_child(child), 128 + SIGSEGV);
  } else {
    int* device = nullptr;
    const rlimit no_core = {0, 0};
    setrlimit(RLIMIT_CORE, &no_core);
    CHECK_HIP(hipMalloc(&device, kBlock * sizeof(int)));
    copy_round_trip(device, 1);
    return *static_cast<volatile int*>(device);
  }

  // Four rows, which no one region of the driver's can span.
  constexpr size_t kPitch = (size_t(2) << 30) - 256, kWidth = kBlock * sizeof(int);
  char* large = nullptr;
  int rows[4][kBlock];
  CHECK_HIP(hipMalloc(&large, 3 * kPitch + kWidth));
  CHECK_HIP(hipMemset2D(large, kPitch, 1, kWidth, 4));
  add<<<1, kBlock>>>(reinterpret_cast<int*>(large + 3 * kPitch), 2);
  CHECK_HIP(hipMemcpy2D(rows, kWidth, large, kPitch, kWidth, 4, hipMemcpyDeviceToHost));
  for (int row = 0; row < 4; row++)
    for (int value : rows[row]) CHECK_EQ(value, 0x01010101 + (row == 3 ? 2 : 0));
  CHECK_ERROR(hipMalloc(&large, size_t(7) << 30), hipErrorOutOfMemory);
}

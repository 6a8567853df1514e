// What each card's driver needs of the runtime, beyond what the self-test can tell from the outside.
// DEVICES: cards
// FLAGS: -std=c++20
// STDOUT: paged
// STDOUT: paged

#include "../robustness/process.h"
#include "../robustness/test_driver.h"
#include "../robustness/work.h"
#include <atomic>
#include <csignal>
#include <string>
#include <sys/mman.h>
#include <sys/resource.h>

static const std::string card = getenv("TEST_CARD");

static void check_properties() {
  hipDeviceProp_t device;
  CHECK_HIP(hipGetDeviceProperties(&device, 0));
  const bool cooperates = card == "arc-b" || card == "max" || card == "amd";
  CHECK(device.name == card);
  CHECK_EQ(device.maxThreadsPerBlock, card == "iris-xe" ? 512 : 1024);
  CHECK_EQ(device.cooperativeLaunch, cooperates);
  CHECK_EQ(device.multiProcessorCount, cooperates ? 1 : 4);
}

static void check_that_fills_keep_nothing(int* values) {
  for (int round = 0; round < 1000; round++) {
    CHECK_HIP(hipMemsetD32Async(values, round + 1, kBlock - 1));
    CHECK_HIP(hipStreamSynchronize(nullptr));
  }
  CHECK(test_driver::call<uint64_t>("test_driver_kept_patterns") < 100);
}

// A kernel that is still queued has declared all memory. Another stream then frees some, too much to be kept
// for reuse.
static void check_freeing_behind_a_kernel(int* values) {
  static std::atomic<bool> is_open;
  hipStream_t held, other;
  CHECK_HIP(hipStreamCreateWithFlags(&held, hipStreamNonBlocking));
  CHECK_HIP(hipStreamCreateWithFlags(&other, hipStreamNonBlocking));
  void* large;
  size_t free, total;
  hipMemPool_t pool;
  CHECK_HIP(hipMemGetInfo(&free, &total));
  CHECK_HIP(hipDeviceGetDefaultMemPool(&pool, 0));
  CHECK_HIP(hipMallocAsync(&large, total / 7, other));
  CHECK_HIP(hipLaunchHostFunc(held, [](void*) { is_open.wait(false); }, nullptr));
  add<<<1, kBlock, 0, held>>>(values, 1);
  CHECK_HIP(hipFreeAsync(large, other));
  CHECK_HIP(hipStreamSynchronize(other));
  CHECK_HIP(hipMemPoolTrimTo(pool, 0));
  is_open = true;
  is_open.notify_all();
  CHECK_HIP(hipDeviceSynchronize());
}

// The driver's handler for SIGSEGV is installed only for managed memory, and only where pinned memory has no
// atomics. Other faults go where they went before.
static void fault_after_paging(void (*handler)(int)) {
  const rlimit no_core = {0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  round_trip(1);
  CHECK(signal(SIGSEGV, handler) == SIG_DFL);
  int* managed;
  CHECK_HIP(hipMallocManaged(&managed, kBlock * sizeof(int)));
  managed[0] = 1;
  add<<<1, kBlock>>>(managed, 2);
  CHECK_HIP(hipDeviceSynchronize());
  CHECK_EQ(managed[0], 3);
  struct sigaction now;
  sigaction(SIGSEGV, nullptr, &now);
  CHECK(now.sa_handler == handler || card == "arc-a" || card == "max");
  CHECK(write(STDOUT_FILENO, "paged\n", 6) == 6);
  *static_cast<volatile int*>(mmap(nullptr, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) = 1;
}

int main() {
  IN_CHILD(fault_after_paging([](int) { _exit(0); }));
  if (pid_t child = fork())
    CHECK_EQ(wait_for_child(child), 128 + SIGSEGV);
  else
    fault_after_paging(SIG_DFL);

  check_properties();
  int* values;
  CHECK_HIP(hipMalloc(&values, kBlock * sizeof(int)));
  if (getenv("ZE_ENABLE_ALT_DRIVERS")) check_that_fills_keep_nothing(values);
  check_freeing_behind_a_kernel(values);
  CHECK_HIP(hipDeviceReset());
  test_driver::expect_no_live_objects();
}

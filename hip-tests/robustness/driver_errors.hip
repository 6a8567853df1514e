// With each driver call failing in turn, a program gets an error code or the right result, and after a reset
// the driver has every object back.
// DEVICES: opencl level-zero level-zero-old
// TIMEOUT: 240
// ENV: OCL_ICD_VENDORS=${TEST_FIXTURES}/librosehip_test_driver.so
// RUN: [intel]
// RUN: [level-zero,level-zero-old] each
// RUN: [intel] ROSEHIP_MEMORY=coarse-svm each
// RUN: [intel] ROSEHIP_MEMORY=usm
// RUN: [intel] ROSEHIP_MEMORY=buffers
// RUN: [pocl,pocl-debian]

#include "process.h"
#include "test_driver.h"
#include "work.h"
#include <fcntl.h>
#include <string>
#include <sys/mman.h>

#define TRY(...)                                                                                             \
  do {                                                                                                       \
    if (hipError_t error = (__VA_ARGS__)) return error;                                                      \
  } while (0)

__device__ int base = 100;

__global__ void add_base(int** where) { (*where)[threadIdx.x] += base; }

// It leaves all that it makes for the reset to release.
static hipError_t use_everything() {
  int *device, *pinned, *pooled, **table, host[kBlock] = {};
  hipStream_t first, second;
  hipEvent_t start, end;
  TRY(hipMalloc(&device, sizeof host));
  TRY(hipHostMalloc(&pinned, sizeof host));
  TRY(hipMallocManaged(&table, sizeof *table));
  TRY(hipStreamCreate(&first));
  TRY(hipStreamCreateWithFlags(&second, hipStreamNonBlocking));
  TRY(hipEventCreate(&start));
  TRY(hipEventCreate(&end));
  *table = device;
  TRY(hipEventRecord(start, first));
  TRY(hipMallocAsync(&pooled, sizeof host, first));
  TRY(hipMemsetD32Async(pooled, 5, kBlock, first));
  TRY(hipMemcpyAsync(device, pooled, sizeof host, hipMemcpyDeviceToDevice, first));
  TRY(hipFreeAsync(pooled, first));
  add<<<1, kBlock, 0, first>>>(device, 2);
  TRY(hipGetLastError());
  add_base<<<1, kBlock, 0, first>>>(table);
  TRY(hipGetLastError());
  TRY(hipEventRecord(end, first));
  TRY(hipStreamWaitEvent(second, end));
  TRY(hipMemcpyAsync(pinned, device, sizeof host, hipMemcpyDeviceToHost, second));
  TRY(hipLaunchHostFunc(second, [](void* pinned) { *static_cast<int*>(pinned) += 1000; }, pinned));
  TRY(hipStreamSynchronize(second));
  CHECK(pinned[0] == 1107 && pinned[kBlock - 1] == 107);
  float milliseconds = 0;
  TRY(hipEventElapsedTime(&milliseconds, start, end));
  TRY(hipMemcpy2D(host, 8, device, 16, 4, 3, hipMemcpyDeviceToHost));
  CHECK(host[4] == 107 && host[5] == 0);
  return hipHostFree(pinned);
}

struct Outcome {
  uint64_t calls;
  hipError_t error;
};

static void run_and_reset(uint64_t failing_call, Outcome* outcome) {
  alarm(60);
  setenv("TEST_DRIVER_FAIL_AT", std::to_string(failing_call).c_str(), 1);
  outcome->error = use_everything();
  outcome->calls = test_driver::calls();
  if (outcome->error == hipErrorNoDevice) return;
  CHECK(outcome->error != hipErrorUnknown);
  CHECK_HIP(hipDeviceReset());
  test_driver::expect_no_live_objects();
  (void)hipGetLastError();
  if (outcome->calls >= failing_call) CHECK_HIP(use_everything());
}

int main(int count, char**) {
  auto* outcome = static_cast<Outcome*>(
      mmap(nullptr, sizeof(Outcome), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  // The second run finds the kernels in the cache, as all later ones will.
  for (int round = 0; round < 2; round++) IN_CHILD(run_and_reset(0, outcome));
  CHECK_HIP(outcome->error);
  if (count == 1) return 0;

  // The runtime explains some failures on standard error, so that is shown only for a case that goes wrong.
  const std::string log = std::string(getenv("TMPDIR")) + "/messages";
  uint64_t calls = outcome->calls, errors = 0;
  for (uint64_t call = 1; call <= calls; call++) {
    pid_t child = fork();
    if (child == 0) {
      dup2(open(log.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600), STDERR_FILENO);
      run_and_reset(call, outcome);
      exit(0);
    }
    if (int status = wait_for_child(child)) {
      char messages[2000] = {};
      CHECK(read(open(log.c_str(), O_RDONLY), messages, sizeof messages - 1) >= 0);
      CHECK_FAIL("status %d when call %lu of %lu failed:\n%s", status, call, calls, messages);
    }
    errors += outcome->error != hipSuccess;
  }
  printf("%lu calls failed in turn, and %lu gave an error\n", calls, errors);
  CHECK(errors > calls / 3);
}

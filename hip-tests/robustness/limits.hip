// Limits on the process, and a cache that cannot be made, cost at most an error, and nothing in later runs.
// DEVICES: cpu opencl
// ENV: XDG_CACHE_HOME=${TMPDIR}/cache
#include "process.h"
#include "work.h"
#include <fcntl.h>
#include <string>
#include <sys/resource.h>

static void limit(int resource, rlim_t bytes) {
  const rlimit both = {bytes, bytes};
  CHECK_EQ(setrlimit(resource, &both), 0);
}

static void use_cache(const std::string& folder) {
  setenv("XDG_CACHE_HOME", folder.c_str(), 1);
  unsetenv("POCL_CACHE_DIR");
}

static bool is_pocl() { return std::string(getenv("TEST_DEVICE")).rfind("pocl", 0) == 0; }

static void silence_errors() { dup2(open("/dev/null", O_WRONLY), STDERR_FILENO); }

// PoCL needs files to build a kernel, and so is left out. Any other device works without them.
static void work_without_files() {
  if (is_pocl()) return CHECK_EQ(hipInit(0), hipErrorNoDevice);
  round_trip(5);
  void* memory = nullptr;
  hipIpcMemHandle_t handle;
  CHECK_HIP(hipMalloc(&memory, 1 << 20));
  CHECK(hipIpcGetMemHandle(&handle, memory) != hipSuccess);
}

__global__ void use_largest_array(int* out, int stride) {
  constexpr int kWords = 130000;
  int words[kWords];
  for (int index = 0; index < kWords; index += stride) words[index] = index + threadIdx.x;
  __syncthreads();
  out[threadIdx.x] = words[stride * (threadIdx.x % 30)];
}

static void launch_with_largest_array(bool may_refuse) {
  int *out = nullptr, last = 0;
  CHECK_HIP(hipMalloc(&out, 1024 * sizeof(int)));
  use_largest_array<<<1, 1024>>>(out, 4096);
  const hipError_t status = hipGetLastError();
  if (may_refuse && status == hipErrorLaunchOutOfResources) return round_trip(1);
  CHECK_HIP(status);
  CHECK_HIP(hipMemcpy(&last, out + 1023, sizeof last, hipMemcpyDeviceToHost));
  CHECK_EQ(last, 4096 * 3 + 1023);
}

int main() {
  const std::string scratch = getenv("TMPDIR");
  IN_CHILD(use_cache("/proc/no such folder"), round_trip(1));

  for (rlim_t bytes : {0, 4 << 10})
    IN_CHILD(use_cache(scratch + "/" + std::to_string(bytes)), limit(RLIMIT_FSIZE, bytes),
             work_without_files());

  // A driver may well crash for lack of addresses, but that says nothing about the next run.
  for (rlim_t megabytes : {200, 400, 800}) {
    use_cache(scratch + "/addresses" + std::to_string(megabytes));
    if (const pid_t child = fork())
      wait_for_child(child);
    else
      silence_errors(), limit(RLIMIT_CORE, 0), limit(RLIMIT_AS, megabytes << 20), _exit(hipInit(0));
    IN_CHILD(CHECK_HIP(hipInit(0)));
  }

  IN_CHILD(launch_with_largest_array(false));
  IN_CHILD(limit(RLIMIT_AS, rlim_t(1) << 40), launch_with_largest_array(true));

  // A PoCL that is not isolated has small stacks, and takes the setting that keeps it right from the process.
  setenv("ROSEHIP_ISOLATE_DRIVERS", "0", 1);
  if (is_pocl()) IN_CHILD(launch_with_largest_array(true), _exit(!getenv("POCL_PREGION_VALUE_REMAT")));
}

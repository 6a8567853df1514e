// A loader that the program opened itself shuts down at exit. Its leak checker then finds nothing after a
// reset, and a later call fails without reaching it.
// DEVICES: level-zero

#include "../robustness/process.h"
#include "../robustness/work.h"
#include <dlfcn.h>
#include <fstream>
#include <sstream>

static int* kept = nullptr;

static void after_all_destructors(int, void*) {
  int value = 0;
  if (!kept) return;
  CHECK_ERROR(hipMemcpy(&value, kept, sizeof value, hipMemcpyDeviceToHost), hipErrorLaunchFailure);
  _exit(7);
}

// A handler that is registered this early runs after the libraries' destructors.
__attribute__((used, section(".preinit_array"))) static void (*early)() = [] {
  on_exit(after_all_destructors, nullptr);
};

static void work(const std::string& log) {
  CHECK(freopen(log.c_str(), "w", stderr) && dlopen("libze_loader.so.1", RTLD_LAZY));
  hipStream_t stream;
  hipEvent_t event;
  CHECK_HIP(hipStreamCreate(&stream));
  CHECK_HIP(hipEventCreate(&event));
  round_trip(1, stream);
  CHECK_HIP(hipEventRecord(event, stream));
}

int main() {
  const std::string log = std::string(getenv("TMPDIR")) + "/report";
  auto report = [&] { return (std::stringstream() << std::ifstream(log).rdbuf()).str(); };
  IN_CHILD(work(log); CHECK_HIP(hipDeviceReset()));
  CHECK(report().find("zeContextCreate = 1") != std::string::npos);
  if (report().find("LEAK") != std::string::npos) CHECK_FAIL("%s", report().c_str());

  if (pid_t child = fork()) {
    CHECK_EQ(wait_for_child(child), 7);
    CHECK(report().find("LEAK") != std::string::npos);
  } else {
    work(log);
    CHECK_HIP(hipMalloc(&kept, sizeof *kept));
  }
}

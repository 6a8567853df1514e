// A driver that crashes, aborts, exits, hangs, is too old or is missing costs only its own devices.
// BUILD: cc -shared -fPIC ${SRC}/parts/bad_driver.c -o bad_driver.so
// COMPILER: c++
// FLAGS: -lamdhip64
// DEVICES: opencl system once
// ENV: XDG_CACHE_HOME=${TMPDIR}/cache BAD_DRIVER_LOG=${TMPDIR}/loads ROSEHIP_PROBE_TIMEOUT=4

#include "process.h"
#include <csignal>
#include <filesystem>
#include <fstream>
#include <hip/hip_runtime_api.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <string>
#include <sys/prctl.h>
#include <sys/syscall.h>

namespace fs = std::filesystem;

static const fs::path folder = fs::path(getenv("TMPDIR")) / "my drivers";

static std::string install(const std::string& fault) {
  fs::path driver = folder / ("lib" + fault + ".so");
  if (fault != "missing") fs::copy_file("bad_driver.so", driver, fs::copy_options::overwrite_existing);
  std::ofstream(folder / (fault + ".icd")) << driver.string() << "\r\n";
  return driver;
}

static size_t loads() { return fs::file_size(getenv("BAD_DRIVER_LOG")); }

static void expect_a_device() {
  int count = 0;
  void* memory = nullptr;
  CHECK_HIP(hipGetDeviceCount(&count));
  CHECK(count > 0);
  CHECK_HIP(hipMalloc(&memory, 16));
}

static void expect_no_device() {
  int count = -1;
  void* memory = nullptr;
  CHECK_ERROR(hipGetDeviceCount(&count), hipErrorNoDevice);
  CHECK_EQ(count, 0);
  CHECK_ERROR(hipMalloc(&memory, 16), hipErrorNoDevice);
}

static void forbid_exec() {
  sock_filter filter[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_execve, 0, 1),
      BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EPERM),
      BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
  };
  sock_fprog program = {std::size(filter), filter};
  CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0);
}

// What `rosehip` prints. With no device it must fail.
static std::string tool_output(const std::string& command) {
  FILE* pipe = popen(("\"$TEST_ROOT/bin/rosehip\" " + command + " 2>&1").c_str(), "r");
  std::string output;
  for (int byte; (byte = fgetc(pipe)) != EOF;) output += char(byte);
  CHECK(pclose(pipe) != 0);
  return output;
}

int main() {
  fs::create_directories(folder);

  // Where no process can be started and nothing is known, drivers load unprotected.
  IN_CHILD(forbid_exec(), expect_a_device());

  std::string dangerous, harmless;
  for (const char* fault : {"crash", "abort", "exit", "hang", "constructor"})
    dangerous += install(fault) + ":";
  for (const char* fault : {"old", "denied", "stranger", "missing"}) harmless += install(fault) + ":";
  setenv("OCL_ICD_FILENAMES", dangerous.c_str(), 1);
  IN_CHILD(expect_a_device());
  CHECK_EQ(loads(), 5);

  // The verdicts are remembered, and hold where no process can be started. Only the late one is tried again.
  IN_CHILD(expect_a_device());
  IN_CHILD(forbid_exec(), expect_a_device());
  CHECK_EQ(loads(), 6);

  // A driver that has changed is tried again, even in a host that ignores its children.
  setenv("OCL_ICD_FILENAMES", install("crash").c_str(), 1);
  IN_CHILD(signal(SIGCHLD, SIG_IGN), expect_a_device());
  CHECK_EQ(loads(), 7);

  // One that was late only once is back in the next run: it is probed, and then loaded.
  setenv("OCL_ICD_FILENAMES", install("busy").c_str(), 1);
  IN_CHILD(setenv("BAD_DRIVER_BUSY", "", 1), expect_a_device());
  CHECK_EQ(loads(), 8);
  IN_CHILD(expect_a_device());
  CHECK_EQ(loads(), 10);

  setenv("OCL_ICD_FILENAMES", harmless.c_str(), 1);
  IN_CHILD(expect_a_device());

  unsetenv("OCL_ICD_FILENAMES");
  setenv("OCL_ICD_VENDORS", folder.c_str(), 1);
  IN_CHILD(expect_no_device());

  setenv("ROSEHIP_PROBE_TIMEOUT", "1.5", 1);
  CHECK(tool_output("devices").find("rosehip doctor") != std::string::npos);
  std::string report = tool_output("doctor");
  for (const char* cause :
       {"SIGSEGV", "SIGABRT", "SIGBUS", "exit status: 0", "within 1.5 s", "OpenCL 1.1 is too old",
        "finds no device", "not an OpenCL driver", "No such file"})
    if (report.find(cause) == std::string::npos) CHECK_FAIL("`%s` is not in:\n%s", cause, report.c_str());
}

// The device is the default where there is LLVM, and `perf` can name its kernels.
// DEVICES: cpu
// RUN: ROSEHIP_BACKEND= OCL_ICD_VENDORS=${TMPDIR} ZE_AFFINITY_MASK=99 ROSEHIP_PERF_MAP=1 XDG_CACHE_HOME=${TMPDIR} runs
// RUN: ROSEHIP_BACKEND= OCL_ICD_VENDORS=${TMPDIR} ZE_AFFINITY_MASK=99 ROSEHIP_LLVM=${TMPDIR} absent
// RUN: ROSEHIP_LLVM=${TMPDIR} XDG_CACHE_HOME=${TMPDIR} fails
// STDERR-HAS: LLVM is missing
#include "buffer.h"

#include <csignal>
#include <fstream>
#include <string>
#include <unistd.h>

__global__ void count_threads(int* total) { atomicAdd(total, 1); }

int main(int, char** arguments) {
  const std::string expected = arguments[1];
  int devices = 0;
  CHECK_ERROR(hipGetDeviceCount(&devices), expected == "absent" ? hipErrorNoDevice : hipSuccess);
  if (expected == "absent") return 0;

  // Nobody then learns how LLVM's programs have ended.
  signal(SIGCHLD, SIG_IGN);
  Buffer<int> total(1);
  count_threads<<<3, 50>>>(total.data);
  if (expected == "fails") return hipGetLastError() == hipSuccess;
  CHECK_EQ(total.read()[0], 150);

  const std::string path = "/tmp/perf-" + std::to_string(getpid()) + ".map";
  std::string start, size, name;
  std::ifstream(path) >> start >> size >> name;
  unlink(path.c_str());
  CHECK(name.find("count_threads") != std::string::npos && std::stoul(size, nullptr, 16) > 0);
}

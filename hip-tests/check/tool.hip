// The command itself, what is fine under HIP, and gdb's view of a kernel's lines.
// DEVICES: cpu
// FLAGS: -g
// TIMEOUT: 120
#include "checked.h"

#include <csignal>
#include <hip/hip_runtime.h>

__global__ void lockstep_sum(int* out) {
  __shared__ volatile int tile[64];
  const int t = threadIdx.x;
  tile[t] = t;
  __syncthreads();
  if (t < 32)
    for (int step = 32; step > 0; step /= 2) tile[t] += tile[t + step];
  if (t == 0) *out = tile[0];
}

constexpr int first_line = __LINE__ + 2;
__global__ void two_lines(volatile int* out) {
  out[threadIdx.x] = 1;
  out[threadIdx.x] = 2;
}

__global__ void one_place(int* out) { *out = threadIdx.x; }

static int launch(const std::string& mode) {
  int *out, sum = 0;
  CHECK_HIP(hipMalloc(&out, 64 * sizeof(int)));
  if (mode == "crash") raise(SIGSEGV);
  if (mode == "overrun") two_lines<<<1, 100>>>(out);
  if (mode == "lines") two_lines<<<1, 32>>>(out);
  if (mode == "lanes") one_place<<<1, 32>>>(out);
  lockstep_sum<<<1, 64>>>(out);
  CHECK_HIP(hipMemcpy(&sum, out, sizeof sum, hipMemcpyDeviceToHost));
  CHECK_EQ(sum, 2016);
  CHECK_HIP(hipFree(out));
  return mode == "fail" ? 7 : 0;
}

int main(int words, char** arguments) {
  if (words > 1) return launch(arguments[1]);
  const std::string self = arguments[0], line = "tool.hip:" + std::to_string(first_line);

  // The status is the program's own, and options after its name are its own too.
  Outcome outcome = run_checked({self, "fail", "--json"});
  CHECK_EQ(outcome.status, 7);
  CHECK(outcome.text == "rosehip check: no errors, no warnings\n");
  CHECK_EQ(run_checked({self, "crash"}).status, 128 + SIGSEGV);
  run_checked({self, "lanes"}).expect("lanes of one warp store different values there at once");
  run_checked({"true"}).expect("nothing was checked");
  outcome = run_checked({temporary("absent")});
  outcome.expect("cannot run");
  CHECK_EQ(outcome.status, 1);

  // Children whose output is thrown away are checked, and their repeats are counted together.
  outcome = run_checked({"sh", "-c", "\"$0\" overrun 2>/dev/null; \"$0\" overrun 2>/dev/null", self});
  outcome.expect(
      "error 1: a write of 4 bytes goes past the end of its array, at offset 256 of a device allocation of "
      "256 bytes\n  written by thread (64,0,0) of block (0,0,0) in two_lines(int volatile*)\n");
  outcome.expect(line + " happened 72 times\n");
  outcome.expect("2 errors, no warnings\n");
  CHECK_EQ(outcome.status, 1);

  outcome = run({"gdb", "-nx", "-batch", "-ex", "set breakpoint pending on", "-ex", "break two_lines", "-ex",
                 "run", "-ex", "next", "-ex", "next", "-ex", "next", "--args", self, "lines"});
  outcome.expect("two_lines () at ");
  outcome.expect(line + "\n");
  outcome.expect(std::to_string(first_line + 1) + "\t  out[threadIdx.x] = 2;");
}

// A kernel that counts on lockstep is right for every block size, also past those that get a build of their
// own.
// DEVICES: intel
// ENV: ROSEHIP_DUMP=${TMPDIR}/built
#include "support.h"
#include <filesystem>

__global__ void pass_left(int* out) {
  __shared__ volatile int values[1024];
  const int thread = threadIdx.y * blockDim.x + threadIdx.x;
  values[thread] = thread;
  out[thread] = values[thread ^ 1];
}

static long builds() {
  return std::distance(std::filesystem::directory_iterator(getenv("ROSEHIP_DUMP")), {});
}

int main() {
  int* out = new_zeroed<int>(1024);
  for (int round = 0; round < 2; round++)
    for (int rows = 1; rows <= 11; rows++) {
      CHECK_HIP(hipMemset(out, 0, 1024 * sizeof(int)));
      pass_left<<<1, dim3(32, rows)>>>(out);
      const auto found = fetch_all(out, 32 * rows);
      for (int thread = 0; thread < 32 * rows; thread++) CHECK_EQ(found[thread], thread ^ 1);
      // Eight sizes have their own build, and the rest share one.
      CHECK_EQ(builds(), round ? 9 : std::min(rows, 9));
    }
}

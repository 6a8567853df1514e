// Recursion that outgrows the stack is an error on the host, not a crash.
// STDERR-HAS: stack
#include "parts/outputs.h"

__device__ unsigned deep(unsigned n) { return n == 0 ? 1 : deep(n - 1) / 3 + n; }
__global__ void descend(unsigned* out, unsigned depth) { *out = deep(depth); }

int main() {
  unsigned* out;
  CHECK_HIP(hipMalloc(&out, sizeof *out));
  descend<<<1, 1>>>(out, 20);
  CHECK_HIP(hipDeviceSynchronize());
  descend<<<1, 1>>>(out, 1000000);
  CHECK(hipDeviceSynchronize() != hipSuccess);
}

// A pointer into a by-value argument outlives a barrier at which the lanes of a warp meet from two sides.
#include "parts/outputs.h"

struct Steps {
  int values[64];
};

__global__ void keeps_its_place(Steps steps, int* seen) {
  const int t = threadIdx.x;
  if (t % 2) {
    for (const int* step = steps.values + t; *step; step++) {
      asm volatile("barrier.sync 0;" ::: "memory");
      seen[t] += *step;
    }
  } else {
    asm volatile("{ barrier.sync 0; }" ::: "memory");
  }
}

int main() {
  Steps steps = {};
  for (int t = 1; t < 32; t += 2) steps.values[t] = t;
  Outputs<int> seen(32);
  keeps_its_place<<<1, 32>>>(steps, seen.data);
  seen.expect("seen", [](int t) { return t % 2 * t; });
}

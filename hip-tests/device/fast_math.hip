// -ffast-math selects the fast forms, and powf still takes negative bases.
// FLAGS: -ffast-math
// DEVICES: once
#include "support.h"

__global__ void fast(float two) {
  EXPECT(expf(two) == __expf(two) && logf(3 * two) == __logf(3 * two) && sinf(two) == __sinf(two));
  EXPECT(powf(-two, 5) == -32 && powf(-two, 2 * two) == 16 && powf(two - 2, two - 2) == 1 &&
         powf(two, -1) == 0.5f);
}

int main() {
  fast<<<1, 1>>>(2);
  CHECK_KERNEL();
}

// Device code may compute with a `long double` that the host never sees. It is a `double` then.
// DEVICES: once
#include "parts/result.h"

#include <complex>

constexpr long double third = 1.0L / 3;

__host__ __device__ long double scaled(long double x) { return x * 1.5L; }

__global__ void report(int* out, float x) { *out = int(scaled(x) + 6.5 * third); }

int main() {
  CHECK_EQ(result_of(report, 100.f), 152);
  CHECK(scaled(1 + 0x1p-60L) > 1.5L);
}

// AMD's built-ins, against what its manuals say of each instruction. Programs may still define the names that
// ROCm's headers leave free.
// OPT: -O0 -O2
// DEVICES: once
#include "support.h"
#include <hip/hip_fp16.h>

#define __shfl_sync(mask, value, lane, width) __shfl(value, lane, width)
#include <hip/hip_cooperative_groups.h>

static __device__ u32 __hgt2_mask(half2, half2) { return 1; }

#include "parts/amd_checks.h"

__global__ void use_them(u32 one) {
  EXPECT(__hgt2_mask(half2(), half2()) == one && umax(one, 2) == 2);
  if (threadIdx.x == 0) amd_arithmetic(one);
  amd_waves(threadIdx.x);
}

int main() {
  use_them<<<1, 2 * warpSize>>>(1);
  CHECK_KERNEL();

  CHECK(sinpi(3.0) == 0 && cospi(-1.0) == -1 && std::fabs(sinpi(-7.25) - std::sqrt(0.5)) < 1e-15);
  for (const double x : {1e-20, 0.3, -0.99}) CHECK(std::fabs(std::erf(erfinv(x)) / x - 1) < 1e-15);
  for (const double p : {1e-300, 0.01, 0.7}) CHECK(std::fabs(normcdf(normcdfinv(p)) / p - 1) < 1e-12);
  CHECK(std::isinf(erfinv(1.0)) && std::isnan(erfcinv(3.0)) &&
        std::fabs(erfcx(200.0) - 0.00282091265721) < 1e-14);
}

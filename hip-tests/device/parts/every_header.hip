// Includes every header, and uses a little of each.
#ifdef __cplusplus
// The headers use these names too.
#define Real double
#define Group 4
#define pi 3.14
#endif

#include <hip/hip_bfloat16.h>
#include <hip/hip_complex.h>
#include <hip/hip_ext.h>
#include <hip/hip_math_constants.h>

#ifdef __cplusplus
#include <hip/hip_cooperative_groups.h>
#include <hip/hip_fp8.h>

static_assert(Real(Group) > pi, "the macros are back");

float on_host(float x) { return __half2float(__half(x) * __half(__hip_fp8_e4m3(x))) + (float2(x, x) * 2).x; }
#endif

#ifdef __HIP__
using namespace std;

__global__ void kernel(float* values, complex<float>* numbers) {
  const auto warp = cooperative_groups::tiled_partition<32>(cooperative_groups::this_thread_block());
  atomicAdd(values, warp.shfl(std::min(erfinvf(values[1]), sqrt(values[2])), 0) + max(values[3], 1));
  *numbers = exp(*numbers) * polar(1.f, HIP_PI_F);
  delete new int;
}
#endif

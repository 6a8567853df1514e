#include <hip/hip_runtime.h>

texture<float> table;

__device__ __noinline__ float through_copy(texture<float> copy, float x) { return tex1D(copy, x); }

extern "C" __global__ void sample(float x, float* result) {
  *result = (tex1D(table, x) + through_copy(table, x)) / 2;
}

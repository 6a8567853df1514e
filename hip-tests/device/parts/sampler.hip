#include <hip/hip_runtime.h>

texture<float> table;

extern "C" __global__ void sample(float x, float* result) { *result = tex1D(table, x); }

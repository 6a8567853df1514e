#include <hip/hip_runtime.h>

__device__ int base = 40;

extern "C" __global__ void answer(int* out, int more) { *out = base + more; }

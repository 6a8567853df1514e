// FLAGS: -fgpu-rdc
// COMPILE-ERROR: `elsewhere(int)` is not defined in device code
#include <hip/hip_runtime.h>

__device__ int elsewhere(int);

__global__ void report(int* out) { *out = elsewhere(1); }

int main() {}

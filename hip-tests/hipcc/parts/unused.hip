// An archive member that no program uses, and that lacks a function.
#include <hip/hip_runtime.h>

__device__ int nowhere();

__global__ void unused(int* out) { *out = nowhere(); }

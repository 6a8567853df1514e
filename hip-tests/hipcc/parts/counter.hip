// Device code for other files to call.
#include <hip/hip_runtime.h>

__device__ int counter = 40;

__device__ int twice(int x);

__device__ int count() { return twice(++counter); }

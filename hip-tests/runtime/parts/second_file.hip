// A kernel in a code object of its own.
#include <hip/hip_runtime.h>

__global__ void in_second_file(int* number) { *number = 2; }

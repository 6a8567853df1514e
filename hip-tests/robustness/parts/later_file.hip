#include <hip/hip_runtime.h>

__global__ void triple(int* number) { *number *= 3; }

void launch_from_later_file(int* number) { triple<<<1, 1>>>(number); }

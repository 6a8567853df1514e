// A copy of a shared library's device variable would be another variable, so the link is refused.
// BUILD: hipcc -fgpu-rdc -shared -fPIC ${SRC}/parts/counter.hip ${SRC}/parts/twice.hip -o libcounter.so
// FLAGS: -fgpu-rdc -L. -lcounter
// COMPILE-ERROR: the device variable `counter` belongs to a shared library
#include <hip/hip_runtime.h>

__device__ int count();

__global__ void report(int* out) { *out = count(); }

int main() {}

// FLAGS: -fgpu-rdc
// COMPILE-ERROR: `elsewhere(int)` is not defined in device code
__device__ int elsewhere(int);

__global__ void report(int* out) { *out = elsewhere(1); }

int main() {}

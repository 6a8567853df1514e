// COMPILE-ERROR: undefined_function.hip:4:43: error: `elsewhere(int)` is not defined in device code
__device__ int elsewhere(int);

__global__ void report(int* out) { *out = elsewhere(1); }

int main() {}

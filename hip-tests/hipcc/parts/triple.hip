// A shared library's device function.
__device__ int triple(int x) { return 3 * x; }

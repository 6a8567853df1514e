// Only device code, so no host symbol draws it out of an archive.
__device__ int twice(int x) { return 2 * x; }

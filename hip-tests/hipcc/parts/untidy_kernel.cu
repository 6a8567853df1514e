// NVIDIA's nvcc shows none of this to its host compiler, whose `-Werror` therefore lets it pass.
__global__ void untidy(int* out, int count, int unused) {
  if (threadIdx.x < count) out[threadIdx.x] = 0;
}

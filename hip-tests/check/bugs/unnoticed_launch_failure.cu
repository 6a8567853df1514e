// A launch asks for too large a block, and nobody looks at the error.
__global__ void fill(int* data) { data[threadIdx.x] = 1; }

int main() {
  int* data;
  cudaMalloc(&data, 2048 * sizeof(int));
  cudaMemset(data, 0, 2048 * sizeof(int));
  fill<<<1, 2048>>>(data); // BUG: unnoticed-error
  cudaFree(data);
  return 0;
}

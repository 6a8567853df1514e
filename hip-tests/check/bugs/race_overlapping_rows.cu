// A wrong row length makes the blocks write over one another.
__global__ void number(int* data, int width) {
  data[blockIdx.x * width + threadIdx.x] = blockIdx.x + 1; // BUG: race
}

int main() {
  int* data;
  cudaMalloc(&data, 256 * sizeof(int));
  cudaMemset(data, 0, 256 * sizeof(int));
  number<<<4, 64>>>(data, 63);
  cudaFree(data);
  return 0;
}

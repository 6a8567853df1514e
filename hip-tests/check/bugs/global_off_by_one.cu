// The bound is tested with `<=`.
__global__ void fill(int* data, int count) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i <= count) data[i] = i; // BUG: out-of-bounds
}

int main() {
  int* data;
  cudaMalloc(&data, 1000 * sizeof(int)); // ALSO
  cudaMemset(data, 0, 1000 * sizeof(int));
  fill<<<4, 256>>>(data, 1000);
  cudaFree(data);
  return 0;
}

// Blocks add to one total with no atomic.
__global__ void total(int* data) {
  if (threadIdx.x == 0) data[0] += blockIdx.x + 1; // BUG: race
}

int main() {
  int* data;
  cudaMalloc(&data, 256 * sizeof(int)); // ALSO
  cudaMemset(data, 0, 256 * sizeof(int));
  total<<<8, 32>>>(data);
  cudaFree(data);
  return 0;
}

// A histogram has one bin too few.
__global__ void count(int* bins) {
  atomicAdd(&bins[threadIdx.x % 17], 1); // BUG: out-of-bounds
}

int main() {
  int* data;
  cudaMalloc(&data, 16 * sizeof(int)); // ALSO
  cudaMemset(data, 0, 16 * sizeof(int));
  count<<<2, 64>>>(data);
  cudaFree(data);
  return 0;
}

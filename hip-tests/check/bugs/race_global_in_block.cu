// The warps of a block pass values through global memory with no barrier.
__global__ void exchange(int* data) {
  data[threadIdx.x] = threadIdx.x + 1; // BUG: race
  int other = data[threadIdx.x ^ 32];  // ALSO
  data[64 + threadIdx.x] = other;
}

int main() {
  int* data;
  cudaMalloc(&data, 256 * sizeof(int));
  cudaMemset(data, 0, 256 * sizeof(int));
  exchange<<<1, 64>>>(data);
  cudaFree(data);
  return 0;
}

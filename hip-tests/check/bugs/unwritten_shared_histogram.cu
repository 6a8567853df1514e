// A histogram in shared memory is never cleared.
__global__ void histogram(int* data) {
  __shared__ int bins[32];
  atomicAdd(&bins[threadIdx.x % 32], 1); // BUG: unwritten
  __syncthreads();
  if (threadIdx.x < 32) data[threadIdx.x] = bins[threadIdx.x];
}

int main() {
  int* data;
  cudaMalloc(&data, 256 * sizeof(int));
  cudaMemset(data, 0, 256 * sizeof(int));
  histogram<<<1, 128>>>(data);
  cudaFree(data);
  return 0;
}

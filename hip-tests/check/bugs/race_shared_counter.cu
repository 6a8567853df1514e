// A shared counter is not atomic.
__global__ void count(int* data) {
  __shared__ int total;
  if (threadIdx.x == 0) total = 0;
  __syncthreads();
  total += threadIdx.x; // BUG: race
  __syncthreads();
  if (threadIdx.x == 0) data[0] = total;
}

int main() {
  int* data;
  cudaMalloc(&data, 256 * sizeof(int));
  cudaMemset(data, 0, 256 * sizeof(int));
  count<<<1, 64>>>(data);
  cudaFree(data);
  return 0;
}

// One thread sets a shared value, and some others use it with no barrier.
__global__ void scale(int* data, int count) {
  __shared__ int factor;
  if (threadIdx.x == 0) factor = 1;
  __syncthreads();
  if (threadIdx.x == 0) factor = data[0] + 3;                    // BUG: race
  data[1 + threadIdx.x] = int(threadIdx.x) < count ? factor : 0; // ALSO
}

int main() {
  int* data;
  cudaMalloc(&data, 256 * sizeof(int));
  cudaMemset(data, 0, 256 * sizeof(int));
  scale<<<1, 64>>>(data, 50);
  cudaFree(data);
  return 0;
}

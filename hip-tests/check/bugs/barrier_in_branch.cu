// Only a part of the block reaches a barrier.
__global__ void step(int* data, int count) {
  if (int(threadIdx.x) < count) {
    data[threadIdx.x] = 1;
    __syncthreads(); // BUG: barrier
  }
  data[128 + threadIdx.x] = 2; // ALSO
}

int main() {
  int* data;
  cudaMalloc(&data, 256 * sizeof(int));
  cudaMemset(data, 0, 256 * sizeof(int));
  step<<<1, 64>>>(data, 32);
  cudaFree(data);
  return 0;
}

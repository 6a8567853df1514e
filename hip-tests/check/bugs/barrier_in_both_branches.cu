// The two halves of a block wait at different barriers.
__global__ void step(int* data) {
  if (threadIdx.x < 32) {
    data[threadIdx.x] = 1;
    __syncthreads(); // BUG: barrier
    data[threadIdx.x] += 2;
  } else {
    atomicAdd(&data[100], 1);
    __syncthreads(); // ALSO
    atomicAdd(&data[101], 1);
  }
}

int main() {
  int* data;
  cudaMalloc(&data, 256 * sizeof(int));
  cudaMemset(data, 0, 256 * sizeof(int));
  step<<<1, 64>>>(data);
  cudaFree(data);
  return 0;
}

// A histogram is read with no barrier after its atomics.
__global__ void histogram(int* data) {
  __shared__ int bins[32];
  if (threadIdx.x < 32) bins[threadIdx.x] = 0;
  __syncthreads();
  atomicAdd(&bins[threadIdx.x / 4], 1);                        // BUG: race
  if (threadIdx.x < 32) data[threadIdx.x] = bins[threadIdx.x]; // ALSO
}

int main() {
  int* data;
  cudaMalloc(&data, 256 * sizeof(int));
  cudaMemset(data, 0, 256 * sizeof(int));
  histogram<<<1, 128>>>(data);
  cudaFree(data);
  return 0;
}

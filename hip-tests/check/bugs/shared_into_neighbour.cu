// One shared array is overrun into the next.
__global__ void stage(int* data, int halo) {
  __shared__ int keys[64], values[64];
  keys[threadIdx.x] = values[threadIdx.x] = threadIdx.x;
  __syncthreads();
  int key = keys[threadIdx.x + halo]; // BUG: out-of-bounds
  data[threadIdx.x] = key + values[63 - threadIdx.x];
}

int main() {
  int* data;
  cudaMalloc(&data, 256 * sizeof(int));
  cudaMemset(data, 0, 256 * sizeof(int));
  stage<<<1, 64>>>(data, 1);
  cudaFree(data);
  return 0;
}

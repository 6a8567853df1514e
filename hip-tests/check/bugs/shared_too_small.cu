// The block is larger than its tile.
__global__ void reverse(int* data) {
  __shared__ int tile[128];
  tile[threadIdx.x] = data[threadIdx.x]; // BUG: out-of-bounds
  __syncthreads();
  data[threadIdx.x] = tile[127 - threadIdx.x % 128];
}

int main() {
  int* data;
  cudaMalloc(&data, 256 * sizeof(int));
  cudaMemset(data, 0, 256 * sizeof(int));
  reverse<<<1, 256>>>(data);
  cudaFree(data);
  return 0;
}

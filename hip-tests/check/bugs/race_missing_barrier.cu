// A tile is read with no barrier after it was written.
__global__ void reverse(int* data) {
  __shared__ int tile[128];
  tile[threadIdx.x] = 0;
  __syncthreads();
  tile[threadIdx.x] = threadIdx.x + 1;    // BUG: race
  int mirrored = tile[127 - threadIdx.x]; // ALSO
  data[threadIdx.x] = mirrored;
}

int main() {
  int* data;
  cudaMalloc(&data, 256 * sizeof(int));
  cudaMemset(data, 0, 256 * sizeof(int));
  reverse<<<1, 128>>>(data);
  cudaFree(data);
  return 0;
}

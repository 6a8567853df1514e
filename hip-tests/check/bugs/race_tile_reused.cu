// A loop lacks its second barrier, so a tile is refilled while others still read it.
__global__ void sum_tiles(int* data, int rounds) {
  __shared__ int tile[64];
  int sum = 0;
  for (int round = 0; round < rounds; round++) {
    tile[threadIdx.x] = data[threadIdx.x] + round; // BUG: race
    __syncthreads();
    sum += tile[63 - threadIdx.x]; // ALSO
  }
  data[threadIdx.x] = sum;
}

int main() {
  int* data;
  cudaMalloc(&data, 256 * sizeof(int));
  cudaMemset(data, 0, 256 * sizeof(int));
  sum_tiles<<<1, 64>>>(data, 4);
  cudaFree(data);
  return 0;
}

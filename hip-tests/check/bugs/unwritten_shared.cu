// A reduction does not pad a tile that is not full.
__global__ void total(int* data, int count) {
  __shared__ int tile[128];
  int t = threadIdx.x;
  if (t < count) tile[t] = data[t];
  for (int step = 64; step > 0; step /= 2) {
    __syncthreads();
    if (t < step) tile[t] += tile[t + step]; // BUG: unwritten
  }
  if (t == 0) data[0] = tile[0];
}

int main() {
  int* data;
  cudaMalloc(&data, 256 * sizeof(int));
  cudaMemset(data, 0, 256 * sizeof(int));
  total<<<1, 128>>>(data, 100);
  cudaFree(data);
  return 0;
}

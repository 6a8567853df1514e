// A reduction counts on the lanes of a warp to run in lockstep.
__global__ void total(int* data) {
  __shared__ volatile int tile[64];
  int t = threadIdx.x;
  tile[t] = t + 1;
  __syncthreads();
  if (t < 32)
    for (int step = 32; step > 0; step /= 2) tile[t] += tile[t + step]; // BUG: race
  if (t == 0) data[0] = tile[0];
}

int main() {
  int* data;
  cudaMalloc(&data, 256 * sizeof(int));
  cudaMemset(data, 0, 256 * sizeof(int));
  total<<<1, 64>>>(data);
  cudaFree(data);
  return 0;
}

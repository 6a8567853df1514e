// A reduction over a part of a warp adds in lanes that are not there.
__global__ void total(int* data, int count) {
  unsigned mask = __ballot_sync(~0u, int(threadIdx.x) < count);
  if (int(threadIdx.x) >= count) return;
  int sum = data[threadIdx.x];
  for (int step = 16; step > 0; step /= 2) sum += __shfl_down_sync(mask, sum, step); // BUG: sync-mask
  if (threadIdx.x == 0) data[32] = sum;
}

int main() {
  int* data;
  cudaMalloc(&data, 256 * sizeof(int));
  cudaMemset(data, 0, 256 * sizeof(int));
  total<<<1, 32>>>(data, 20);
  cudaFree(data);
  return 0;
}

// A local array is indexed one too far.
__global__ void tally(int* data, int bins) {
  int counts[8] = {}, others[8] = {};
  for (int i = 0; i < 32; i++) {
    counts[(data[i] + i) % bins]++; // BUG: out-of-bounds
    others[(data[i] + i) % 8]++;
  }
  data[32 + threadIdx.x] = counts[threadIdx.x] + others[threadIdx.x];
}

int main() {
  int* data;
  cudaMalloc(&data, 256 * sizeof(int));
  cudaMemset(data, 0, 256 * sizeof(int));
  tally<<<1, 8>>>(data, 9);
  cudaFree(data);
  return 0;
}

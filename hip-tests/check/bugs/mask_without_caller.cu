// A lane takes part in a vote whose mask leaves it out.
__global__ void vote(int* data, unsigned mask) {
  int votes = __ballot_sync(mask, threadIdx.x % 2); // BUG: sync-mask
  data[threadIdx.x] = votes;
}

int main() {
  int* data;
  cudaMalloc(&data, 256 * sizeof(int));
  cudaMemset(data, 0, 256 * sizeof(int));
  vote<<<1, 17>>>(data, 0xffff);
  cudaFree(data);
  return 0;
}

// A sum is added to memory that was never cleared.
__global__ void accumulate(float* sums) {
  sums[threadIdx.x] += threadIdx.x; // BUG: unwritten
}

int main() {
  float* data;
  cudaMalloc(&data, 256 * sizeof(float)); // ALSO
  accumulate<<<1, 256>>>(data);
  cudaFree(data);
  return 0;
}

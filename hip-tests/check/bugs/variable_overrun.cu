// One device variable is overrun into the next.
__device__ int hits[8], misses[8];

__global__ void record(int last) {
  misses[threadIdx.x] = 1;
  hits[last - threadIdx.x] = 1; // BUG: out-of-bounds
}

int main() {
  record<<<1, 8>>>(8);
  cudaDeviceSynchronize();
  return 0;
}

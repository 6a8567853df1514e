// An index jumps over the end of one allocation, to where a GPU puts the next.
__global__ void scatter(int* data, int offset) {
  data[offset + threadIdx.x] = 1; // BUG: out-of-bounds
}

int main() {
  int *first, *second;
  cudaMalloc(&first, 4096); // ALSO
  cudaMalloc(&second, 4096);
  scatter<<<1, 32>>>(first, 1024 + 512);
  cudaFree(first);
  cudaFree(second);
  return 0;
}

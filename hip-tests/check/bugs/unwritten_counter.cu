// An atomic counter was never cleared.
__global__ void count(int* total) {
  atomicAdd(total, 1); // BUG: unwritten
}

int main() {
  int* data;
  cudaMalloc(&data, 1 * sizeof(int)); // ALSO
  count<<<2, 64>>>(data);
  cudaFree(data);
  return 0;
}

// A kernel writes past pinned host memory.
__global__ void fill(int* data) {
  data[threadIdx.x] = 1; // BUG: out-of-bounds
}

int main() {
  int* data;
  cudaMallocHost(&data, 100 * sizeof(int)); // ALSO
  fill<<<1, 128>>>(data);
  cudaFreeHost(data);
  return 0;
}

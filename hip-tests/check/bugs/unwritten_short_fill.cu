// A fill is given its size in elements, not in bytes.
__global__ void twice(int* data) {
  int value = data[threadIdx.x]; // BUG: unwritten
  data[threadIdx.x] = 2 * value;
}

int main() {
  int* data;
  cudaMalloc(&data, 256 * sizeof(int)); // ALSO
  cudaMemset(data, 0, 256);
  twice<<<1, 256>>>(data);
  cudaFree(data);
  return 0;
}

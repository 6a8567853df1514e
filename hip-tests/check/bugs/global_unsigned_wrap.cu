// An unsigned index wraps below zero.
__global__ void shift(int* data) {
  data[threadIdx.x - 1] = 1; // BUG: out-of-bounds
}

int main() {
  int* data;
  cudaMalloc(&data, 64 * sizeof(int)); // ALSO
  cudaMemset(data, 0, 64 * sizeof(int));
  shift<<<1, 64>>>(data);
  cudaFree(data);
  return 0;
}

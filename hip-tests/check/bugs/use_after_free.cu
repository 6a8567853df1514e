// A kernel is given memory that was freed.
__global__ void fill(int* data) {
  data[threadIdx.x] = 1; // BUG: use-after-free
}

int main() {
  int* data;
  cudaMalloc(&data, 256); // ALSO
  cudaFree(data);         // ALSO
  fill<<<1, 64>>>(data);
  cudaDeviceSynchronize();
  return 0;
}

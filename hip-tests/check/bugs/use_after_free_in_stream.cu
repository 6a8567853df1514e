// Memory is freed in stream order before the kernel that uses it.
__global__ void fill(int* data) {
  data[threadIdx.x] = 1; // BUG: use-after-free
}

int main() {
  int* data;
  cudaMallocAsync(&data, 256, 0); // ALSO
  cudaFreeAsync(data, 0);         // ALSO
  fill<<<1, 64>>>(data);
  cudaDeviceSynchronize();
  return 0;
}

// The size of managed memory is given in elements, not in bytes.
__global__ void fill(float* data) {
  data[threadIdx.x] = 1; // BUG: out-of-bounds
}

int main() {
  float* data;
  cudaMallocManaged(&data, 256); // ALSO
  fill<<<1, 256>>>(data);
  cudaFree(data);
  return 0;
}

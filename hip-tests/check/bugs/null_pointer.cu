// A kernel is given a pointer that was never set.
__global__ void fill(int* data) {
  data[threadIdx.x] = 1; // BUG: null-pointer
}

int main() {
  int* data = nullptr;
  fill<<<1, 64>>>(data);
  cudaDeviceSynchronize();
  return 0;
}

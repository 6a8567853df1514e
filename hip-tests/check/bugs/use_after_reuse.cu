// A stale pointer is used after another allocation has taken its place.
__global__ void fill(int* data) {
  data[threadIdx.x] = 1; // BUG: use-after-free
}

int main() {
  int *stale, *fresh;
  cudaMalloc(&stale, 256); // ALSO
  cudaFree(stale);         // ALSO
  cudaMalloc(&fresh, 256);
  fill<<<1, 64>>>(stale);
  cudaFree(fresh);
  return 0;
}

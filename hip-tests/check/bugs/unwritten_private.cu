// Only a part of a local array is filled.
__global__ void pick(int* data, int count) {
  int window[16];
  for (int i = 0; i < count; i++) window[i] = data[i] + i;
  int chosen = window[threadIdx.x]; // BUG: unwritten
  data[16 + threadIdx.x] = chosen;
}

int main() {
  int* data;
  cudaMalloc(&data, 256 * sizeof(int));
  cudaMemset(data, 0, 256 * sizeof(int));
  pick<<<1, 16>>>(data, 12);
  cudaFree(data);
  return 0;
}

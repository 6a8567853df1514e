// A filter is read one tap too far, into the constant after it.
__constant__ float taps[5], weights[5];

__global__ void filter(float* data, int count) {
  float sum = weights[0];
  for (int i = 0; i <= count; i++) sum += taps[i]; // BUG: out-of-bounds
  data[threadIdx.x] = sum;
}

int main() {
  float* data;
  cudaMalloc(&data, 32 * sizeof(float));
  cudaMemset(data, 0, 32 * sizeof(float));
  filter<<<1, 32>>>(data, 5);
  cudaFree(data);
  return 0;
}

// A stencil has no test for its left edge.
__global__ void smooth(const float* in, float* out) {
  int i = threadIdx.x;
  float left = in[i - 1]; // BUG: out-of-bounds
  out[i] = left + 1;
}

int main() {
  float* data;
  cudaMalloc(&data, 256 * sizeof(float)); // ALSO
  cudaMemset(data, 0, 256 * sizeof(float));
  smooth<<<1, 128>>>(data, data + 128);
  cudaFree(data);
  return 0;
}

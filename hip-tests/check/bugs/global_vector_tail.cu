// The last `float4` hangs over the end of an array whose length is no multiple of four.
__global__ void clear(float4* data, int count) {
  if (4 * int(threadIdx.x) < count) data[threadIdx.x] = make_float4(1, 2, 3, 4); // BUG: out-of-bounds
}

int main() {
  float* data;
  cudaMalloc(&data, 102 * sizeof(float)); // ALSO
  cudaMemset(data, 0, 102 * sizeof(float));
  clear<<<1, 32>>>(reinterpret_cast<float4*>(data), 102);
  cudaFree(data);
  return 0;
}

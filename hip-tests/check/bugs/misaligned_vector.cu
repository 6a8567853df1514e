// A `float4` is read from an address that is only aligned for a `float`.
__global__ void total(float* data, int start) {
  float4 four = *reinterpret_cast<float4*>(data + start); // BUG: misaligned
  data[0] = four.x + four.y + four.z + four.w;
}

int main() {
  float* data;
  cudaMalloc(&data, 256 * sizeof(float)); // ALSO
  cudaMemset(data, 0, 256 * sizeof(float));
  total<<<1, 1>>>(data, 1);
  cudaFree(data);
  return 0;
}

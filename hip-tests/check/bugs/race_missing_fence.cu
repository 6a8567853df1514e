// The last block to arrive adds up the results of the others, which no fence has published.
__global__ void total(int* data) {
  data[2 + blockIdx.x] = blockIdx.x + 1; // BUG: race
  if (atomicAdd(&data[0], 1) != int(gridDim.x) - 1) return;
  int sum = 0;
  for (unsigned i = 0; i < gridDim.x; i++) sum += data[2 + i]; // ALSO
  data[1] = sum;
}

int main() {
  int* data;
  cudaMalloc(&data, 256 * sizeof(int));
  cudaMemset(data, 0, 256 * sizeof(int));
  total<<<8, 1>>>(data);
  cudaFree(data);
  return 0;
}

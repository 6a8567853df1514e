// Doubles are put after an odd number of ints in dynamic shared memory.
__global__ void stage(int* data, int count) {
  extern __shared__ int keys[];
  double* values = reinterpret_cast<double*>(keys + count);
  values[threadIdx.x] = data[threadIdx.x]; // BUG: misaligned
}

int main() {
  int* data;
  cudaMalloc(&data, 256 * sizeof(int));
  cudaMemset(data, 0, 256 * sizeof(int));
  stage<<<1, 33, 33 * 12>>>(data, 33);
  cudaFree(data);
  return 0;
}

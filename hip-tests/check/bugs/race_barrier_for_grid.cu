// A block's barrier is taken for one over the whole grid.
__global__ void two_steps(int* data) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  data[i] = i + 1; // BUG: race
  __syncthreads();
  int next = data[(i + 1) % 512]; // ALSO
  data[512 + i] = next;
}

int main() {
  int* data;
  cudaMalloc(&data, 1024 * sizeof(int));
  cudaMemset(data, 0, 1024 * sizeof(int));
  two_steps<<<8, 64>>>(data);
  cudaFree(data);
  return 0;
}

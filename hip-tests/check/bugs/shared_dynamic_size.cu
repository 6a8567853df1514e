// The size of dynamic shared memory is given in elements, not in bytes.
__global__ void stage(float* data) {
  extern __shared__ float tile[];
  tile[threadIdx.x] = data[threadIdx.x]; // BUG: out-of-bounds
  __syncthreads();
  data[threadIdx.x] = tile[0];
}

int main() {
  float* data;
  cudaMalloc(&data, 256 * sizeof(float));
  cudaMemset(data, 0, 256 * sizeof(float));
  stage<<<1, 256, 256>>>(data);
  cudaFree(data);
  return 0;
}

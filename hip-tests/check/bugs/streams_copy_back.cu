// Results are copied back in the wrong stream.
__global__ void produce(int* data) {
  data[threadIdx.x] = threadIdx.x + 1; // BUG: stream-race
}

int main() {
  int* data;
  cudaMalloc(&data, 1024);
  cudaMemset(data, 0, 1024);
  cudaDeviceSynchronize();
  cudaStream_t one, other;
  cudaStreamCreateWithFlags(&one, cudaStreamNonBlocking);
  cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking);
  int* results;
  cudaMallocHost(&results, 512);
  produce<<<1, 128, 0, one>>>(data);
  cudaMemcpyAsync(results, data, 512, cudaMemcpyDeviceToHost, other); // ALSO
  cudaFreeHost(results);
  cudaFree(data);
  return 0;
}

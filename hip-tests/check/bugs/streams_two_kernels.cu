// A consumer runs in another stream than its producer, and waits for no event.
__global__ void produce(int* data) {
  data[threadIdx.x] = threadIdx.x + 1; // BUG: stream-race
}

__global__ void consume(int* data) {
  int value = data[threadIdx.x]; // ALSO
  data[128 + threadIdx.x] = value;
}

int main() {
  int* data;
  cudaMalloc(&data, 1024);
  cudaMemset(data, 0, 1024);
  cudaDeviceSynchronize();
  cudaStream_t one, other;
  cudaStreamCreateWithFlags(&one, cudaStreamNonBlocking);
  cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking);
  produce<<<1, 128, 0, one>>>(data);
  consume<<<1, 128, 0, other>>>(data);
  cudaFree(data);
  return 0;
}

// An event is recorded before the work that it should stand for.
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
  cudaEvent_t done;
  cudaEventCreate(&done);
  cudaEventRecord(done, one);
  produce<<<1, 128, 0, one>>>(data);
  cudaStreamWaitEvent(other, done);
  consume<<<1, 128, 0, other>>>(data);
  cudaFree(data);
  return 0;
}

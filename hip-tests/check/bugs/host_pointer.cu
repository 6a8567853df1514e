// A kernel is given memory from `malloc`.
#include <cstdlib>

__global__ void fill(int* data) {
  data[threadIdx.x] = 1; // BUG: host-memory
}

int main() {
  int* data = static_cast<int*>(malloc(256));
  fill<<<1, 64>>>(data);
  cudaDeviceSynchronize();
  free(data);
  return 0;
}

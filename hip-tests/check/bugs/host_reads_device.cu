// The host reads a result without copying it back.
#include <cstdio>

int main() {
  int* data;
  cudaMalloc(&data, 256 * sizeof(int)); // ALSO
  cudaMemset(data, 0, 256 * sizeof(int));
  printf("%d\n", data[3]); // BUG: host-access
  cudaFree(data);
  return 0;
}

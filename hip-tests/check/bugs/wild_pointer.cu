// Integers are taken for pointers.
__global__ void follow(int** pointers) {
  int* pointer = pointers[0];
  *pointer = 1; // BUG: wild-pointer
}

int main() {
  int* data;
  cudaMalloc(&data, 256 * sizeof(int));
  cudaMemset(data, 0, 256 * sizeof(int));
  cudaMemset(data, 0x24, 8);
  follow<<<1, 1>>>(reinterpret_cast<int**>(data));
  cudaFree(data);
  return 0;
}

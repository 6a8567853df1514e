// Memory is freed twice.
int main() {
  int* data;
  cudaMalloc(&data, 256); // ALSO
  cudaFree(data);         // ALSO
  cudaFree(data);         // BUG: bad-free
  return 0;
}

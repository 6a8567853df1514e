// Memory is never freed.
int main() {
  int* data;
  cudaMalloc(&data, 1024); // BUG: leak
  cudaMemset(data, 0, 1024);
  return 0;
}

// A copy is longer than its allocation.
int main() {
  int* data;
  cudaMalloc(&data, 256 * sizeof(int)); // ALSO
  int values[300] = {};
  cudaMemcpy(data, values, sizeof values, cudaMemcpyHostToDevice); // BUG: out-of-bounds
  cudaFree(data);
  return 0;
}

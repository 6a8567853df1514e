// A string has no room for its terminator.
__global__ void terminate(char* text, int length) {
  text[length] = 0; // BUG: out-of-bounds
}

int main() {
  char* data;
  cudaMalloc(&data, 13 * sizeof(char)); // ALSO
  cudaMemset(data, 0, 13 * sizeof(char));
  terminate<<<1, 1>>>(data, 13);
  cudaFree(data);
  return 0;
}

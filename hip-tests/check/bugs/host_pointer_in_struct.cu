// A struct is copied to the device, but not the array that it points to.
struct Vector {
  float* values;
  float first;
};

__global__ void peek(Vector* vector) {
  float* values = vector->values;
  float first = values[0]; // BUG: host-memory
  vector->first = first;
}

int main() {
  float values[4] = {1, 2, 3, 4};
  Vector vector = {values, 0}, *copy;
  cudaMalloc(&copy, sizeof vector);
  cudaMemcpy(copy, &vector, sizeof vector, cudaMemcpyHostToDevice);
  peek<<<1, 1>>>(copy);
  cudaFree(copy);
  return 0;
}

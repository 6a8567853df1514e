// An array in a parameter is indexed too far.
struct Table {
  int entries[4];
};

__global__ void look_up(Table table, int* data) {
  int entry = table.entries[threadIdx.x]; // BUG: out-of-bounds
  data[threadIdx.x] = entry;
}

int main() {
  int* data;
  cudaMalloc(&data, 256 * sizeof(int));
  cudaMemset(data, 0, 256 * sizeof(int));
  look_up<<<1, 5>>>(Table{{1, 2, 3, 4}}, data);
  cudaFree(data);
  return 0;
}

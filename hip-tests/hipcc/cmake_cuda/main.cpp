#include <cuda_runtime.h>

void launch(int* out, int value);

// Exits with the kernel's result.
static_assert(CHAR_BIT == 8, "the runtime's header brings in <limits.h>");

int main() {
  int *word, result = 0;
  if (cudaMalloc(&word, sizeof result) != cudaSuccess) return 1;
  launch(word, 21);
  return cudaMemcpy(&result, word, sizeof result, cudaMemcpyDeviceToHost) == cudaSuccess ? result : 1;
}

// COMPILE-ERROR: inline_assembly.hip:5:3: error: inline assembly is not supported in device code
// OPT: -O0 -O3
__device__ int lane() {
  int id;
  asm volatile("mov.u32 %0, %%laneid;" : "=r"(id));
  return id;
}

__global__ void report(int* out) { *out = lane(); }

int main() {}

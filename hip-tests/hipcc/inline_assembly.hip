// COMPILE-ERROR: inline_assembly.hip:5:3: error:
// OPT: -O0 -O3
__device__ int lane() {
  int id;
  asm volatile("v_mbcnt_lo_u32_b32 %0, -1, 0" : "=r"(id));
  return id;
}

__global__ void report(int* out) { *out = lane(); }

int main() {}

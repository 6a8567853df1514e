// Inline assembly for AMD's cards.
// DEVICES: once
#include <hip/hip_fp16.h>
#include <hip/hip_runtime.h>

#include "check.h"

// Applies an instruction to its operands. The result starts as 1.
#define OF(Result, instruction, ...)                                                                         \
  [&] {                                                                                                      \
    Result result = 1;                                                                                       \
    asm volatile(instruction : "+v"(result) : __VA_ARGS__);                                                  \
    return double(result);                                                                                   \
  }()

__global__ void compute(double* out, float x, half2 pair, int bytes) {
  *out++ = OF(float, "v_mov_b32 %0, %1\n v_add_f32 %0, %0, %1\n\tv_mul_f32_e32 %0, %0, %1", "v"(x));
  *out++ = OF(float, "v_fmac_f32 %0, %1, %1", "v"(x));
  *out++ = OF(float, "v_dot2c_f32_f16 %0, %1, %1", "v"(pair));
  *out++ = OF(int, "v_dot4c_i32_i8 %0, %1, 0x01010101", "v"(bytes));
  *out++ = OF(int, "v_dot4_u32_u8 %0, %1, 0x01010101, 0", "v"(bytes));
  *out++ = OF(int, "v_perm_b32 %0, 0, %1, %2", "v"(bytes), "s"(0x0c0c0001));
  *out++ =
      OF(int, "v_bfe_u32 %0, %1, 8, 8\n v_lshl_or_b32 %0, %0, 4, 1\n v_add3_u32 %0, %0, 2, -1", "v"(bytes));
  *out++ = OF(int, "v_alignbit_b32 %0, %0, %1, 24\n v_and_or_b32 %0, %0, 0x1f0, 2", "v"(bytes));
  half2 twice;
  if (x > 0)
    asm("v_pk_add_f16 %0, %1, %1\n"
        "v_pk_mul_f16 %0, %0, %1\n"
        "v_pk_fma_f16 %0, %0, %1, %1"
        : "=&v"(twice)
        : "v"(pair));
  else
    twice = pair;
  *out++ = __low2float(twice), *out++ = __high2float(twice);
}

int main() {
  double* found;
  CHECK_HIP(hipMallocManaged(&found, 10 * sizeof *found));
  compute<<<1, 1>>>(found, 3, __floats2half2_rn(2, -3), int(0xff030201));
  CHECK_HIP(hipDeviceSynchronize());
  for (double wanted : {18, 10, 14, 6, 261, 0x102, 34, 0x1f2, 18, -57}) CHECK_EQ(*found++, wanted);
}

// Where CUDA's device language differs from HIP's, CUDA source gets CUDA's.
#include <cooperative_groups/reduce.h>
#include <cuComplex.h>
#include <cuda.h>
#include <cuda_fp8.h>
#include <math_constants.h>

#include "support.h"

// Vectors are plain structs, which programs give their own operators. They also add atomics that CUDA lacks.
static_assert(std::is_aggregate_v<float4> && alignof(double4) == 16);
__device__ void operator+=(float2& a, float2 b) { a = {a.x + b.x, a.y + 2 * b.y}; }
__device__ float atomicMax(float*, float) { return 42; }

__global__ void dialect() {
  const u32 zero = opaque_zero;
  float2 pair = {1};
  pair += make_float2(2, 3);
  EXPECT(pair.x == 3 && pair.y == 6 && atomicMax(&pair.x, 1.f) == 42);
  static_assert(std::is_same_v<decltype(__ballot_sync(0, 0)), unsigned> &&
                std::is_same_v<decltype(rsqrt(1.f)), float>);
  EXPECT(__hisinf(-CUDART_INF_FP16) == -1 && float(__nv_fp8_e5m2(CUDART_INF_F + zero)) == 57344);
  EXPECT(float(nv_bfloat16(3.f + zero) * CUDART_ONE_BF16) == 3 && cuCrealf(cuCmulf(pair, pair)) == -27);

  const u32 a = 0x80ff017f + zero, b = 0x01020380;
  EXPECT(__vadd4(a, b) == 0x810104ff && __vsub2(a, b) == 0x7ffdfdff && __vaddus4(a, b) == 0x81ff04ff);
  EXPECT(__vsubss4(a, b) == 0x80fdfe7f && __vabs4(a) == 0x8001017f && __vabsss4(a) == 0x7f01017f);
  EXPECT(__vmaxs4(a, b) == 0x0102037f && __vminu2(a, b) == 0x0102017f && __vavgu4(a, b) == 0x41810280);
  EXPECT(__vcmpgtu4(a, b) == 0xffff0000 && __vsetlts4(a, b) == 0x01010100 &&
         __vsadu4(a, b) == 127 + 253 + 2 + 1);
  EXPECT(__dp4a(int(a), int(b), 5) == 5 - 128 - 2 + 3 - 127 * 128 &&
         __dp4a(a, b, 0u) == 128 + 510 + 3 + 127 * 128);
  EXPECT(__dp2a_hi(a, b, 1u) == 1 + 0x017f * 2 + 0x80ff && umin(a, b) == b);
  EXPECT(printf("%s%.0d", &"."[1], zero) == 2);

  namespace cg = cooperative_groups;
  EXPECT(cg::reduce(cg::tiled_partition<32>(cg::this_thread_block()), 1, cg::plus<int>()) == 32);
}

int main() {
  dialect<<<1, 32>>>();
  CHECK_KERNEL();
  CHECK_EQ(rsqrtf(4), 0.5f);

  CUdeviceptr memory;
  int word = 0;
  CHECK_EQ(cuMemAlloc(&memory, sizeof word), CUDA_SUCCESS);
  CHECK_HIP(cuMemsetD32(memory, 9, 1));
  CHECK_HIP(cuMemcpyDtoH(&word, memory, sizeof word));
  CHECK_EQ(word, 9);
  CHECK_HIP(cuMemFree(memory));
}

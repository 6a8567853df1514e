// PTX whose effects outlast one statement, or that threads meet by: carries, registers, barriers and address
// spaces.
// OPT: -O0 -O2
#include <cuda_awbarrier_primitives.h>
#include <cuda_pipeline_primitives.h>

#include "cuda_support.h"

// CUDA leaves this name free, though HIP has it.
__device__ unsigned __lanemask_lt() {
  unsigned mask;
  asm("mov.u32 %0, %%lanemask_lt;" : "=r"(mask));
  return mask;
}

__global__ void across_statements(unsigned all_ones) {
  unsigned sum[3];
  asm volatile("add.cc.u32 %0, %1, %2;" : "=r"(sum[0]) : "r"(all_ones), "r"(threadIdx.x));
  asm volatile("addc.cc.u32 %0, %1, 0;" : "=r"(sum[1]) : "r"(all_ones));
  asm volatile("addc.u32 %0, 0, %1;" : "=r"(sum[2]) : "n"(-7));
  EXPECT(sum[0] == threadIdx.x - 1 && sum[1] == (threadIdx.x ? 0 : ~0u) &&
         int(sum[2]) == (threadIdx.x ? -6 : -7));

  EXPECT(__lanemask_lt() == (1u << threadIdx.x % 32) - 1);

  float x = 3;
  asm volatile("{ .reg .pred odd;");
  asm volatile("setp.ne.u32 odd, %0, 0;" ::"r"(threadIdx.x % 2));
  asm volatile("@odd mul.f32 %0, %0, 2.0; }" : "+f"(x));
  EXPECT(x == (threadIdx.x % 2 ? 6 : 3));

  if (threadIdx.x >= 40) asm volatile("exit;");
  EXPECT(threadIdx.x < 40);
}

#define APPROXIMATES(opcode, exact)                                                                          \
  do {                                                                                                       \
    float y;                                                                                                 \
    asm(opcode ".f32 %0, %1;" : "=f"(y) : "f"(x));                                                           \
    EXPECT(fabsf(y - (exact)) < 1e-3f);                                                                      \
  } while (0)

__global__ void approximations() {
  const float x = 0.25f + threadIdx.x / 32.f;
  APPROXIMATES("rcp.approx", 1 / x);
  APPROXIMATES("sqrt.approx.ftz", sqrtf(x));
  APPROXIMATES("rsqrt.approx", rsqrtf(x));
  APPROXIMATES("sin.approx", sinf(x));
  APPROXIMATES("cos.approx", cosf(x));
  APPROXIMATES("lg2.approx", log2f(x));
  APPROXIMATES("ex2.approx.ftz", exp2f(x));
  APPROXIMATES("tanh.approx", tanhf(x));

  bool is_first, high, low;
  EXPECT(__vibmax_s32(threadIdx.x, 5, &is_first) == max(int(threadIdx.x), 5) &&
         is_first == (threadIdx.x >= 5));
  EXPECT(__vibmin_u16x2(0x10009, 0x20003 + threadIdx.x / 64, &high, &low) == 0x10003 && high && !low);
}

// The first warp fills a buffer for the second, round after round, while the third goes its own way.
__global__ void named_barriers() {
  __shared__ volatile int buffer[32];
  const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  for (int round = 0; round < 4 && warp < 2; ++round) {
    if (warp == 0) {
      buffer[lane] = round * 100 + lane;
      asm volatile("bar.arrive 1, 64; bar.sync 2, 64;" ::: "memory");
    } else {
      asm volatile("bar.sync 1, 64;" ::: "memory");
      EXPECT(buffer[31 - lane] == round * 100 + 31 - lane);
      asm volatile("bar.arrive 2, 64;" ::: "memory");
    }
  }
}

__device__ int4 table[96];

__global__ void memory_barriers() {
  __shared__ __mbarrier_t barrier;
  __shared__ int4 staged[96];
  const int thread = threadIdx.x, other = (thread + 40) % 96;
  if (thread == 0) __mbarrier_init(&barrier, 96);
  __syncthreads();
  for (int phase = 0; phase < 4; phase += 2) {
    table[thread] = {thread, phase, 7, 7};
    __threadfence();
    __pipeline_memcpy_async(staged + thread, table + thread, 16, 4);
    __pipeline_arrive_on(&barrier);
    const __mbarrier_token_t token = __mbarrier_arrive(&barrier);
    while (!__mbarrier_test_wait(&barrier, token)) {
    }
    EXPECT(staged[other].x == other && staged[other].y == phase && staged[other].z == 7 &&
           staged[other].w == 0);
    __mbarrier_arrive(&barrier);
    while (!__mbarrier_test_wait_parity(&barrier, true)) {
    }
  }
}

// The pointers go through memory, so that only the running kernel can tell their spaces.
__global__ void address_spaces(int first) {
  __shared__ int fixed[64];
  extern __shared__ int dynamic[];
  __shared__ int* volatile pointers[4];
  int own[4] = {};
  EXPECT(__isShared(fixed + first) && __isLocal(own + first) && __isGlobal(table) && !__isGlobal(dynamic));
  pointers[0] = fixed + 63, pointers[1] = dynamic + 15, pointers[2] = own + 3, pointers[3] = &table[5].x;
  for (int i = first; i < 4; ++i) {
    const int* pointer = pointers[i];
    EXPECT(!!__isShared(pointer) == (i < 2) && !!__isLocal(pointer) == (i == 2) &&
           !!__isGlobal(pointer) == (i == 3));
    if (i >= 2) continue;
    const unsigned address = unsigned(__cvta_generic_to_shared(pointer));
    asm volatile("st.shared.u32 [%0 + -4], %1;" ::"r"(address + 4), "r"(50 + i) : "memory");
    EXPECT(__cvta_shared_to_generic(address) == pointer);
  }
  EXPECT(fixed[63] == 50 && dynamic[15] == 51);
}

int main() {
  across_statements<<<1, 64>>>(~0u);
  approximations<<<1, 64>>>();
  CHECK_KERNEL();
  named_barriers<<<3, 96>>>();
  CHECK_KERNEL();
  memory_barriers<<<1, 96>>>();
  CHECK_KERNEL();
  address_spaces<<<2, 1, 64>>>(0);
  CHECK_KERNEL();
}

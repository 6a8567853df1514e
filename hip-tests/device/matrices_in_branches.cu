// `ldmatrix` and `mma` after lanes have gone their own ways, in loops whose length depends on the warp.
// DEVICES: cpu system
// RUN:
// RUN: [cpu] ROSEHIP_CPU=baseline
#include <cuda_fp16.h>

#include "cuda_support.h"

__device__ int number(int row, int column) { return (row * 7 + column * 3 + row * column) % 5; }

// Adds the product of the 16 by 16 matrix and the transpose of its first eight rows.
__device__ void add_product(float (&sums)[4], const half (*matrix)[16]) {
  const int lane = threadIdx.x % 32;
  const unsigned address = __cvta_generic_to_shared(&matrix[lane % 16][lane / 16 * 8]);
  unsigned a[4];
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(a[0]), "=r"(a[1]), "=r"(a[2]), "=r"(a[3])
               : "r"(address)
               : "memory");
  asm volatile(
      "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%4, %6}, "
      "{%0, %1, %2, %3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]));
}

template <bool TakesLock> __global__ void products() {
  __shared__ int lock, turns;
  extern __shared__ __align__(16) half matrix[][16];
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  for (int at = threadIdx.x; at < 256; at += blockDim.x) matrix[at / 16][at % 16] = number(at / 16, at % 16);
  if (threadIdx.x == 0) lock = turns = 0;
  __syncthreads();

  // The last warp is not whole, and takes no part.
  const int rounds = warp < 3 ? warp + 1 : 0;
  float sums[4] = {};
  for (int round = 0; round < rounds; ++round) {
    if (TakesLock && lane % 3 == round) {
      while (atomicCAS(&lock, 0, 1)) {
      }
      atomicAdd(&turns, 1);
      atomicExch(&lock, 0);
    }
    __syncwarp();
    add_product(sums, matrix);
  }
  for (int i = 0; i < 4; ++i) {
    int sum = 0;
    for (int k = 0; k < 16; ++k) sum += number(lane / 4 + i / 2 * 8, k) * number(lane % 4 * 2 + i % 2, k);
    EXPECT(sums[i] == rounds * sum);
  }
  __syncthreads();
  EXPECT(turns == (TakesLock ? 11 + 22 + 32 : 0));
}

int main() {
  for (auto kernel : {products<false>, products<true>}) {
    kernel<<<2, 100, 512>>>();
    CHECK_KERNEL();
  }
}

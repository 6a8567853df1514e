// Every atomic, on every type and scope, under contention in global and in shared memory.
#include "support.h"

#include <hip/hip_bf16.h>

template <class T> struct Cells {
  T add = 0, sub = 5000, min = 100, max = 0, exchanged = 0, handed_back = 0, swapped = 0;
  T bit_and = -1, bit_or = 0, bit_xor = 0;
};

struct Memory {
  Cells<int> i32;
  Cells<u32> u32_;
  Cells<i64> i64_;
  Cells<unsigned long> u64_;
  Cells<float> f32;
  Cells<double> f64;
  u32 up = 0, down = 0, tickets = 0;
  unsigned short shorts[2] = {};
  __half halves[2] = {};
  __half2 pair = {};
  __hip_bfloat16 bfloat = {};
};

#define CONTEND(suffix)                                                                                      \
  template <class T> __device__ void contend##suffix(Cells<T>& cells, int id) {                              \
    atomicAdd##suffix(&cells.add, id);                                                                       \
    atomicSub##suffix(&cells.sub, 2);                                                                        \
    atomicMin##suffix(&cells.min, T(id - 7));                                                                \
    atomicMax##suffix(&cells.max, T(id - 7));                                                                \
    atomicAdd##suffix(&cells.handed_back, atomicExch##suffix(&cells.exchanged, id));                         \
    for (T guess = 0, seen; (seen = atomicCAS##suffix(&cells.swapped, guess, guess + 3)) != guess;)          \
      guess = seen;                                                                                          \
    if constexpr (std::is_integral_v<T>) {                                                                   \
      atomicAnd##suffix(&cells.bit_and, ~(T(1) << id % 20));                                                 \
      atomicOr##suffix(&cells.bit_or, T(1) << id % (8 * sizeof(T) - 1));                                     \
      atomicXor##suffix(&cells.bit_xor, id + 1);                                                             \
    }                                                                                                        \
  }                                                                                                          \
  __device__ void contend##suffix(Memory& memory, int id) {                                                  \
    contend##suffix(memory.i32, id), contend##suffix(memory.u32_, id), contend##suffix(memory.i64_, id);     \
    contend##suffix(memory.u64_, id), contend##suffix(memory.f32, id), contend##suffix(memory.f64, id);      \
    atomicAdd(&memory.tickets, atomicInc##suffix(&memory.up, 99));                                           \
    atomicDec##suffix(&memory.down, 99);                                                                     \
    for (unsigned short guess = 0, seen;                                                                     \
         (seen = atomicCAS##suffix(&memory.shorts[id % 2], guess, guess + 1)) != guess;)                     \
      guess = seen;                                                                                          \
    atomicAdd(&memory.halves[id % 2], __half(1 + id % 2));                                                   \
    atomicAdd(&memory.pair, __floats2half2_rn(1, -2));                                                       \
    if (id < 200) atomicAdd(&memory.bfloat, __hip_bfloat16(1));                                              \
  }
CONTEND()
CONTEND(_block)
CONTEND(_system)

__global__ void in_global(Memory* memory) {
  contend(memory[0], blockIdx.x * blockDim.x + threadIdx.x);
  contend_system(memory[1], blockIdx.x * blockDim.x + threadIdx.x);
}

__global__ void in_shared(Memory* memory) {
  __shared__ alignas(Memory) char bytes[sizeof(Memory)];
  Memory* shared = reinterpret_cast<Memory*>(bytes);
  if (threadIdx.x == 0) new (shared) Memory;
  __syncthreads();
  contend_block(*shared, threadIdx.x);
  __syncthreads();
  if (threadIdx.x == 0) *memory = *shared;
}

template <class T> void verify(const Cells<T>& cells, int count) {
  CHECK_EQ(cells.add, count * (count - 1) / 2);
  CHECK_EQ(cells.sub, 5000 - 2 * count);
  CHECK_EQ(cells.min, std::is_signed_v<T> ? T(-7) : T(0));
  CHECK_EQ(cells.max, std::is_signed_v<T> ? T(count - 8) : T(-1));
  CHECK_EQ(cells.exchanged + cells.handed_back, cells.add);
  CHECK_EQ(cells.swapped, 3 * count);
  if constexpr (std::is_integral_v<T>) {
    CHECK_EQ(cells.bit_and, T(-(1 << 20)));
    CHECK_EQ(cells.bit_or, std::numeric_limits<std::make_signed_t<T>>::max());
    CHECK_EQ(cells.bit_xor, count);
  }
}

void verify(const Memory& memory, int count) {
  verify(memory.i32, count), verify(memory.u32_, count), verify(memory.i64_, count);
  verify(memory.u64_, count), verify(memory.f32, count), verify(memory.f64, count);
  const int rest = count % 100;
  CHECK_EQ(memory.up, rest);
  CHECK_EQ(memory.down, 100 - rest);
  CHECK_EQ(memory.tickets, count / 100 * 4950 + rest * (rest - 1) / 2);
  CHECK(memory.shorts[0] == count / 2 && memory.shorts[1] == count / 2);
  CHECK(float(memory.halves[0]) == count / 2 && float(memory.halves[1]) == count);
  CHECK(float(memory.pair.x) == count && float(memory.pair.y) == -2 * count && float(memory.bfloat) == 200);
}

// The last block to finish sees what all the others wrote before their fences.
__global__ void sum_in_last_block(volatile u32* partial, u32* finished, u32* total) {
  partial[blockIdx.x] = blockIdx.x;
  __threadfence();
  if (atomicAdd(finished, 1) != gridDim.x - 1) return;
  __threadfence_system();
  for (u32 block = 0; block < gridDim.x; ++block) *total += partial[block];
}

int main() {
  Buffer<Memory> memory(3);
  in_global<<<16, 64>>>(memory.data);
  in_shared<<<1, 256>>>(memory.data + 2);
  const auto results = memory.read();
  verify(results[0], 1024), verify(results[1], 1024), verify(results[2], 256);

  Buffer<u32> words(502);
  sum_in_last_block<<<500, 1>>>(words.data + 2, words.data + 1, words.data);
  CHECK_EQ(words.read()[0], 500 * 499 / 2);
}

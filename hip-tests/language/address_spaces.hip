// Static and dynamic shared memory, and pointers whose address space is known only at run time.
// OPT: -O0 -O3
#include "parts/outputs.h"

constexpr unsigned THREADS = 96;

__device__ __noinline__ void add_to(int* target, int amount) { *target += amount; }

__device__ int* dynamic_memory() {
  extern __shared__ int under_another_name[];
  return under_another_name;
}

__global__ void shared_memory(int* out) {
  extern __shared__ __attribute__((aligned(16))) int4 dynamic[];
  __shared__ char before[3];
  __shared__ int fixed[THREADS];
  const int t = threadIdx.x;
  before[t % 3] = 1;
  fixed[t] = t + blockIdx.x;
  dynamic[t] = make_int4(t, 2 * t, 3 * t, 4 * t);
  __syncthreads();
  const int other = THREADS - 1 - t;
  out[blockIdx.x * THREADS + t] =
      fixed[other] + dynamic_memory()[4 * other + 2] + before[t % 3] + size_t(dynamic) % 16;
}

__global__ void any_space(int* out, int* global) {
  __shared__ int shared[THREADS];
  __shared__ int* stored[THREADS];
  const int t = threadIdx.x;
  int own[2] = {1000 + t, 5};
  shared[t] = 2000 + t;
  global[t] = 3000 + t;
  int* const choices[] = {own, shared + t, global + t};
  stored[t] = choices[t % 3];
  __syncthreads();
  add_to(stored[t], 10);
  if (t % 3 != 0) atomicAdd(stored[t], 10);
  int* const rounded = reinterpret_cast<int*>(reinterpret_cast<size_t>(stored[t]) & ~size_t(3));
  __syncthreads();
  int* const maybe = t % 2 ? shared : nullptr;
  out[t] = *rounded + own[0] + shared[(t + 3) % THREADS] + (maybe == nullptr);
}

int main() {
  Outputs<int> out(3 * THREADS);
  shared_memory<<<3, THREADS, THREADS * sizeof(int4)>>>(out.data);
  out.expect("shared", [](size_t i) { return 4 * (THREADS - 1 - i % THREADS) + i / THREADS + 1; });

  Outputs<int> sums(THREADS), global(THREADS);
  any_space<<<1, THREADS>>>(sums.data, global.data);
  sums.expect("any space", [](int t) {
    const int values[] = {1010 + t, 2020 + t, 3020 + t};
    return values[t % 3] + (t % 3 == 0 ? 1010 : 1000) + t + (t % 3 == 1 ? 2020 : 2000) + (t + 3) % THREADS +
           (t % 2 == 0);
  });
}

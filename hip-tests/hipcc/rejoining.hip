// The optimiser leaves a warp's lanes together after a branch on the lane, though it could give each arm its
// own loop.
// OPT: -O3
// DEVICES: once
#include "buffer.h"

constexpr int rows = 5;

__global__ void broadcast(int* out, int count) {
  __shared__ volatile int slot;
  int sum = 0;
  for (int row = 0; row < count; ++row) {
    if (threadIdx.x == 0) slot = row;
    sum += slot;
  }
  out[threadIdx.x] = sum;
}

__global__ void sum_rows(int* out, int count) {
  __shared__ volatile int partial[32];
  const int lane = threadIdx.x;
  for (int row = 0; row < count; ++row) {
    int sum = partial[lane] = row;
    for (int distance = 16; distance; distance /= 2)
      if (lane < distance) partial[lane] = sum += partial[lane + distance];
    sum = partial[0];
    if (lane == 0) out[row] = sum;
  }
}

__global__ void take_rows(int* next, int* out, int* taken, int count) {
  for (;;) {
    int row = 0;
    if (threadIdx.x == 0) row = atomicAdd(next, 1);
    row = __shfl(row, 0);
    if (row >= count) break;
    out[row * 32 + threadIdx.x] = 1;
    if (threadIdx.x == 0) taken[row] = 1;
  }
}

__global__ void count_under_lock(int* lock, volatile int* counts) {
  if (threadIdx.x == 0)
    while (atomicCAS(lock, 0, 1) != 0) {
    }
  __threadfence();
  counts[threadIdx.x] = counts[threadIdx.x] + 1;
  __threadfence();
  if (threadIdx.x == 0) atomicExch(lock, 0);
}

int main() {
  Buffer<int> sums(32), totals(rows), next(1), marks(rows * 32), taken(rows);
  broadcast<<<1, 32>>>(sums.data, rows);
  CHECK(sums.read() == std::vector<int>(32, 10));
  sum_rows<<<1, 32>>>(totals.data, rows);
  CHECK(totals.read() == std::vector<int>{0, 32, 64, 96, 128});
  take_rows<<<1, 32>>>(next.data, marks.data, taken.data, rows);
  CHECK(marks.read() == std::vector<int>(rows * 32, 1));
  CHECK(taken.read() == std::vector<int>(rows, 1));

  Buffer<int> lock(1), counts(32);
  count_under_lock<<<2, dim3(32, 2)>>>(lock.data, counts.data);
  CHECK(counts.read() == std::vector<int>(32, 4));
}

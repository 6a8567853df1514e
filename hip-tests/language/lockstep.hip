// Warps that work through plain shared memory with no barrier, and kernels that only look as if they did.
// OPT: -O0 -O3
#include "parts/outputs.h"

#include <cassert>

// Each warp transposes a tile through plain shared memory, with nothing but lockstep to order the steps.
__global__ void transposes_in_lockstep(int* out, int tiles) {
  __shared__ int tile[3][32][32];
  const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  for (int number = warp; number < tiles; number += 3) {
    for (int row = 0; row < 32; row++) tile[warp][row][lane] = 1024 * number + 32 * row + lane;
    for (int row = 0; row < 32; row++) out[1024 * number + 32 * row + lane] = tile[warp][lane][row];
  }
}

__global__ void reads_neighbours_in_lockstep(int* out) {
  __shared__ int values[33], last;
  const int t = threadIdx.x;
  values[t] = t * t;
  const int next = t < 31 ? values[t + 1] : 0;
  if (t == 31) last = 1000;
  out[t] = next + last;
}

// A warp of this block holds two rows.
__global__ void swaps_rows(int* out) {
  __shared__ int rows[4][32];
  const int x = threadIdx.x, y = threadIdx.y;
  rows[y][x] = 100 * y + x;
  out[16 * y + x] = rows[y ^ 1][x];
}

// An assertion, an atomic load and a lock elsewhere in the kernel change nothing.
__global__ void scans(int* out, int width, int* lock) {
  __shared__ int sums[64];
  const int t = threadIdx.x;
  sums[t] = 1;
  __syncthreads();
  for (int distance = 1; distance < width; distance *= 2)
    if (t % 32 >= distance) {
      assert(sums[t] > 0);
      sums[t] += sums[t - distance];
    }
  while (atomicCAS(lock, 0, 1) != 0) continue;
  atomicExch(lock, 0);
  __syncthreads();
  out[t] = sums[t] + __hip_atomic_load(lock + 1, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}

__global__ void rotates_in_global_memory(volatile int* out) {
  const int t = threadIdx.x;
  out[t] = t;
  for (int round = 0; round < 3; round++) out[t] = out[t / 32 * 32 + (t + 1) % 32];
}

// The first lane takes a lock for its warp, and nothing but lockstep holds the other lanes back.
__global__ void locks_for_the_warp(volatile int* out, int* lock) {
  const int lane = threadIdx.x % 32;
  while (lane == 0 && atomicCAS(lock, 0, 1) != 0) continue;
  __threadfence();
  out[lane] += lane;
  __threadfence();
  if (lane == 0) atomicExch(lock, 0);
}

__device__ int sum_of_warp(volatile int* words, int lane, int value) {
  words[lane] = value;
  for (int distance = 16; distance > 0; distance /= 2)
    if (lane < distance) words[lane] += words[lane + distance];
  return words[0];
}

// A warp for each row. Its lanes wait for earlier rows, and its loops' ends depend on shared memory.
__global__ void solves_by_warps(volatile int* out, volatile int* ready) {
  __shared__ int words[256], arrivals[8];
  const int row = threadIdx.x / 32, lane = threadIdx.x % 32;
  volatile int* own = words + 32 * row;
  own[lane] = 2 * lane;
  int low = 0, sum = 0;
  for (int high = 31; low < high;)
    own[(low + high) / 2] <= lane ? low = (low + high) / 2 + 1 : high = (low + high) / 2;
  if (lane == 31) atomicExch(arrivals + row, 0);
  atomicAdd(arrivals + row, low == lane / 2 + 1);
  const int all = atomicOr(arrivals + row, 0);
  for (int other = lane; other < row; other += 32) {
    while (!ready[other]) continue;
    sum += out[other];
  }
  sum = sum_of_warp(own, lane, sum);
  if (lane == 0) {
    out[row] = sum + all;
    __threadfence();
    ready[row] = 1;
  }
}

// It was written for 64 lanes, as its constants show.
__global__ void sums_a_wave_of_64(int* out) {
  int sum = threadIdx.x;
  for (int offset = 32; offset > 0; offset /= 2) sum += __shfl_xor(sum, offset);
  out[threadIdx.x] = sum;
}

// A warp that has the lock cannot wait for one that spins on it.
__global__ void takes_tickets(int* out, int* lock, int place) {
  __shared__ int own[64][4];
  const int t = threadIdx.x;
  if (t % 32 != 0) return;
  const int ticket = atomicAdd(&lock[0], 1);
  while (atomicAdd(&lock[1], 0) != ticket) continue;
  for (int i = 0; i < 4; i++) own[t][i] = t + i;
  out[t] = own[t][place];
  atomicAdd(&lock[1], 1);
}

// Threads see the flag in different rounds.
__global__ void stops_when_found(int* out, int* found, int place) {
  __shared__ int own[64][4];
  const int t = threadIdx.x;
  int wrong = 0;
  for (int round = 0; round < 1000 && !*found; round++) {
    if (t == 20 && round == 3) *found = 1;
    for (int i = 0; i < 4; i++) own[t][i] = t + i * round;
    wrong += own[t][place] != t + place * round;
  }
  out[t] = t + wrong;
}

int main() {
  Outputs<int> tiles(7 * 1024);
  transposes_in_lockstep<<<1, 96>>>(tiles.data, 7);
  tiles.expect("tiles", [](int i) { return i / 1024 * 1024 + i % 32 * 32 + i / 32 % 32; });

  Outputs<int> neighbours(32);
  reads_neighbours_in_lockstep<<<1, 32>>>(neighbours.data);
  neighbours.expect("neighbours", [](int t) { return 1000 + (t < 31 ? (t + 1) * (t + 1) : 0); });

  Outputs<int> swapped(64);
  swaps_rows<<<1, dim3(16, 4)>>>(swapped.data);
  swapped.expect("swapped", [](int i) { return 100 * (i / 16 ^ 1) + i % 16; });

  Outputs<int> sums(64), words(2);
  scans<<<1, 64>>>(sums.data, 32, words.data);
  sums.expect("sums", [](int t) { return t % 32 + 1; });

  Outputs<int> rotated(64);
  rotates_in_global_memory<<<1, 64>>>(rotated.data);
  rotated.expect("rotated", [](int t) { return t / 32 * 32 + (t + 3) % 32; });

  Outputs<int> added(32);
  locks_for_the_warp<<<2, 96>>>(added.data, words.data);
  added.expect("added", [](int lane) { return 6 * lane; });

  Outputs<int> solved(8), ready(8);
  solves_by_warps<<<1, 256>>>(solved.data, ready.data);
  solved.expect("solved", [](int row) { return 32 << row; });

  Outputs<int> wide(128);
  sums_a_wave_of_64<<<1, 128>>>(wide.data);
  wide.expect("wide", [](int t) { return 2016 + t / 64 * 64 * 64; });

  Outputs<int> served(64), lock(2);
  takes_tickets<<<1, 64>>>(served.data, lock.data, 2);
  served.expect("served", [](int t) { return t % 32 ? 0 : t + 2; });

  Outputs<int> stopped(64), found(1);
  stops_when_found<<<1, 64>>>(stopped.data, found.data, 2);
  stopped.expect("stopped", [](int t) { return t; });
}

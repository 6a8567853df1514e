// Locks and flags that work under CUDA: between lanes, between warps, and on earlier blocks.
// OPT: -O0 -O3
#include "parts/outputs.h"

enum Kind { with_own_number, with_bit, tested_first, with_ticket, with_count, with_retry };

template <Kind kind> struct Lock {
  int* words;

  __device__ void acquire() {
    if (kind == with_own_number)
      while (atomicCAS(words, 0, threadIdx.x + 1) != 0) continue;
    if (kind == with_bit)
      while (atomicOr(words, 1) & 1) continue;
    if (kind == tested_first) do {
        while (*static_cast<volatile int*>(words) != 0) continue;
      } while (atomicCAS(words, 0, 1) != 0);
    if (kind == with_ticket)
      for (const int ticket = atomicAdd(words + 1, 1); atomicAdd(words, 0) != ticket;) continue;
    if (kind == with_count)
      while (atomicAdd(words, 1) != 0) continue;
    if (kind == with_retry)
      for (int old = *words, seen = ~old; old != seen || old & 1;)
        seen = old, old = atomicCAS(words, seen, seen | 1);
    __threadfence();
  }

  __device__ void release() {
    __threadfence();
    kind == with_ticket ? atomicAdd(words, 1) : atomicExch(words, 0);
  }
};

// First each thread takes a lock in shared memory, and then each warp one in global memory.
template <Kind kind> __global__ void take_turns(int* out, int* lock_words) {
  __shared__ int shared_words[2];
  __shared__ volatile int total;
  if (threadIdx.x == 0) shared_words[0] = shared_words[1] = total = 0;
  __syncthreads();
  Lock<kind> for_threads{shared_words}, for_warps{lock_words};
  for_threads.acquire();
  total = total + threadIdx.x;
  for_threads.release();
  __syncthreads();

  const int lane = threadIdx.x % 32;
  if (lane == 0) for_warps.acquire();
  __syncwarp();
  static_cast<volatile int*>(out)[lane] += total + lane;
  __threadfence();
  __syncwarp();
  if (lane == 0) for_warps.release();
}

// Each row waits for the one before and for one further back.
__global__ void solves(int* out, volatile int* ready) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  int depth = 0;
  for (int step = 0; step < 2 && row > 0; step++) {
    const int other = step ? row / 2 : row - 1;
    while (!ready[other]) continue;
    __threadfence();
    depth = max(depth, static_cast<volatile int*>(out)[other] + 1);
  }
  out[row] = depth;
  __threadfence();
  ready[row] = 1;
}

// A lane waits for one of its own warp, which sets the flag only further down.
__global__ void waits_for_a_lane(int* out) {
  __shared__ volatile int flag, message;
  if (threadIdx.x == 0) flag = 0;
  __syncthreads();
  if (threadIdx.x == 0) {
    while (!flag) continue;
    *out = message;
  }
  if (threadIdx.x == 5) {
    message = 42;
    __threadfence_block();
    flag = 1;
  }
}

// Consumers let go of the lock and try again while there is nothing to take.
__global__ void hands_over(int* out, int* lock, volatile int* stock) {
  const bool consumes = threadIdx.x < 16;
  for (bool done = false; !done;) {
    while (atomicCAS(lock, 0, 1) != 0) continue;
    __threadfence();
    done = !consumes || *stock > 0;
    if (done) *stock = *stock + (consumes ? -1 : 1);
    __threadfence();
    atomicExch(lock, 0);
  }
  out[threadIdx.x] = 1;
}

// The first thread with a key fills its slot of a hash table, and the others wait for that.
__global__ void shares_slots(int* out, int* states, volatile int* keys) {
  const int key = threadIdx.x % 7 + 1;
  int slot = key % 3;
  for (;;) {
    const int state = atomicCAS(states + slot, 0, 1);
    if (state == 0) {
      keys[slot] = key;
      __threadfence();
      atomicExch(states + slot, 2);
      break;
    }
    if (state == 1) continue;
    if (keys[slot] == key) break;
    slot = (slot + 1) % 16;
  }
  out[threadIdx.x] = keys[slot];
}

template <Kind kind> void check_lock() {
  Outputs<int> sums(32), words(2);
  take_turns<kind><<<2, 96>>>(sums.data, words.data);
  sums.expect("sums", [](int lane) { return 6 * (95 * 48 + lane); });
}

// A lane waits for another warp, which waits for a later lane of the first.
template <bool consumes> __global__ void waits_through_a_warp(int* heard, volatile int* passed) {
  __shared__ int request;
  __shared__ volatile int answer;
  if (threadIdx.x == 0) request = answer = 0;
  __syncthreads();
  if (threadIdx.x == 0)
    while ((*heard = answer) == 0) continue;
  // These keep the three branches from becoming one switch.
  passed[threadIdx.x] = 1;
  if (threadIdx.x == 32) {
    int asked = 0;
    while (!asked) asked = consumes ? atomicExch(&request, 0) : atomicOr(&request, 0);
    answer = asked + 1;
  }
  passed[threadIdx.x] = 2;
  if (threadIdx.x == 1) atomicExch(&request, 6);
}

// The odd and the even lanes wait at two barriers.
__global__ void barriers_on_both_sides(int* seen) {
  __shared__ int values[64];
  const int t = threadIdx.x;
  values[t] = 0;
  __syncthreads();
  if (t % 2) {
    values[t] = t;
    asm volatile("barrier.sync 0;" ::: "memory");
    seen[t] = values[t ^ 33] - 100;
  } else {
    values[t] = t + 100;
    asm volatile("{ barrier.sync 0; }" ::: "memory");
    seen[t] = values[t ^ 33];
  }
}

int main() {
  check_lock<with_own_number>();
  check_lock<with_bit>();
  check_lock<tested_first>();
  check_lock<with_ticket>();
  check_lock<with_count>();
  check_lock<with_retry>();

  Outputs<int> depths(192), ready(192);
  solves<<<3, 64>>>(depths.data, ready.data);
  depths.expect("depths", [](int row) { return row; });

  Outputs<int> served(32), lock(1), stock(1);
  hands_over<<<1, 32>>>(served.data, lock.data, stock.data);
  served.expect("served", [](int) { return 1; });
  stock.expect("stock", [](int) { return 0; });

  Outputs<int> found(64), states(16), keys(16);
  shares_slots<<<1, 64>>>(found.data, states.data, keys.data);
  found.expect("found", [](int t) { return t % 7 + 1; });

  Outputs<int> heard(1);
  waits_for_a_lane<<<1, 32>>>(heard.data);
  heard.expect("heard", [](int) { return 42; });
  for (auto relay : {waits_through_a_warp<false>, waits_through_a_warp<true>}) {
    relay<<<1, 64>>>(heard.data, found.data);
    heard.expect("relayed", [](int) { return 7; });
  }

  barriers_on_both_sides<<<1, 64>>>(found.data);
  found.expect("seen", [](int t) { return t ^ 33; });
}

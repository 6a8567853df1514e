// Barriers and warp operations that some threads never reach.
// OPT: -O0 -O3
#include "parts/outputs.h"

__global__ void returns_early(int* out) {
  __shared__ int values[64];
  const int t = threadIdx.x;
  if (t > 10) return;
  values[t] = 10 * t;
  __syncthreads();
  out[t] = values[10 - t] + __syncthreads_count(t % 2);
}

// Half of the remaining threads leave in each round.
__global__ void leaves_in_rounds(int* out) {
  __shared__ int values[256];
  const unsigned t = threadIdx.x;
  values[t] = t + blockIdx.x;
  for (unsigned half = 128; half > 0; half /= 2) {
    __syncthreads();
    if (t >= half) return;
    values[t] += values[t + half];
  }
  out[blockIdx.x] = values[0];
}

// The first warp finishes a sum, in both traditional ways, while the others wait at a barrier.
__global__ void first_warp_finishes(int* out) {
  __shared__ int values[96], totals[2];
  const int t = threadIdx.y * blockDim.x + threadIdx.x;
  values[t] = t * t;
  __syncthreads();
  if (t < 32) {
    int sum = values[t] + values[t + 32] + values[t + 64];
    volatile int* steps = values;
    steps[t] = sum;
    for (int distance = 16; distance > 0; distance /= 2) {
      sum += __shfl_down(sum, distance);
      steps[t] += steps[t + distance];
    }
    if (t == 0) totals[0] = sum, totals[1] = steps[0];
  }
  __syncthreads();
  out[t] = totals[t % 2];
}

// Lanes meet at a `_sync` operation from different places in the code.
__global__ void meets_across_branches(int* out) {
  __shared__ int values[64];
  const int t = threadIdx.x;
  if (t % 2) {
    values[t] = t;
    __syncwarp();
    out[t] = values[t - 1];
  } else {
    values[t] = -t;
    __syncwarp();
    out[t] = 2 * values[t + 1];
  }
}

// What another thread stores is seen after each kind of barrier, even through `__restrict__`.
__global__ void restricted(int* __restrict__ out, int* __restrict__ word, int writer) {
  const int t = threadIdx.x;
  int seen = 0;
  auto pass = [&](int value, auto barrier) {
    seen += *word;
    barrier();
    if (t == writer) *word = value;
    barrier();
  };
  pass(1, [] { __syncthreads(); });
  pass(10, [] { __syncthreads_or(1); });
  pass(100, [] { __syncwarp(); });
  out[t] = seen + *word;
}

#pragma clang diagnostic ignored "-Wsometimes-uninitialized"
// Only the first lane sets the variable that all of them pass to the shuffle.
__global__ void broadcasts(int* out, int* next) {
  int start;
  if (threadIdx.x == 0) start = atomicAdd(next, 32) + 5;
  out[threadIdx.x] = __shfl_sync(~0ull, start, 0);
}

// The first warp waits for a flag from the last. Then each warp works as a whole under one lock.
__global__ void waits_for_warps(int* out, int* lock) {
  __shared__ int flag;
  const int lane = threadIdx.x % 32;
  if (threadIdx.x == 0) flag = 0;
  __syncthreads();
  if (threadIdx.x == 64) atomicExch(&flag, 1);
  while (threadIdx.x == 0 && atomicAdd(&flag, 0) == 0) continue;

  while (lane == 0 && atomicCAS(lock, 0, 1) != 0) continue;
  __syncwarp();
  static_cast<volatile int*>(out)[lane] += lane;
  __threadfence();
  __syncwarp();
  if (lane == 0) atomicExch(lock, 0);
}

// The two sides of a branch vote together afterwards, although some lanes returned inside it.
__global__ void rejoins_after_returns(int* out, int rounds) {
  const int t = threadIdx.x;
  for (int round = 0; round < (t + rounds) % 4; round++) {
    if (t % 7 == round) return;
    out[t] += 100;
  }
  if (t % 2) {
    out[t] += __popcll(__ballot(1));
  } else if (t % 3 == 0) {
    if (t % 4 == 0) return;
    out[t] += 1000;
  }
  for (int round = 0; round <= rounds; round++) out[t] += 10000 * __popcll(__ballot(1));
}

// What a warp stores on its way out is seen after the barrier that it never reaches.
__global__ void stores_before_returning(int* out, int rounds) {
  __shared__ int parting[192];
  const int t = threadIdx.x;
  int sum = 0;
  for (int round = 0; round < rounds; round++) {
    if (t / 32 == round) break;
    __syncthreads();
    sum += parting[32 * round];
  }
  parting[t] = out[t] = sum + 1;
}

// The first warp polls, with a shuffle in its loop, for what the second only stores further down.
__global__ void polls_for_later_code(int* out) {
  __shared__ volatile int flag;
  if (threadIdx.x == 0) flag = 0;
  __syncthreads();
  int seen = 0;
  while (threadIdx.x < 32 && (seen = __shfl(flag, 0)) == 0) continue;
  if (__shfl(threadIdx.x, 0) == 32) flag = 7;
  out[threadIdx.x] = seen;
}

// The same, where the first lane passes on what it sees through shared memory.
__global__ void polls_through_memory(int* out, int* flag) {
  __shared__ int seen;
  const int t = threadIdx.x;
  for (bool done = t >= 32; !done;) {
    if (t == 0) seen = atomicAdd(flag, 0);
    __syncwarp();
    if (seen) done = true, out[t] = seen;
    __syncwarp();
  }
  if (t == 32) atomicAdd(flag, 7);
  __syncthreads();
}

// The second warp leaves by way of a loop.
__global__ void loops_before_returning(int* out, int* next) {
  if (threadIdx.x >= 32) {
    while (atomicAdd(next, 1) < 100) continue;
    return;
  }
  __syncthreads();
  out[threadIdx.x] = atomicAdd(next, 0);
}

// A value that was loaded before a barrier stays as it was, whatever is stored after.
__global__ void keeps_what_it_loaded(int* out) {
  __shared__ int values[64];
  values[threadIdx.x] = threadIdx.x;
  __syncthreads();
  const int loaded = values[63 - threadIdx.x];
  __syncthreads();
  values[threadIdx.x] = 1000;
  __syncthreads();
  out[threadIdx.x] = loaded + values[threadIdx.x / 2];
}

// Barriers on one side of a branch that all threads take, and a sum after it.
__global__ void exchanges_in_a_branch(unsigned* out, int distance, int mode) {
  __shared__ unsigned values[256];
  const int t = threadIdx.y * blockDim.x + threadIdx.x, threads = blockDim.x * blockDim.y;
  unsigned value = out[t] + t;
  if (mode < 2) {
    value = value * 31 + t + blockIdx.x;
  } else {
    value += __shfl_down(value, distance & 31);
    values[t] = value;
    __syncthreads();
    value += values[(t + distance) % threads];
    __syncthreads();
  }
  values[t] = value;
  __syncthreads();
  for (int half = threads / 2; half > 0; half /= 2) {
    if (t < half) values[t] += values[t + half];
    __syncthreads();
  }
  out[t] += value + values[0];
}

int main() {
  const auto shuffled = [](int t) { return t + (t % 32 < 28 ? t + 4 : t); };
  const auto exchanged = [&](int t) { return shuffled(t) + shuffled((t + 4) % 128); };
  int total = 0;
  for (int t = 0; t < 128; t++) total += exchanged(t);
  Outputs<unsigned> branched(128);
  exchanges_in_a_branch<<<1, 128>>>(branched.data, 4, 2);
  branched.expect("branched", [&](int t) { return exchanged(t) + total; });

  Outputs<int> kept(64);
  keeps_what_it_loaded<<<1, 64>>>(kept.data);
  kept.expect("kept", [](int t) { return 1063 - t; });

  Outputs<int> parted(192);
  stores_before_returning<<<1, 192>>>(parted.data, 4);
  parted.expect("parted", [](int t) { return 1 << std::min(t / 32, 4); });

  Outputs<int> polled(64);
  polls_for_later_code<<<1, 64>>>(polled.data);
  polled.expect("polled", [](int t) { return t < 32 ? 7 : 0; });

  Outputs<int> told(32), flag(1);
  polls_through_memory<<<1, 64>>>(told.data, flag.data);
  told.expect("told", [](int) { return 7; });

  Outputs<int> totals(32), tickets(1);
  loops_before_returning<<<1, 64>>>(totals.data, tickets.data);
  totals.expect("totals", [](int) { return 132; });

  const auto leaves_loop = [](int t) { return t % 7 >= t % 4; };
  int odd = 0, all = 0;
  for (int t = 0; t < 32; t++) odd += leaves_loop(t) && t % 2, all += leaves_loop(t) && t % 12 != 0;
  Outputs<int> votes(32);
  rejoins_after_returns<<<1, 32>>>(votes.data, 0);
  votes.expect("votes", [&](int t) {
    if (!leaves_loop(t) || t % 12 == 0) return 100 * (leaves_loop(t) ? t % 4 : t % 7);
    return 100 * (t % 4) + (t % 2 ? odd : t % 3 == 0 ? 1000 : 0) + 10000 * all;
  });

  Outputs<int> early(64);
  returns_early<<<1, 64>>>(early.data);
  early.expect("early", [](int t) { return t > 10 ? 0 : 10 * (10 - t) + 5; });

  Outputs<int> rounds(5);
  leaves_in_rounds<<<5, 256>>>(rounds.data);
  rounds.expect("rounds", [](int block) { return 255 * 128 + 256 * block; });

  Outputs<int> sums(96);
  first_warp_finishes<<<1, dim3(8, 12)>>>(sums.data);
  sums.expect("sums", [](int) { return 95 * 96 * 191 / 6; });

  Outputs<int> met(64);
  meets_across_branches<<<1, 64>>>(met.data);
  met.expect("met", [](int t) { return t % 2 ? 1 - t : 2 * (t + 1); });

  Outputs<int> seen(32), word(1);
  restricted<<<1, 32>>>(seen.data, word.data, 5);
  seen.expect("seen", [](int) { return 111; });

  Outputs<int> starts(32), next(1);
  broadcasts<<<1, 32>>>(starts.data, next.data);
  starts.expect("starts", [](int) { return 5; });
  next.expect("next", [](int) { return 32; });

  Outputs<int> turns(32), lock(1);
  waits_for_warps<<<1, 96>>>(turns.data, lock.data);
  turns.expect("turns", [](int lane) { return 3 * lane; });
}

// Warp functions in whole and partial warps, in blocks of one to three dimensions, and under divergence.
// TIMEOUT: 180
#include "support.h"

#include <hip/hip_fp16.h>

struct Odd {
  char bytes[7];
};

struct Place {
  int thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  int threads = blockDim.x * blockDim.y * blockDim.z;
  int lane = thread % 32, base = thread - lane, lanes = min(32, threads - base);
  u32 all = ~0u >> (32 - lanes);
};

__global__ void shuffles() {
  const auto [thread, threads, lane, base, lanes, all] = Place();
  EXPECT(warpSize == 32 && int(__lane_id()) == lane && __lanemask_lt() + 1 == 1u << lane);
  EXPECT(__shfl(thread, 0) == base);
  EXPECT(__shfl_up(thread, 3) == (lane < 3 ? thread : thread - 3));
  EXPECT(__shfl_up_sync(~0ull, thread + 0.5, 1, 8) == (lane % 8 ? thread - 0.5 : thread + 0.5));
  EXPECT(__shfl_sync(all, i64(thread) << 33, 4, 4) == i64(thread & ~3) << 33);
  EXPECT(float(__shfl(__half(lane), 0)) == 0 &&
         __shfl(Odd{{1, 2, 3, 4, 5, 6, char(base)}}, 0).bytes[6] == char(base));

  // What comes from a lane that does not exist is undefined.
  const int down = __shfl_down(thread, 16);
  EXPECT(lane >= 16 ? down == thread : lane + 16 >= lanes || down == thread + 16);
  const float across = __shfl_xor_sync(all, float(thread), 5);
  EXPECT((lane ^ 5) >= lanes || across == (thread ^ 5));
  const int narrow = __shfl_xor(thread, 4, 4);
  EXPECT(narrow == (lane & 4 ? thread ^ 4 : thread));
}

__global__ void votes() {
  const auto [thread, threads, lane, base, lanes, all] = Place();
  EXPECT(__activemask() == all);
  EXPECT(__ballot(lane % 3 == 0) == (all & 0x49249249));
  EXPECT(__all(lane < 20) == (lanes <= 20));
  EXPECT(__any_sync(all, lane == 20) == (lanes > 20));
  EXPECT(__match_any_sync(all, i64(lane % 4) << 40) == (all & 0x11111111u << lane % 4));
  int same;
  EXPECT(__match_all_sync(all, 0.5 * base, &same) == all && same);
  EXPECT(__match_all(lane / 8, &same) == (lanes <= 8 ? all : 0) && same == (lanes <= 8));
  EXPECT(__reduce_add_sync(all, lane) == lanes * (lanes - 1) / 2);
  EXPECT(__reduce_min_sync(all, -lane) == 1 - lanes);
  EXPECT(__reduce_max_sync(all, u32(thread)) == u32(base + lanes - 1));
  EXPECT(__reduce_xor_sync(all, 1u << lane) == all);

  EXPECT(__syncthreads_count(thread % 3 == 0) == (threads + 2) / 3);
  EXPECT(__syncthreads_and(thread < 50) == (threads <= 50));
  EXPECT(__syncthreads_or(thread == 50) == (threads > 50));
}

__global__ void diverging() {
  const auto [thread, threads, lane, base, lanes, all] = Place();
  const u32 odd = all & 0xaaaaaaaa;
  if (lane % 2) {
    EXPECT(__shfl_sync(odd, thread, 1) == base + 1);
    EXPECT(__reduce_add_sync(odd, 1) == lanes / 2);
  } else {
    EXPECT(__ballot_sync(all & ~odd, lane >= 4) == (all & 0x55555550));
  }
  __syncwarp();

  // One lane leaves on each turn.
  for (int turn = 0; turn <= lane; ++turn)
    EXPECT(__shfl_sync(all & ~0u << turn, thread, turn) == base + turn);
  __syncwarp(all);

  __shared__ int slots[256];
  slots[thread] = thread;
  __syncwarp();
  EXPECT(slots[base + (lane + 1) % lanes] == base + (lane + 1) % lanes);

  // Only the first warp shuffles, while the others wait.
  if (base == 0) slots[thread] = __shfl_sync(all, thread + 100, lanes - 1);
  __syncthreads();
  EXPECT(slots[0] == 99 + min(threads, 32));

  if (lane % 4 == 3) return;
  EXPECT(__ballot_sync(~0u, 1) == (all & 0x77777777));
}

// A reduction that counts on the warp running in lockstep.
__global__ void through_volatile_memory() {
  __shared__ volatile int sums[64];
  sums[threadIdx.x] = threadIdx.x;
  __syncthreads();
  if (threadIdx.x >= 32) return;
  for (int step = 32; step; step /= 2) sums[threadIdx.x] = sums[threadIdx.x] + sums[threadIdx.x + step];
  if (threadIdx.x == 0) EXPECT(sums[0] == 64 * 63 / 2);
}

int main() {
  for (dim3 block : {dim3(8, 12), dim3(3, 5, 3)}) {
    shuffles<<<2, block>>>();
    votes<<<2, block>>>();
    diverging<<<2, block>>>();
    CHECK_KERNEL();
  }
  shuffles<<<2, 256>>>();
  through_volatile_memory<<<2, 64>>>();
  CHECK_KERNEL();
}

// libcu++'s barriers and pipelines, with cooperative groups' tiles of several warps.
// DEVICES: once
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuda/barrier>
#include <cuda/pipeline>

#include "../device/cuda_support.h"

namespace cg = cooperative_groups;

constexpr int threads = 128, batches = 5;
__device__ __align__(16) int numbers[batches * threads];

__global__ void count() { numbers[blockIdx.x * threads + threadIdx.x] = blockIdx.x * threads + threadIdx.x; }

__global__ void copy_to_barrier() {
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  __shared__ __align__(16) int staged[threads];
  const auto block = cg::this_thread_block();
  if (threadIdx.x == 0) init(&barrier, threads);
  block.sync();
  for (int batch = 0; batch < batches; ++batch) {
    cuda::memcpy_async(block, staged, numbers + batch * threads, cuda::aligned_size_t<16>(sizeof staged),
                       barrier);
    barrier.arrive_and_wait();
    EXPECT(staged[threads - 1 - threadIdx.x] == (batch + 1) * threads - 1 - int(threadIdx.x));
    barrier.wait(barrier.arrive());
  }
}

// The first warp fetches for the others, up to two batches ahead.
__global__ void produce_and_consume() {
  __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
  __shared__ int staged[2][threads];
  const auto block = cg::this_thread_block();
  const auto warp = cg::tiled_partition<32>(block);
  const bool produces = warp.meta_group_rank() == 0;
  auto pipeline = cuda::make_pipeline(
      block, &state, produces ? cuda::pipeline_role::producer : cuda::pipeline_role::consumer);
  for (int batch = 0; batch < batches; ++batch) {
    if (produces) {
      pipeline.producer_acquire();
      cuda::memcpy_async(warp, staged[batch % 2], numbers + batch * threads, sizeof *staged, pipeline);
      pipeline.producer_commit();
    } else {
      pipeline.consumer_wait();
      EXPECT(staged[batch % 2][threadIdx.x] == batch * threads + int(threadIdx.x));
      pipeline.consumer_release();
    }
  }
}

__device__ int totals[2];

__global__ void wide_tiles() {
  __shared__ cg::block_tile_memory<threads> memory;
  const auto tile = cg::tiled_partition<64>(cg::this_thread_block(memory));
  const int rank = tile.thread_rank(), which = tile.meta_group_rank();
  EXPECT(rank == int(threadIdx.x) % 64 && which == int(threadIdx.x) / 64);
  // One tile goes on alone.
  if (which == 1) EXPECT(tile.shfl(threadIdx.x, 40) == 104 && tile.any(rank == 63) && !tile.all(rank != 35));
  EXPECT(cg::reduce(tile, rank + which, cg::plus<int>()) == 63 * 32 + 64 * which);
  EXPECT(cg::exclusive_scan(tile, rank + 1) == rank * (rank + 1) / 2);
  EXPECT(cg::invoke_one_broadcast(tile, [&] { return which + 7; }) == which + 7);
  cuda::atomic_ref<int, cuda::thread_scope_device> total(totals[which]);
  EXPECT(cg::inclusive_scan_update(tile, total, 2) == 2 * rank + 2);
  cg::reduce_update_async(tile, total, 1, cg::plus<int>());
  __syncthreads();
  EXPECT(total == 3 * 64);
}

int main() {
  count<<<batches, threads>>>();
  for (auto kernel : {copy_to_barrier, produce_and_consume, wide_tiles}) {
    kernel<<<1, threads>>>();
    CHECK_KERNEL();
  }
}

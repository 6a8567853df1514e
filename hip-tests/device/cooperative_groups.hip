// Blocks, tiles, groups of active lanes and the grid.
#include "support.h"

#include <hip/hip_cooperative_groups.h>

namespace cg = cooperative_groups;

// Takes any group.
__device__ int sum_through_memory(cg::thread_group group, int* slots, int value) {
  slots[group.thread_rank()] = value;
  group.sync();
  int sum = 0;
  for (u32 i = 0; i < group.size(); ++i) sum += slots[i];
  group.sync();
  return sum;
}

template <u32 Size, class Parent> __device__ void check_tile(const Parent& parent) {
  const cg::thread_block_tile<Size> tile = cg::tiled_partition<Size>(parent);
  const u32 outer = parent.thread_rank(), rank = outer % Size;
  EXPECT(tile.size() == Size && tile.thread_rank() == rank);
  EXPECT(tile.meta_group_rank() == outer / Size && tile.meta_group_size() == parent.size() / Size);
  EXPECT(tile.shfl(outer, 1) == outer - rank + 1);
  EXPECT(tile.shfl_down(rank, 1) == min(rank + 1, Size - 1));
  EXPECT(tile.ballot(rank == 1) == 2);
  EXPECT(cg::reduce(tile, rank, cg::plus<u32>()) == Size * (Size - 1) / 2);
  EXPECT(cg::reduce(tile, 0.5 + outer, cg::less<double>()) == 0.5 + outer - rank);
  EXPECT(cg::inclusive_scan(tile, rank) == rank * (rank + 1) / 2);
}

__global__ void tiles(const int* squares) {
  __shared__ int slots[96];
  const cg::thread_block block = cg::this_thread_block();
  const u32 rank = block.thread_rank();
  EXPECT(block.size() == 96 && rank == threadIdx.y * 8 + threadIdx.x && block.group_index().x == blockIdx.x);
  EXPECT(sum_through_memory(block, slots, 1) == 96);
  check_tile<32>(block);
  check_tile<4>(cg::tiled_partition<16>(block));

  const cg::thread_group eight = cg::tiled_partition(block, 8);
  EXPECT(sum_through_memory(eight, slots + rank / 8 * 8, rank) == int(rank / 8 * 64 + 28));
  block.sync();
  cg::memcpy_async(block, slots, squares, sizeof slots);
  cg::wait(block);
  EXPECT(slots[95 - rank] == int((95 - rank) * (95 - rank)));
}

__global__ void active_lanes() {
  const u32 lane = threadIdx.x % 32;
  const auto warp = cg::tiled_partition<32>(cg::this_thread_block());
  const auto labelled = cg::labeled_partition(warp, lane % 5), sides = cg::binary_partition(warp, lane < 10);
  EXPECT(labelled.thread_rank() == lane / 5 && labelled.meta_group_rank() == lane % 5 &&
         labelled.meta_group_size() == 5);
  EXPECT(sides.size() == (lane < 10 ? 10 : 22));
  EXPECT(cg::reduce(labelled, lane, cg::less<u32>()) == lane % 5);
  if (lane % 3) return;
  warp.sync();

  const cg::coalesced_group active = cg::coalesced_threads();
  const u32 rank = lane / 3;
  EXPECT(active.size() == 11 && active.thread_rank() == rank);
  EXPECT(active.shfl(lane, 2) == 6);
  EXPECT(active.shfl_down(lane, 2) == (rank < 9 ? lane + 6 : lane));
  EXPECT(active.ballot(lane % 2) == 0x2aa);
  EXPECT(active.match_any(lane < 9) == (lane < 9 ? 7 : 0x7f8));
  EXPECT(cg::exclusive_scan(active, 2) == int(2 * rank));
  const auto four = cg::tiled_partition(active, 4);
  EXPECT(four.size() == (rank < 8 ? 4 : 3) && four.meta_group_rank() == rank / 4 &&
         four.meta_group_size() == 3);
  EXPECT(four.shfl(lane, 0) == rank / 4 * 12);
}

// Each round reads what the thread at the other end of the grid wrote in it.
__global__ void across_the_grid(u32* values) {
  const cg::grid_group grid = cg::this_grid();
  const u32 rank = grid.thread_rank(), mirror = grid.size() - 1 - rank;
  for (u32 round = 0; round < 5; ++round) {
    values[rank] = rank + round;
    grid.sync();
    EXPECT(values[mirror] == mirror + round);
    cg::sync(grid);
  }
}

int main() {
  std::vector<int> squares;
  for (int i = 0; i < 96; ++i) squares.push_back(i * i);
  Buffer<int> table(squares);
  tiles<<<2, dim3(8, 12)>>>(table.data);
  active_lanes<<<2, 64>>>();
  CHECK_KERNEL();

  int each, processors, several;
  CHECK_HIP(hipDeviceGetAttribute(&several, hipDeviceAttributeCooperativeLaunch, 0));
  CHECK_HIP(hipOccupancyMaxActiveBlocksPerMultiprocessor(&each, across_the_grid, 64, 0));
  CHECK_HIP(hipDeviceGetAttribute(&processors, hipDeviceAttributeMultiprocessorCount, 0));
  Buffer<u32> values(each * processors * 64);
  void* arguments[] = {&values.data};
  for (int blocks : {several ? each * processors : 1, 1})
    CHECK_HIP(hipLaunchCooperativeKernel(across_the_grid, blocks, 64, arguments));
  hipLaunchParams only = {(void*)across_the_grid, several ? each * processors : 1, 64, arguments, 0, 0};
  CHECK_HIP(hipLaunchCooperativeKernelMultiDevice(&only, 1, 0));
  CHECK_KERNEL();
}

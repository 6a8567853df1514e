// Cooperative groups: the grid, the block, its tiles and groups of active lanes, with their collectives.
//
// The warp functions are called in parentheses, because programs define macros of the same names.
#pragma once

#include <hip/detail/hide_macros.h>

#include <hip/hip_runtime.h>

#ifdef __ROSEHIP_KERNELS__

namespace __rosehip {

__ROSEHIP_D u32 block_size() { return blockDim.x * blockDim.y * blockDim.z; }
__ROSEHIP_D u32 rank_in_block() {
  return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}
__ROSEHIP_D u64 grid_blocks() { return u64(gridDim.x) * gridDim.y * gridDim.z; }
__ROSEHIP_D u64 block_in_grid() {
  return (u64(blockIdx.z) * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
}

// One thread of each block counts in. The last to do so resets the count and starts the next generation. That
// thread gets the generation to wait out.
__ROSEHIP_D u32 grid_arrive() {
  u32 *arrived = __rosehip_grid_barrier(), *generation = arrived + 1;
  __syncthreads();
  if (rank_in_block() != 0) return 0;
  const u32 current = atomic_load<__HIP_MEMORY_SCOPE_AGENT>(generation);
  __threadfence();
  if (atomicInc(arrived, u32(grid_blocks() - 1)) == grid_blocks() - 1) {
    __threadfence();
    atomicAdd(generation, 1u);
  }
  return current;
}

__ROSEHIP_D void grid_wait(u32 generation) {
  if (rank_in_block() == 0) {
    while (atomic_load<__HIP_MEMORY_SCOPE_AGENT>(__rosehip_grid_barrier() + 1) == generation) {
    }
    __threadfence();
  }
  __syncthreads();
}

__ROSEHIP_D void grid_sync() { grid_wait(grid_arrive()); }

// Each tile of several warps, of each size, has a named barrier of its own above PTX's 16.
__ROSEHIP_D void tile_sync(u32 size) {
  __asm__ volatile("barrier.sync %0, %1;" ::"r"(16 + (1024 + rank_in_block()) / size), "r"(size) : "memory");
}

// Where the `index`th 32 threads of a block leave a value for the rest of their tile.
__ROSEHIP_D void* tile_slot(u32 index) {
  __shared__ u64 slots[32][4];
  return slots[index];
}

// The type in which a grid counts its threads.
using GridCount = choose<__ROSEHIP_IS_CUDA, u64, u32>;

struct Groups;

} // namespace __rosehip

namespace cooperative_groups {

// Any group. The derived classes hide these members with forms that need not ask what kind of group it is.
class thread_group {
public:
  __ROSEHIP_D __rosehip::GridCount num_threads() const { return __rosehip::GridCount(count_); }
  __ROSEHIP_D __rosehip::GridCount size() const { return num_threads(); }
  __ROSEHIP_D __rosehip::GridCount thread_rank() const { return __rosehip::GridCount(rank_); }
  __ROSEHIP_D bool is_valid() const { return true; }
  __ROSEHIP_D unsigned meta_group_rank() const { return meta_rank_; }
  __ROSEHIP_D unsigned meta_group_size() const { return meta_size_; }

  __ROSEHIP_D void sync() const {
    if (kind_ == Kind::lanes) return (__syncwarp)(mask_);
    if (kind_ == Kind::warps) return __rosehip::tile_sync(unsigned(count_));
    if (kind_ == Kind::block) return __syncthreads();
    __rosehip::grid_sync();
  }

protected:
  enum class Kind { lanes, warps, block, grid };

  __ROSEHIP_D thread_group(Kind kind, __rosehip::u64 count, __rosehip::u64 rank,
                           __rosehip::LaneMask mask = ~__rosehip::LaneMask(), unsigned meta_rank = 0,
                           unsigned meta_size = 1)
      : kind_(kind), mask_(mask), meta_rank_(meta_rank), meta_size_(meta_size), count_(count), rank_(rank) {}

  Kind kind_;
  // The group's lanes in the calling thread's warp.
  __rosehip::LaneMask mask_;
  unsigned meta_rank_, meta_size_;
  __rosehip::u64 count_, rank_;

  friend struct __rosehip::Groups;
};

class thread_block : public thread_group {
public:
  struct arrival_token {};

  static __ROSEHIP_D void sync() { __syncthreads(); }
  static __ROSEHIP_D arrival_token barrier_arrive() { return {}; }
  static __ROSEHIP_D void barrier_wait(arrival_token&&) { sync(); }
  static __ROSEHIP_D unsigned num_threads() { return __rosehip::block_size(); }
  static __ROSEHIP_D unsigned size() { return num_threads(); }
  static __ROSEHIP_D unsigned thread_rank() { return __rosehip::rank_in_block(); }
  static __ROSEHIP_D dim3 thread_index() { return threadIdx; }
  static __ROSEHIP_D dim3 group_index() { return blockIdx; }
  static __ROSEHIP_D dim3 dim_threads() { return blockDim; }
  static __ROSEHIP_D dim3 group_dim() { return blockDim; }

private:
  __ROSEHIP_D thread_block() : thread_group(Kind::block, size(), thread_rank()) {}
  friend struct __rosehip::Groups;
};

// `sync` needs a launch through hipLaunchCooperativeKernel, which sees to it that all blocks run at once.
class grid_group : public thread_group {
public:
  struct arrival_token {
    unsigned __generation;
  };

  static __ROSEHIP_D void sync() { __rosehip::grid_sync(); }
  static __ROSEHIP_D arrival_token barrier_arrive() { return {__rosehip::grid_arrive()}; }
  static __ROSEHIP_D void barrier_wait(arrival_token&& token) { __rosehip::grid_wait(token.__generation); }
  static __ROSEHIP_D __rosehip::GridCount num_blocks() {
    return __rosehip::GridCount(__rosehip::grid_blocks());
  }
  static __ROSEHIP_D __rosehip::GridCount block_rank() {
    return __rosehip::GridCount(__rosehip::block_in_grid());
  }
  static __ROSEHIP_D __rosehip::GridCount num_threads() { return num_blocks() * __rosehip::block_size(); }
  static __ROSEHIP_D __rosehip::GridCount size() { return num_threads(); }
  static __ROSEHIP_D __rosehip::GridCount thread_rank() {
    return block_rank() * __rosehip::block_size() + __rosehip::rank_in_block();
  }
  static __ROSEHIP_D dim3 thread_index() {
    return dim3(blockIdx.x * blockDim.x + threadIdx.x, blockIdx.y * blockDim.y + threadIdx.y,
                blockIdx.z * blockDim.z + threadIdx.z);
  }
  static __ROSEHIP_D dim3 dim_threads() {
    return dim3(gridDim.x * blockDim.x, gridDim.y * blockDim.y, gridDim.z * blockDim.z);
  }
  static __ROSEHIP_D dim3 block_index() { return blockIdx; }
  static __ROSEHIP_D dim3 dim_blocks() { return gridDim; }
  static __ROSEHIP_D dim3 group_dim() { return gridDim; }

protected:
  __ROSEHIP_D grid_group() : thread_group(Kind::grid, size(), thread_rank()) {}
  friend struct __rosehip::Groups;
};

// No cooperative launch spans devices, so this is the one grid.
class multi_grid_group : public grid_group {
public:
  static __ROSEHIP_D unsigned num_grids() { return 1; }
  static __ROSEHIP_D unsigned grid_rank() { return 0; }

private:
  __ROSEHIP_D multi_grid_group() {}
  friend struct __rosehip::Groups;
};

// Some lanes of one warp, ranked in the order of their lane numbers.
class coalesced_group : public thread_group {
public:
  __ROSEHIP_D void sync() const { (__syncwarp)(mask_); }
  __ROSEHIP_D unsigned num_threads() const { return unsigned(count_); }
  __ROSEHIP_D unsigned size() const { return num_threads(); }
  __ROSEHIP_D unsigned thread_rank() const { return unsigned(rank_); }

  template <class T> __ROSEHIP_D T shfl(T value, unsigned rank) const {
    return (__shfl_sync)(mask_, value, lane_of(rank % size()));
  }
  template <class T> __ROSEHIP_D T shfl_up(T value, unsigned delta) const {
    return shfl(value, delta <= thread_rank() ? thread_rank() - delta : thread_rank());
  }
  template <class T> __ROSEHIP_D T shfl_down(T value, unsigned delta) const {
    return shfl(value, delta < size() - thread_rank() ? thread_rank() + delta : thread_rank());
  }

  __ROSEHIP_D int any(int predicate) const { return (__any_sync)(mask_, predicate); }
  __ROSEHIP_D int all(int predicate) const { return (__all_sync)(mask_, predicate); }
  __ROSEHIP_D __rosehip::LaneMask ballot(int predicate) const {
    return by_rank((__ballot_sync)(mask_, predicate));
  }
  template <class T> __ROSEHIP_D __rosehip::LaneMask match_any(T value) const {
    return by_rank((__match_any_sync)(mask_, value));
  }
  template <class T> __ROSEHIP_D __rosehip::LaneMask match_all(T value, int& all_equal) const {
    return by_rank((__match_all_sync)(mask_, value, &all_equal));
  }

protected:
  __ROSEHIP_D coalesced_group(__rosehip::LaneMask mask, unsigned count, unsigned rank, unsigned meta_rank,
                              unsigned meta_size)
      : thread_group(Kind::lanes, count, rank, mask, meta_rank, meta_size) {}
  friend struct __rosehip::Groups;

  // The lanes of this rank and above.
  __ROSEHIP_D __rosehip::LaneMask lanes_from(unsigned rank) const {
    __rosehip::LaneMask rest = mask_;
    while (rank--) rest &= rest - 1;
    return rest;
  }
  __ROSEHIP_D int lane_of(unsigned rank) const { return __builtin_ctzg(lanes_from(rank)); }

  // Turns a set of lanes into a set of ranks.
  __ROSEHIP_D __rosehip::LaneMask by_rank(__rosehip::LaneMask lanes) const {
    const __rosehip::LaneMask run = mask_ >> __builtin_ctzg(mask_);
    if ((run & (run + 1)) == 0) return lanes >> __builtin_ctzg(mask_);
    __rosehip::LaneMask ranks = 0;
    for (__rosehip::LaneMask rest = mask_, bit = 1; rest; rest &= rest - 1, bit *= 2)
      ranks |= lanes & rest & (0 - rest) ? bit : 0;
    return ranks;
  }
};

// A tile within a warp.
template <unsigned Size> class __warp_tile : public coalesced_group {
public:
  static __ROSEHIP_D constexpr unsigned num_threads() { return Size; }
  static __ROSEHIP_D constexpr unsigned size() { return Size; }
  static __ROSEHIP_D unsigned thread_rank() { return __lane_id() % Size; }

  template <class T> __ROSEHIP_D T shfl(T value, int rank) const {
    return (__shfl_sync)(mask_, value, rank, Size);
  }
  template <class T> __ROSEHIP_D T shfl_up(T value, unsigned delta) const {
    return (__shfl_up_sync)(mask_, value, delta, Size);
  }
  template <class T> __ROSEHIP_D T shfl_down(T value, unsigned delta) const {
    return (__shfl_down_sync)(mask_, value, delta, Size);
  }
  template <class T> __ROSEHIP_D T shfl_xor(T value, unsigned bits) const {
    return (__shfl_xor_sync)(mask_, value, int(bits), Size);
  }

protected:
  __ROSEHIP_D __warp_tile(unsigned meta_rank, unsigned meta_size)
      : coalesced_group(__rosehip::LaneMask(~0ull >> (64 - Size))
                            << (Size == bits ? 0 : __lane_id() & ~(Size - 1)),
                        Size, thread_rank(), meta_rank, meta_size) {}
  static constexpr unsigned bits = 8 * sizeof(__rosehip::LaneMask);
  friend struct __rosehip::Groups;
};

// A tile of several warps, whose threads pass values of up to 32 bytes through shared memory.
template <unsigned Size> class __wide_tile : public thread_group {
public:
  static __ROSEHIP_D constexpr unsigned num_threads() { return Size; }
  static __ROSEHIP_D constexpr unsigned size() { return Size; }
  static __ROSEHIP_D unsigned thread_rank() { return __rosehip::rank_in_block() % Size; }
  static __ROSEHIP_D void sync() { __rosehip::tile_sync(Size); }

  // All threads name the same rank.
  template <class T> __ROSEHIP_D T shfl(T value, unsigned rank) const {
    const unsigned part = rank % Size / 32;
    return __combine(value, thread_rank() == rank % Size, part, part + 1, [](T first, T) { return first; });
  }
  __ROSEHIP_D int any(int predicate) const {
    const int in_part = (__any_sync)(__rosehip::LaneMask(~0u) << (__lane_id() & 32), predicate);
    return __combine(in_part, thread_rank() % 32 == 0, 0, Size / 32, [](int a, int b) { return a | b; });
  }
  __ROSEHIP_D int all(int predicate) const { return !any(!predicate); }

  // One thread of each 32 `gives` its value. This combines those of the parts from `first` to before `end`,
  // or else returns that of `first`.
  template <class T, class Combine>
  static __ROSEHIP_D T __combine(T value, bool gives, unsigned first, unsigned end, Combine combine) {
    static_assert(sizeof(T) <= 32, "a tile of several warps passes at most 32 bytes");
    const unsigned own = __rosehip::rank_in_block() / 32, start = own - thread_rank() / 32;
    if (gives) __builtin_memcpy(__rosehip::tile_slot(own), &value, sizeof value);
    sync();
    T total = value;
    __builtin_memcpy(static_cast<void*>(&total), __rosehip::tile_slot(start + first), sizeof value);
    for (unsigned part = first + 1; part < end; ++part) {
      __builtin_memcpy(static_cast<void*>(&value), __rosehip::tile_slot(start + part), sizeof value);
      total = combine(total, value);
    }
    sync();
    return total;
  }

protected:
  __ROSEHIP_D __wide_tile(unsigned meta_rank, unsigned meta_size)
      : thread_group(Kind::warps, Size, thread_rank(), ~__rosehip::LaneMask(), meta_rank, meta_size) {}
};

template <unsigned Size, class Parent = void> class thread_block_tile : public thread_block_tile<Size, void> {
  __ROSEHIP_D thread_block_tile(unsigned meta_rank, unsigned meta_size)
      : thread_block_tile<Size, void>(meta_rank, meta_size) {}
  friend struct __rosehip::Groups;
};

template <unsigned Size>
using __tile = __rosehip::choose<(Size > warpSize), __wide_tile<Size>, __warp_tile<Size>>;

template <unsigned Size> class thread_block_tile<Size, void> : public __tile<Size> {
  static_assert(Size >= 1 && Size <= 1024 && (Size & (Size - 1)) == 0,
                "a tile's size is a power of two, up to 1024");

protected:
  __ROSEHIP_D thread_block_tile(unsigned meta_rank, unsigned meta_size)
      : __tile<Size>(meta_rank, meta_size) {}
  friend struct __rosehip::Groups;
};

// Older GPUs of NVIDIA's need this for tiles of several warps.
template <unsigned MostThreads = 1024> struct block_tile_memory {};

} // namespace cooperative_groups

// The one place that makes groups.
struct __rosehip::Groups {
  using Group = cooperative_groups::thread_group;
  using Lanes = cooperative_groups::coalesced_group;

  template <class Made, class... Arguments> static __ROSEHIP_D Made make(Arguments... arguments) {
    return Made(arguments...);
  }
  static __ROSEHIP_D LaneMask mask(const Group& group) { return group.mask_; }

  static __ROSEHIP_D Lanes lanes(u64 mask, u32 meta_rank = 0, u32 meta_size = 1) {
    return Lanes(LaneMask(mask), u32(__builtin_popcountg(LaneMask(mask))),
                 u32(__builtin_popcountg(LaneMask(mask) & __lanemask_lt())), meta_rank, meta_size);
  }

  // The run of `size` ranks that the caller is in. The last run may be short.
  static __ROSEHIP_D Lanes partition(const Group& parent, u32 size) {
    if (size == 0 || size > u32(warpSize) || (size & (size - 1)))
      __rosehip_assert_fail("a tile's size is a power of two, up to a warp", __FILE__, __LINE__,
                            "tiled_partition");
    const u32 count = u32(parent.count_), index = u32(parent.rank_) / size;
    // Its rank among the parent's lanes in this warp.
    const u32 first = lanes(parent.mask_).thread_rank() / size * size,
              end = first + lesser(size, count - index * size);
    const Lanes warp = lanes(parent.mask_);
    return lanes(warp.lanes_from(first) & ~warp.lanes_from(end), index, (count + size - 1) / size);
  }
};

namespace cooperative_groups {

__ROSEHIP_D thread_block this_thread_block() { return __rosehip::Groups::make<thread_block>(); }
template <unsigned MostThreads> __ROSEHIP_D thread_block this_thread_block(block_tile_memory<MostThreads>&) {
  return this_thread_block();
}
__ROSEHIP_D grid_group this_grid() { return __rosehip::Groups::make<grid_group>(); }
__ROSEHIP_D multi_grid_group this_multi_grid() { return __rosehip::Groups::make<multi_grid_group>(); }
__ROSEHIP_D coalesced_group coalesced_threads() { return __rosehip::Groups::lanes(__activemask()); }

template <unsigned Size, class Parent>
__ROSEHIP_D thread_block_tile<Size, Parent> tiled_partition(const Parent& parent) {
  return __rosehip::Groups::make<thread_block_tile<Size, Parent>>(
      unsigned(parent.thread_rank() / Size), unsigned((parent.size() + Size - 1) / Size));
}

__ROSEHIP_D thread_block_tile<1> this_thread() { return tiled_partition<1>(this_thread_block()); }

using tiled_group = coalesced_group;

__ROSEHIP_D coalesced_group tiled_partition(const thread_group& parent, unsigned size) {
  return __rosehip::Groups::partition(parent, size);
}

__ROSEHIP_D coalesced_group binary_partition(const coalesced_group& parent, bool side) {
  const __rosehip::LaneMask all = __rosehip::present(__rosehip::Groups::mask(parent)),
                            chosen = (__ballot_sync)(all, side);
  return __rosehip::Groups::lanes(side ? chosen : all & ~chosen, side, 2);
}

// The parts are ranked by their first lanes.
template <class Label>
__ROSEHIP_D coalesced_group labeled_partition(const coalesced_group& parent, Label label) {
  const __rosehip::LaneMask all = __rosehip::Groups::mask(parent), mine = (__match_any_sync)(all, label),
                            first = mine & (0 - mine);
  const __rosehip::LaneMask leaders = (__ballot_sync)(all, first == __lanemask_eq());
  return __rosehip::Groups::lanes(mine, unsigned(__builtin_popcountg(leaders & (first - 1))),
                                  unsigned(__builtin_popcountg(leaders)));
}

template <class Group> __ROSEHIP_D void sync(const Group& group) { group.sync(); }
template <class Group> __ROSEHIP_D void synchronize(const Group& group) { group.sync(); }
template <class Group> __ROSEHIP_D bool is_valid(const Group& group) { return group.is_valid(); }
template <class Group> __ROSEHIP_D auto group_size(const Group& group) -> decltype(group.size()) {
  return group.size();
}
template <class Group> __ROSEHIP_D auto thread_rank(const Group& group) -> decltype(group.thread_rank()) {
  return group.thread_rank();
}

} // namespace cooperative_groups

#include <hip/detail/collectives.h>

#endif

#include <hip/detail/restore_macros.h>

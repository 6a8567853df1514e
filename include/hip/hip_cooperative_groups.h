// Cooperative groups: the grid, the block, tiles of a warp and groups of active lanes, with their
// collectives.
#pragma once

#include <hip/hip_runtime.h>

#ifdef __HIP__

namespace __rosehip {

__ROSEHIP_D u32 block_size() { return blockDim.x * blockDim.y * blockDim.z; }
__ROSEHIP_D u32 rank_in_block() {
  return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}
__ROSEHIP_D u64 grid_blocks() { return u64(gridDim.x) * gridDim.y * gridDim.z; }
__ROSEHIP_D u64 block_in_grid() {
  return (u64(blockIdx.z) * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
}

// One thread of each block counts in. The last to do so resets the count and starts the next generation.
__ROSEHIP_D void grid_sync() {
  constexpr int scope = __HIP_MEMORY_SCOPE_AGENT;
  u32 *arrived = __rosehip_grid_barrier(), *generation = arrived + 1;
  __syncthreads();
  if (rank_in_block() == 0) {
    const u32 current = atomic_load<scope>(generation);
    __threadfence();
    if (atomicInc(arrived, u32(grid_blocks() - 1)) == grid_blocks() - 1) {
      __threadfence();
      atomicAdd(generation, 1u);
    }
    while (atomic_load<scope>(generation) == current) {
    }
    __threadfence();
  }
  __syncthreads();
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
    if (kind_ == Kind::lanes) return __syncwarp(mask_);
    if (kind_ == Kind::block) return __syncthreads();
    __rosehip::grid_sync();
  }

protected:
  enum class Kind { lanes, block, grid };

  __ROSEHIP_D thread_group(Kind kind, __rosehip::u64 count, __rosehip::u64 rank, unsigned mask = ~0u,
                           unsigned meta_rank = 0, unsigned meta_size = 1)
      : kind_(kind), mask_(mask), meta_rank_(meta_rank), meta_size_(meta_size), count_(count), rank_(rank) {}

  Kind kind_;
  // The group's lanes in the calling thread's warp.
  unsigned mask_;
  unsigned meta_rank_, meta_size_;
  __rosehip::u64 count_, rank_;

  friend struct __rosehip::Groups;
};

class thread_block : public thread_group {
public:
  static __ROSEHIP_D void sync() { __syncthreads(); }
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
  static __ROSEHIP_D void sync() { __rosehip::grid_sync(); }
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
  __ROSEHIP_D void sync() const { __syncwarp(mask_); }
  __ROSEHIP_D unsigned num_threads() const { return unsigned(count_); }
  __ROSEHIP_D unsigned size() const { return num_threads(); }
  __ROSEHIP_D unsigned thread_rank() const { return unsigned(rank_); }

  template <class T> __ROSEHIP_D T shfl(T value, unsigned rank) const {
    return __shfl_sync(mask_, value, lane_of(rank % size()));
  }
  template <class T> __ROSEHIP_D T shfl_up(T value, unsigned delta) const {
    return shfl(value, delta <= thread_rank() ? thread_rank() - delta : thread_rank());
  }
  template <class T> __ROSEHIP_D T shfl_down(T value, unsigned delta) const {
    return shfl(value, delta < size() - thread_rank() ? thread_rank() + delta : thread_rank());
  }

  __ROSEHIP_D int any(int predicate) const { return __any_sync(mask_, predicate); }
  __ROSEHIP_D int all(int predicate) const { return __all_sync(mask_, predicate); }
  __ROSEHIP_D __rosehip::LaneMask ballot(int predicate) const {
    return by_rank(__ballot_sync(mask_, predicate));
  }
  template <class T> __ROSEHIP_D __rosehip::LaneMask match_any(T value) const {
    return by_rank(__match_any_sync(mask_, value));
  }
  template <class T> __ROSEHIP_D __rosehip::LaneMask match_all(T value, int& all_equal) const {
    return by_rank(__match_all_sync(mask_, value, &all_equal));
  }

protected:
  __ROSEHIP_D coalesced_group(unsigned mask, unsigned count, unsigned rank, unsigned meta_rank,
                              unsigned meta_size)
      : thread_group(Kind::lanes, count, rank, mask, meta_rank, meta_size) {}
  friend struct __rosehip::Groups;

  __ROSEHIP_D int lane_of(unsigned rank) const {
    unsigned rest = mask_;
    while (rank--) rest &= rest - 1;
    return __builtin_ctzg(rest, 32);
  }

  // Turns a set of lanes into a set of ranks.
  __ROSEHIP_D unsigned by_rank(__rosehip::LaneMask lanes) const {
    const unsigned first = unsigned(__builtin_ctz(mask_)), run = mask_ >> first;
    if ((run & (run + 1)) == 0) return unsigned(lanes) >> first;
    unsigned ranks = 0;
    for (unsigned rest = mask_, bit = 1; rest; rest &= rest - 1, bit *= 2)
      ranks |= lanes & rest & (0 - rest) ? bit : 0;
    return ranks;
  }
};

template <unsigned Size, class Parent = void> class thread_block_tile : public thread_block_tile<Size, void> {
  __ROSEHIP_D thread_block_tile(unsigned meta_rank, unsigned meta_size)
      : thread_block_tile<Size, void>(meta_rank, meta_size) {}
  friend struct __rosehip::Groups;
};

template <unsigned Size> class thread_block_tile<Size, void> : public coalesced_group {
  static_assert(Size >= 1 && Size <= 32 && (Size & (Size - 1)) == 0,
                "a tile is 1, 2, 4, 8, 16 or 32 threads");

public:
  static __ROSEHIP_D constexpr unsigned num_threads() { return Size; }
  static __ROSEHIP_D constexpr unsigned size() { return Size; }
  static __ROSEHIP_D unsigned thread_rank() { return __lane_id() % Size; }

  template <class T> __ROSEHIP_D T shfl(T value, int rank) const {
    return __shfl_sync(mask_, value, rank, Size);
  }
  template <class T> __ROSEHIP_D T shfl_up(T value, unsigned delta) const {
    return __shfl_up_sync(mask_, value, delta, Size);
  }
  template <class T> __ROSEHIP_D T shfl_down(T value, unsigned delta) const {
    return __shfl_down_sync(mask_, value, delta, Size);
  }
  template <class T> __ROSEHIP_D T shfl_xor(T value, unsigned bits) const {
    return __shfl_xor_sync(mask_, value, int(bits), Size);
  }

protected:
  __ROSEHIP_D thread_block_tile(unsigned meta_rank, unsigned meta_size)
      : coalesced_group(~0u >> (32 - Size) << (Size == 32 ? 0 : __lane_id() & ~(Size - 1)), Size,
                        thread_rank(), meta_rank, meta_size) {}
  friend struct __rosehip::Groups;
};

} // namespace cooperative_groups

// The one place that makes groups.
struct __rosehip::Groups {
  using Group = cooperative_groups::thread_group;
  using Lanes = cooperative_groups::coalesced_group;

  template <class Made, class... Arguments> static __ROSEHIP_D Made make(Arguments... arguments) {
    return Made(arguments...);
  }
  static __ROSEHIP_D u32 mask(const Group& group) { return group.mask_; }

  static __ROSEHIP_D Lanes lanes(u64 mask, u32 meta_rank = 0, u32 meta_size = 1) {
    return Lanes(u32(mask), u32(__popc(u32(mask))), u32(__popc(u32(mask & __lanemask_lt()))), meta_rank,
                 meta_size);
  }

  // The run of `size` ranks that the caller is in. The last run may be short.
  static __ROSEHIP_D Lanes partition(const Group& parent, u32 size) {
    if (size == 0 || size > 32 || (size & (size - 1)))
      __rosehip_assert_fail("a tile is 1, 2, 4, 8, 16 or 32 threads", __FILE__, __LINE__, "tiled_partition");
    const u32 count = u32(parent.count_), index = u32(parent.rank_) / size;
    const u32 first = index * size % 32, end = first + lesser(size, count - index * size);
    const Lanes warp = lanes(parent.mask_);
    const u64 mask = parent.mask_ & ((1ull << warp.lane_of(end)) - (1ull << warp.lane_of(first)));
    return lanes(mask, index, (count + size - 1) / size);
  }
};

namespace cooperative_groups {

__ROSEHIP_D thread_block this_thread_block() { return __rosehip::Groups::make<thread_block>(); }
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
  const unsigned all = __rosehip::present(__rosehip::Groups::mask(parent)),
                 chosen = unsigned(__ballot_sync(all, side));
  return __rosehip::Groups::lanes(side ? chosen : all & ~chosen, side, 2);
}

// The parts are ranked by their first lanes.
template <class Label>
__ROSEHIP_D coalesced_group labeled_partition(const coalesced_group& parent, Label label) {
  const unsigned all = __rosehip::Groups::mask(parent), mine = unsigned(__match_any_sync(all, label)),
                 first = mine & (0 - mine);
  const unsigned leaders = unsigned(__ballot_sync(all, first == __lanemask_eq()));
  return __rosehip::Groups::lanes(mine, unsigned(__popc(leaders & (first - 1))), unsigned(__popc(leaders)));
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

// Collectives. As in CUDA, `less` and `greater` give the value, not a truth.

#define __ROSEHIP_DEFINE(name, combined)                                                                     \
  template <class T> struct name {                                                                           \
    __ROSEHIP_D T operator()(T a, T b) const { return combined; }                                            \
  };
__ROSEHIP_DEFINE(plus, a + b)
__ROSEHIP_DEFINE(less, b < a ? b : a)
__ROSEHIP_DEFINE(greater, a < b ? b : a)
__ROSEHIP_DEFINE(bit_and, a& b)
__ROSEHIP_DEFINE(bit_or, a | b)
__ROSEHIP_DEFINE(bit_xor, a ^ b)
#undef __ROSEHIP_DEFINE

template <class T, class Combine>
__ROSEHIP_D auto reduce(const coalesced_group& group, T value, Combine combine)
    -> decltype(combine(value, value)) {
  return __rosehip::reduce_lanes<decltype(combine(value, value))>(__rosehip::Groups::mask(group), value,
                                                                  combine);
}

template <unsigned Size, class Parent, class T, class Combine>
__ROSEHIP_D auto reduce(const thread_block_tile<Size, Parent>& tile, T value, Combine combine)
    -> decltype(combine(value, value)) {
  decltype(combine(value, value)) total = value;
#pragma unroll
  for (unsigned step = Size / 2; step; step /= 2) total = combine(total, tile.shfl_xor(total, step));
  return total;
}

template <class Group, class T, class Combine = plus<T>>
__ROSEHIP_D T inclusive_scan(const Group& group, T value, Combine combine = Combine()) {
  for (unsigned step = 1; step < group.size(); step *= 2) {
    const T before = group.shfl_up(value, step);
    if (group.thread_rank() >= step) value = combine(before, value);
  }
  return value;
}

// The first thread gets a value-initialised T.
template <class Group, class T, class Combine = plus<T>>
__ROSEHIP_D T exclusive_scan(const Group& group, T value, Combine combine = Combine()) {
  const T before = group.shfl_up(inclusive_scan(group, value, combine), 1);
  return group.thread_rank() ? before : T();
}

template <class Group, class Function, class... Arguments>
__ROSEHIP_D void invoke_one(const Group& group, Function&& function, Arguments&&... arguments) {
  if (group.thread_rank() == 0) function(static_cast<Arguments&&>(arguments)...);
}

// The threads share the copy, which is complete after `wait`.
template <class Group, class T>
__ROSEHIP_D void memcpy_async(const Group& group, T* to, const T* from, size_t bytes) {
  using Element = __rosehip::choose<__is_void(T), char, T>;
  const size_t whole = bytes / sizeof(Element), done = whole * sizeof(Element);
  for (size_t i = group.thread_rank(); i < whole; i += group.size())
    static_cast<Element*>(to)[i] = static_cast<const Element*>(from)[i];
  if (group.thread_rank() == 0)
    memcpy(static_cast<Element*>(to) + whole, static_cast<const Element*>(from) + whole, bytes - done);
}

template <class Group> __ROSEHIP_D void wait(const Group& group) { group.sync(); }
template <unsigned Stages, class Group> __ROSEHIP_D void wait_prior(const Group& group) { group.sync(); }

} // namespace cooperative_groups

#endif

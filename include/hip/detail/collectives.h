// What the threads of a cooperative group work out together. hip_cooperative_groups.h includes it.
#pragma once

namespace cooperative_groups {

// As in CUDA, `less` and `greater` give the value, not a truth.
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

template <unsigned Size, class T, class Combine>
__ROSEHIP_D auto reduce(const __warp_tile<Size>& tile, T value, Combine combine)
    -> decltype(combine(value, value)) {
  decltype(combine(value, value)) total = value;
#pragma unroll
  for (unsigned step = Size / 2; step; step /= 2) total = combine(total, tile.shfl_xor(total, step));
  return total;
}

template <unsigned Size, class T, class Combine>
__ROSEHIP_D auto reduce(const __wide_tile<Size>& tile, T value, Combine combine)
    -> decltype(combine(value, value)) {
  const auto part = tiled_partition<32>(tile);
  return tile.__combine(reduce(part, value, combine), part.thread_rank() == 0, 0, Size / 32, combine);
}

// Leaves the exclusive scan in `before`, but for the first thread.
template <class Group, class T, class Combine>
__ROSEHIP_D T __scan(const Group& group, T value, Combine combine, T& before, const coalesced_group&) {
  for (unsigned step = 1; step < group.size(); step *= 2) {
    const T earlier = group.shfl_up(value, step);
    if (group.thread_rank() >= step) value = combine(earlier, value);
  }
  before = group.shfl_up(value, 1);
  return value;
}

template <class Group, class T, class Combine>
__ROSEHIP_D T __scan(const Group& tile, T value, Combine combine, T& before, const thread_group&) {
  const auto part = tiled_partition<32>(tile);
  value = __scan(part, value, combine, before, part);
  const T earlier = tile.__combine(value, part.thread_rank() == 31, 0, part.meta_group_rank(), combine);
  if (part.meta_group_rank() == 0) return value;
  before = part.thread_rank() ? combine(earlier, before) : earlier;
  return combine(earlier, value);
}

template <class Group, class T, class Combine = plus<T>>
__ROSEHIP_D T inclusive_scan(const Group& group, T value, Combine combine = Combine()) {
  T before = value;
  return __scan(group, value, combine, before, group);
}

// The first thread gets a value-initialised T.
template <class Group, class T, class Combine = plus<T>>
__ROSEHIP_D T exclusive_scan(const Group& group, T value, Combine combine = Combine()) {
  T before = value;
  __scan(group, value, combine, before, group);
  return group.thread_rank() ? before : T();
}

// Combines a value into one of libcu++'s atomics, and returns what that held.
template <class Atomic, class T, class Combine>
__ROSEHIP_D T __update(Atomic& atomic, T value, Combine combine) {
  T old = atomic.load();
  while (!atomic.compare_exchange_weak(old, combine(old, value))) {
  }
  return old;
}

template <class Group, class Atomic, class T, class Combine>
__ROSEHIP_D void reduce_update_async(const Group& group, Atomic&& atomic, T value, Combine combine) {
  const auto total = reduce(group, value, combine);
  if (group.thread_rank() == 0) __update(atomic, total, combine);
}

template <class Group, class Atomic, class T, class Combine>
__ROSEHIP_D void reduce_store_async(const Group& group, Atomic&& atomic, T value, Combine combine) {
  const auto total = reduce(group, value, combine);
  if (group.thread_rank() == 0) atomic.store(total);
}
template <class Group, class T, class Combine>
__ROSEHIP_D void reduce_store_async(const Group& group, T* to, __rosehip::exactly<T> value, Combine combine) {
  const auto total = reduce(group, value, combine);
  if (group.thread_rank() == 0) *to = total;
}

// These scans start from the atomic's value, and leave the total in it.
template <class Group, class Atomic, class T, class Combine>
__ROSEHIP_D T __scan_update(const Group& group, Atomic& atomic, T value, Combine combine, T& before) {
  T start = value = __scan(group, value, combine, before, group);
  if (group.thread_rank() == group.size() - 1) start = __update(atomic, value, combine);
  start = group.shfl(start, group.size() - 1);
  before = group.thread_rank() ? combine(start, before) : start;
  return combine(start, value);
}
template <class Group, class Atomic, class T, class Combine = plus<T>>
__ROSEHIP_D T inclusive_scan_update(const Group& group, Atomic&& atomic, T value,
                                    Combine combine = Combine()) {
  T before = value;
  return __scan_update(group, atomic, value, combine, before);
}
template <class Group, class Atomic, class T, class Combine = plus<T>>
__ROSEHIP_D T exclusive_scan_update(const Group& group, Atomic&& atomic, T value,
                                    Combine combine = Combine()) {
  T before = value;
  __scan_update(group, atomic, value, combine, before);
  return before;
}

template <class Group, class Function, class... Arguments>
__ROSEHIP_D void invoke_one(const Group& group, Function&& function, Arguments&&... arguments) {
  if (group.thread_rank() == 0) function(static_cast<Arguments&&>(arguments)...);
}

template <class Group, class Function, class... Arguments>
__ROSEHIP_D auto invoke_one_broadcast(const Group& group, Function&& function, Arguments&&... arguments)
    -> decltype(__rosehip::decayed(function(static_cast<Arguments&&>(arguments)...))) {
  decltype(__rosehip::decayed(function(static_cast<Arguments&&>(arguments)...))) result{};
  if (group.thread_rank() == 0) result = function(static_cast<Arguments&&>(arguments)...);
  return group.shfl(result, 0);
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

// These sizes count elements.
template <class Group, class T>
__ROSEHIP_D void memcpy_async(const Group& group, T* to, size_t room, const T* from, size_t count) {
  memcpy_async(group, to, from, __rosehip::lesser(room, count) * sizeof(T));
}

template <class Group> __ROSEHIP_D void wait(const Group& group) { group.sync(); }
template <unsigned Stages, class Group> __ROSEHIP_D void wait_prior(const Group& group) { group.sync(); }

} // namespace cooperative_groups

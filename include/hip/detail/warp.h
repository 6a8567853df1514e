// The warp functions. Under HIP they hold for 32 lanes and for 64, and the kernel compiler settles which a
// kernel has. With 32, the upper half of a mask is ignored.
#pragma once

#include <hip/detail/math_overloads.h>

namespace __rosehip {

// The type in which masks are returned.
using LaneMask = choose<__ROSEHIP_IS_CUDA, u32, u64>;

// A shuffle's width when none is given. 0 means all of the lanes, however many.
constexpr int whole_warp = __ROSEHIP_IS_CUDA ? 32 : 0;

__ROSEHIP_D u32 lanes() { return __ROSEHIP_IS_CUDA ? 32 : __rosehip_wave_size(); }
__ROSEHIP_D LaneMask all_lanes() { return LaneMask(~0ull >> (64 - lanes())); }
__ROSEHIP_D u32 segment_width(int width) { return u32(lesser(width, int(8 * sizeof(LaneMask)))); }

// Any value as the 32-bit words in which it travels between lanes.
template <class T> struct Words {
  static constexpr u32 count = (sizeof(T) + 3) / 4;
  u32 at[count];

  __ROSEHIP_D explicit Words(const T& value) : at() {
    __builtin_memcpy(at, static_cast<const void*>(&value), sizeof value);
  }
};

template <class T, class Move> __ROSEHIP_D T move_words(T value, Move move) {
  Words<T> words(value);
#pragma unroll
  for (u32 i = 0; i < Words<T>::count; ++i) words.at[i] = move(words.at[i]);
  __builtin_memcpy(static_cast<void*>(&value), words.at, sizeof value);
  return value;
}

} // namespace __rosehip

// The import whose masks are `LaneMask`s.
#if __ROSEHIP_IS_CUDA
#define __ROSEHIP_MASKED(name) __rosehip_##name
#else
#define __ROSEHIP_MASKED(name) __rosehip_##name##64
#endif

#define __ROSEHIP_DEFINE(name, kind, Lane)                                                                   \
  template <class T> __ROSEHIP_D T name(T value, Lane lane, int width = __rosehip::whole_warp) {             \
    return __rosehip::move_words(value, [=](unsigned word) {                                                 \
      return __rosehip_shuffle_##kind(word, unsigned(lane), __rosehip::segment_width(width));                \
    });                                                                                                      \
  }                                                                                                          \
  template <class T>                                                                                         \
  __ROSEHIP_D T name##_sync(unsigned long long mask, T value, Lane lane,                                     \
                            int width = __rosehip::whole_warp) {                                             \
    return __rosehip::move_words(value, [=](unsigned word) {                                                 \
      return __ROSEHIP_MASKED(shuffle_##kind##_sync)(__rosehip::LaneMask(mask), word, unsigned(lane),        \
                                                     __rosehip::segment_width(width));                       \
    });                                                                                                      \
  }
__ROSEHIP_DEFINE(__shfl, idx, int)
__ROSEHIP_DEFINE(__shfl_up, up, unsigned)
__ROSEHIP_DEFINE(__shfl_down, down, unsigned)
__ROSEHIP_DEFINE(__shfl_xor, xor, int)
#undef __ROSEHIP_DEFINE

__ROSEHIP_YIELDING __ROSEHIP_D unsigned __lane_id() { return __rosehip_lane_id(); }
__ROSEHIP_YIELDING __ROSEHIP_D __rosehip::LaneMask __lanemask_eq() {
  return __rosehip::LaneMask(1) << __lane_id();
}
__ROSEHIP_YIELDING __ROSEHIP_D __rosehip::LaneMask __lanemask_lt() { return __lanemask_eq() - 1; }
__ROSEHIP_YIELDING __ROSEHIP_D __rosehip::LaneMask __lanemask_gt() {
  return ~__lanemask_lt() << 1 & __rosehip::all_lanes();
}

// `base` plus the lanes of `mask` below this one, among the lower and the upper 32 lanes.
__ROSEHIP_D unsigned __mbcnt_lo(unsigned mask, unsigned base) {
  return base + unsigned(__builtin_popcountll(mask & __lanemask_lt()));
}
__ROSEHIP_D unsigned __mbcnt_hi(unsigned mask, unsigned base) {
  return base + unsigned(__builtin_popcountll(mask & __rosehip::u64(__lanemask_lt()) >> 32));
}
#define __builtin_amdgcn_mbcnt_lo __mbcnt_lo
#define __builtin_amdgcn_mbcnt_hi __mbcnt_hi

__ROSEHIP_D __rosehip::LaneMask __ballot(int predicate) { return __ROSEHIP_MASKED(ballot)(predicate != 0); }
__ROSEHIP_YIELDING __ROSEHIP_D unsigned long long __ballot64(int predicate) { return __ballot(predicate); }
__ROSEHIP_D __rosehip::LaneMask __activemask() { return __ballot(1); }
__ROSEHIP_D int __any(int predicate) { return __ballot(predicate) != 0; }
__ROSEHIP_D int __all(int predicate) { return __ballot(!predicate) == 0; }

__ROSEHIP_YIELDING __ROSEHIP_D void __syncwarp(unsigned long long mask = ~0ull) {
  __ROSEHIP_MASKED(warp_sync)(__rosehip::LaneMask(mask));
}
__ROSEHIP_YIELDING __ROSEHIP_D __rosehip::LaneMask __ballot_sync(unsigned long long mask, int predicate) {
  return __ROSEHIP_MASKED(ballot_sync)(__rosehip::LaneMask(mask), predicate != 0);
}
#undef __ROSEHIP_MASKED
__ROSEHIP_YIELDING __ROSEHIP_D int __any_sync(unsigned long long mask, int predicate) {
  return __ballot_sync(mask, predicate) != 0;
}
__ROSEHIP_YIELDING __ROSEHIP_D int __all_sync(unsigned long long mask, int predicate) {
  return __ballot_sync(mask, !predicate) == 0;
}
__ROSEHIP_YIELDING __ROSEHIP_D int __uni_sync(unsigned long long mask, int predicate) {
  return __all_sync(mask, predicate) | !__any_sync(mask, predicate);
}

namespace __rosehip {

// The lanes of `mask` that exist and have not exited.
__ROSEHIP_D LaneMask present(u64 mask) { return __ballot_sync(mask, 1); }

__ROSEHIP_D int first_lane(LaneMask lanes) { return __builtin_ctzg(lanes); }

// The lanes of `members` that hold the same bits as the first of `candidates`.
template <class T> __ROSEHIP_D LaneMask same_as_first(LaneMask members, LaneMask candidates, const T& value) {
  const Words<T> mine(value), first = __shfl_sync(members, mine, first_lane(candidates));
  u32 difference = 0;
#pragma unroll
  for (u32 i = 0; i < Words<T>::count; ++i) difference |= mine.at[i] ^ first.at[i];
  return __ballot_sync(members, difference == 0);
}

// Whether the card has an instruction for the next functions.
__ROSEHIP_D bool has_warp_instructions() { return __rosehip_runs_ptx() && lanes() == 32; }

// Combines the values of the lanes of `mask`, in one order for all of them.
template <class T, class Combine> __ROSEHIP_D T reduce_lanes(u64 mask, T value, Combine combine) {
  const LaneMask members = present(mask);
  if (members == all_lanes()) {
    if (lanes() == 64) value = combine(value, __shfl_xor_sync(~0ull, value, int(lanes() / 2)));
#pragma unroll
    for (int step = 16; step; step /= 2) value = combine(value, __shfl_xor_sync(~0ull, value, step));
    return value;
  }
  T total = __shfl_sync(members, value, first_lane(members));
  for (LaneMask rest = members; rest &= rest - 1;)
    total = combine(total, __shfl_sync(members, value, first_lane(rest)));
  return total;
}

} // namespace __rosehip

template <class T> __ROSEHIP_D __rosehip::LaneMask __match_any_sync(unsigned long long mask, T value) {
  if (__rosehip::has_warp_instructions()) {
    unsigned all = ~0u, same;
    const __rosehip::Words<T> words(value);
    for (unsigned word : words.at) {
      __asm__ volatile("match.any.sync.b32 %0, %1, %2;" : "=r"(same) : "r"(word), "r"(unsigned(mask)));
      all &= same;
    }
    return all;
  }
  const auto members = __rosehip::present(mask);
  __rosehip::LaneMask mine = 0;
  for (auto rest = members; rest;) {
    const auto same = __rosehip::same_as_first(members, rest, value);
    if (same & __lanemask_eq()) mine = same;
    rest &= ~same;
  }
  return mine;
}

template <class T>
__ROSEHIP_D __rosehip::LaneMask __match_all_sync(unsigned long long mask, T value, int* all_equal) {
  const auto members = __rosehip::present(mask);
  *all_equal = __rosehip::same_as_first(members, members, value) == members;
  return *all_equal ? members : 0;
}

template <class T> __ROSEHIP_D __rosehip::LaneMask __match_any(T value) {
  return __match_any_sync(__activemask(), value);
}
template <class T> __ROSEHIP_D __rosehip::LaneMask __match_all(T value, int* all_equal) {
  return __match_all_sync(__activemask(), value, all_equal);
}

#define __ROSEHIP_REDUX(opcode)                                                                              \
  __asm__ volatile("redux.sync." opcode " %0, %0, %1;" : "+r"(word) : "r"(unsigned(mask)))
#define __ROSEHIP_DEFINE(name, combined, for_int, for_unsigned)                                              \
  template <class T>                                                                                         \
  __ROSEHIP_D auto __reduce_##name##_sync(unsigned long long mask, T value) -> decltype(value + value) {     \
    using Value = decltype(value + value);                                                                   \
    if ((__is_same(Value, int) || __is_same(Value, unsigned)) && __rosehip::has_warp_instructions()) {       \
      unsigned word = __rosehip::Words<Value>(value).at[0];                                                  \
      if (__is_same(Value, int))                                                                             \
        __ROSEHIP_REDUX(#name for_int);                                                                      \
      else                                                                                                   \
        __ROSEHIP_REDUX(#name for_unsigned);                                                                 \
      return __rosehip::move_words(Value(value), [=](unsigned) { return word; });                            \
    }                                                                                                        \
    return __rosehip::reduce_lanes(mask, Value(value), [](Value a, Value b) -> Value { return combined; });  \
  }
__ROSEHIP_DEFINE(add, a + b, ".s32", ".u32")
__ROSEHIP_DEFINE(min, min(a, b), ".s32", ".u32")
__ROSEHIP_DEFINE(max, max(a, b), ".s32", ".u32")
__ROSEHIP_DEFINE(and, a& b, ".b32", ".b32")
__ROSEHIP_DEFINE(or, a | b, ".b32", ".b32")
__ROSEHIP_DEFINE(xor, a ^ b, ".b32", ".b32")
#undef __ROSEHIP_DEFINE
#undef __ROSEHIP_REDUX

// The intrinsics for dynamic programming: minima and maxima of words, or of their halves, for host and
// device.
#pragma once

#include <hip/detail/base.h>

namespace __rosehip {

// Applies `operation` to three words, or to each of their halves.
template <class Lane, class Operation> __ROSEHIP_HD u32 each_part(u32 a, u32 b, u32 c, Operation operation) {
  const u32 low = word<sizeof(Lane)>(operation(Lane(a), Lane(b), Lane(c)));
  return sizeof(Lane) == 4 ? low : low | u32(operation(Lane(a >> 16), Lane(b >> 16), Lane(c >> 16))) << 16;
}

} // namespace __rosehip

#define __ROSEHIP_DPX(name, Word, Lane, value)                                                               \
  __ROSEHIP_YIELDING __ROSEHIP_HD Word name(Word first, Word second, Word third) {                           \
    using namespace __rosehip;                                                                               \
    return Word(                                                                                             \
        each_part<Lane>(u32(first), u32(second), u32(third), [](Lane a, Lane b, Lane c) { return value; })); \
  }
#define __ROSEHIP_DPX_ANY(name, pick, type, Word, Lane)                                                      \
  __ROSEHIP_DPX(__vi##name##3_##type, Word, Lane, pick(pick(a, b), c))                                       \
  __ROSEHIP_DPX(__viadd##name##_##type, Word, Lane, pick(Lane(u32(a) + u32(b)), c))
// A `relu` form gives no less than 0.
#define __ROSEHIP_DPX_SIGNED(name, pick, type, Word, Lane)                                                   \
  __ROSEHIP_DPX_ANY(name, pick, type, Word, Lane)                                                            \
  __ROSEHIP_DPX(__vi##name##3_##type##_relu, Word, Lane, __rosehip::greater(pick(pick(a, b), c), Lane(0)))   \
  __ROSEHIP_DPX(__viadd##name##_##type##_relu, Word, Lane,                                                   \
                __rosehip::greater(pick(Lane(u32(a) + u32(b)), c), Lane(0)))                                 \
  __ROSEHIP_YIELDING __ROSEHIP_HD Word __vi##name##_##type##_relu(Word a, Word b) {                          \
    return __vi##name##3_##type##_relu(a, b, b);                                                             \
  }
// These also tell whether the first operand won, or tied.
#define __ROSEHIP_DPX_TELLING(name, kind, Word)                                                              \
  __ROSEHIP_YIELDING __ROSEHIP_HD Word __vib##name##_##kind##32(Word a, Word b, bool* is_first) {            \
    const Word winner = __vi##name##3_##kind##32(a, b, b);                                                   \
    *is_first = winner == a;                                                                                 \
    return winner;                                                                                           \
  }                                                                                                          \
  __ROSEHIP_YIELDING __ROSEHIP_HD unsigned __vib##name##_##kind##16x2(unsigned a, unsigned b, bool* high,    \
                                                                      bool* low) {                           \
    const unsigned winners = __vi##name##3_##kind##16x2(a, b, b);                                            \
    *high = (winners ^ a) >> 16 == 0, *low = (winners ^ a) << 16 == 0;                                       \
    return winners;                                                                                          \
  }
#define __ROSEHIP_DEFINE(name, pick)                                                                         \
  __ROSEHIP_DPX_SIGNED(name, pick, s32, int, int)                                                            \
  __ROSEHIP_DPX_SIGNED(name, pick, s16x2, unsigned, short)                                                   \
  __ROSEHIP_DPX_ANY(name, pick, u32, unsigned, unsigned)                                                     \
  __ROSEHIP_DPX_ANY(name, pick, u16x2, unsigned, u16)                                                        \
  __ROSEHIP_DPX_TELLING(name, s, int)                                                                        \
  __ROSEHIP_DPX_TELLING(name, u, unsigned)
__ROSEHIP_DEFINE(min, __rosehip::lesser)
__ROSEHIP_DEFINE(max, __rosehip::greater)
#undef __ROSEHIP_DEFINE

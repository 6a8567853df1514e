// CUB's warps have 32 threads. In a build for waves of 64, it finds these in place of HIP's warp functions,
// and each half of a wave is a warp.
#pragma once
#pragma GCC system_header

#include <hip/detail/warp.h>

#ifdef CUB_NS_PREFIX
CUB_NS_PREFIX
#endif
namespace cub {

__ROSEHIP_D unsigned long long __in_own_half(unsigned mask) {
  return __rosehip::u64(mask) << (__lane_id() & 32);
}

__ROSEHIP_D void __syncwarp(unsigned mask = ~0u) { ::__syncwarp(__in_own_half(mask)); }
__ROSEHIP_D unsigned __ballot_sync(unsigned mask, int test) {
  return unsigned(::__ballot_sync(__in_own_half(mask), test) >> (__lane_id() & 32));
}
__ROSEHIP_D int __any_sync(unsigned mask, int test) { return cub::__ballot_sync(mask, test) != 0; }
__ROSEHIP_D int __all_sync(unsigned mask, int test) { return cub::__ballot_sync(mask, !test) == 0; }

#define __ROSEHIP_DEFINE(name)                                                                               \
  template <class T> __ROSEHIP_D T name(unsigned mask, T value, int lane, int width = 32) {                  \
    return ::name(__in_own_half(mask), value, lane, width);                                                  \
  }
__ROSEHIP_DEFINE(__shfl_sync)
__ROSEHIP_DEFINE(__shfl_xor_sync)
#undef __ROSEHIP_DEFINE

#define __ROSEHIP_DEFINE(name)                                                                               \
  template <class T> __ROSEHIP_D T name(unsigned mask, T value) { return ::name(__in_own_half(mask), value); }
__ROSEHIP_DEFINE(__reduce_add_sync)
__ROSEHIP_DEFINE(__reduce_min_sync)
__ROSEHIP_DEFINE(__reduce_max_sync)
#undef __ROSEHIP_DEFINE

} // namespace cub
#ifdef CUB_NS_POSTFIX
CUB_NS_POSTFIX
#endif

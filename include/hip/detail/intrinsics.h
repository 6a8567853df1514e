// The integer intrinsics, arithmetic in a chosen rounding direction, and loads and stores with cache hints.
#pragma once

#include <hip/detail/math.h>
#include <hip/hip_vector_types.h>

namespace __rosehip {

// The type of a population count.
using BitCount = choose<__ROSEHIP_IS_CUDA, int, u32>;

template <class Word> __ROSEHIP_D Word low_bits(u32 count) {
  return (Word(1) << (count % (8 * sizeof(Word)))) - 1;
}

template <class Word> __ROSEHIP_D Word extract(Word source, u32 offset, u32 width) {
  constexpr u32 size = 8 * sizeof(Word);
  return width % size ? source << (0 - offset - width) % size >> (0 - width) % size : 0;
}

template <class Word> __ROSEHIP_D Word insert(Word into, Word field, u32 offset, u32 width) {
  offset %= 8 * sizeof(Word);
  return (into & ~(low_bits<Word>(width) << offset)) | (field & low_bits<Word>(width)) << offset;
}

// The position of the `offset`th set bit from `base` on, upwards or downwards by the sign of `offset`, or -1.
template <class Word> __ROSEHIP_LONG int find_nth_set(Word mask, u32 base, int offset) {
  if (offset == 0) return base < 8 * sizeof(Word) && mask >> base & 1 ? int(base) : -1;
  const int step = offset > 0 ? 1 : -1;
  for (u32 bit = base; bit < 8 * sizeof(Word); bit += u32(step)) {
    if (mask >> bit & 1 && (offset -= step) == 0) return int(bit);
  }
  return -1;
}

template <class Word> __ROSEHIP_D i64 dot_nibbles(Word a, Word b) {
  i64 dot = 0;
  for (u32 shift = 0; shift < 32; shift += 4)
    dot += (Word(u32(a) << shift) >> 28) * (Word(u32(b) << shift) >> 28);
  return dot;
}

} // namespace __rosehip

#define __ROSEHIP_DEFINE(prefix, Type)                                                                       \
  __ROSEHIP_YIELDING __ROSEHIP_HD Type prefix##min(Type a, Type b) { return __rosehip::lesser(a, b); }       \
  __ROSEHIP_YIELDING __ROSEHIP_HD Type prefix##max(Type a, Type b) { return __rosehip::greater(a, b); }
__ROSEHIP_DEFINE(u, unsigned)
__ROSEHIP_DEFINE(ll, long long)
__ROSEHIP_DEFINE(ull, unsigned long long)
#undef __ROSEHIP_DEFINE

__ROSEHIP_D __rosehip::BitCount __popc(unsigned x) { return __builtin_popcount(x); }
__ROSEHIP_D __rosehip::BitCount __popcll(unsigned long long x) { return __builtin_popcountll(x); }
__ROSEHIP_D int __clz(int x) { return __builtin_clzg(unsigned(x), 32); }
__ROSEHIP_D int __clzll(long long x) { return __builtin_clzg(__rosehip::u64(x), 64); }
__ROSEHIP_D int __ffs(int x) { return __builtin_ffs(x); }
__ROSEHIP_D int __ffsll(long long x) { return __builtin_ffsll(x); }
__ROSEHIP_D unsigned __brev(unsigned x) { return __builtin_bitreverse32(x); }
__ROSEHIP_D unsigned long long __brevll(unsigned long long x) { return __builtin_bitreverse64(x); }
__ROSEHIP_YIELDING __ROSEHIP_D unsigned __lastbit_u32_u64(unsigned long long x) {
  return unsigned(__builtin_ctzg(x, -1));
}
__ROSEHIP_D unsigned __fns(unsigned mask, unsigned base, int offset) {
  return unsigned(__rosehip::find_nth_set(mask, base, offset));
}
__ROSEHIP_YIELDING __ROSEHIP_D int __fns32(unsigned long long mask, unsigned base, int offset) {
  return int(__fns(unsigned(mask), base, offset));
}
__ROSEHIP_YIELDING __ROSEHIP_D int __fns64(unsigned long long mask, unsigned base, int offset) {
  return __rosehip::find_nth_set(mask, base, offset);
}

__ROSEHIP_D unsigned __byte_perm(unsigned x, unsigned y, unsigned selector) {
  return __rosehip_byte_perm(x, y, selector & 0x7777);
}

#define __ROSEHIP_DEFINE(Word)                                                                               \
  __ROSEHIP_YIELDING __ROSEHIP_D __rosehip::Word __bitextract_##Word(__rosehip::Word source,                 \
                                                                     unsigned offset, unsigned width) {      \
    return __rosehip::extract(source, offset, width);                                                        \
  }                                                                                                          \
  __ROSEHIP_YIELDING __ROSEHIP_D __rosehip::Word __bitinsert_##Word(                                         \
      __rosehip::Word into, __rosehip::Word field, unsigned offset, unsigned width) {                        \
    return __rosehip::insert(into, field, offset, width);                                                    \
  }
__ROSEHIP_DEFINE(u32)
__ROSEHIP_DEFINE(u64)
#undef __ROSEHIP_DEFINE

__ROSEHIP_D unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return __builtin_elementwise_fshl(high, low, shift);
}
__ROSEHIP_D unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return __builtin_elementwise_fshr(high, low, shift);
}
__ROSEHIP_D unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned shift) {
  return shift < 32 ? __funnelshift_l(low, high, shift) : low;
}
__ROSEHIP_D unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned shift) {
  return shift < 32 ? __funnelshift_r(low, high, shift) : high;
}

__ROSEHIP_D int __hadd(int x, int y) { return (x & y) + ((x ^ y) >> 1); }
__ROSEHIP_D int __rhadd(int x, int y) { return (x | y) - ((x ^ y) >> 1); }
__ROSEHIP_D unsigned __uhadd(unsigned x, unsigned y) { return (x & y) + ((x ^ y) >> 1); }
__ROSEHIP_D unsigned __urhadd(unsigned x, unsigned y) { return (x | y) - ((x ^ y) >> 1); }
__ROSEHIP_D unsigned __usad(unsigned x, unsigned y, unsigned sum) { return sum + (x > y ? x - y : y - x); }
__ROSEHIP_D unsigned __sad(int x, int y, unsigned sum) {
  return __usad(unsigned(x) ^ 1u << 31, unsigned(y) ^ 1u << 31, sum);
}

__ROSEHIP_D unsigned __umul24(unsigned x, unsigned y) { return (x & 0xffffff) * (y & 0xffffff); }
__ROSEHIP_D int __mul24(int x, int y) {
  return int(unsigned(int(unsigned(x) << 8) >> 8) * unsigned(int(unsigned(y) << 8) >> 8));
}
__ROSEHIP_D int __mulhi(int x, int y) { return __rosehip_mul_hi_i32(x, y); }
__ROSEHIP_D unsigned __umulhi(unsigned x, unsigned y) { return __rosehip_mul_hi_u32(x, y); }
__ROSEHIP_D long long __mul64hi(long long x, long long y) { return __rosehip_mul_hi_i64(x, y); }
__ROSEHIP_D unsigned long long __umul64hi(unsigned long long x, unsigned long long y) {
  return __rosehip_mul_hi_u64(x, y);
}

// A dot product added to `sum`, which wraps or saturates.
#define __ROSEHIP_DEFINE(Vector, Sum, lowest, highest, dot)                                                  \
  __ROSEHIP_D Sum amd_mixed_dot(Vector a, Vector b, Sum sum, bool saturate) {                                \
    const long long total = dot + sum;                                                                       \
    return Sum(saturate ? __rosehip::clamp<long long>(total, lowest, highest) : total);                      \
  }
#define __ROSEHIP_DOT2 1ll * a.x* b.x + 1ll * a.y* b.y
#define __ROSEHIP_DOT4 1ll * (a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w)
__ROSEHIP_DEFINE(short2, int, -__INT_MAX__ - 1, __INT_MAX__, __ROSEHIP_DOT2)
__ROSEHIP_DEFINE(char4, int, -__INT_MAX__ - 1, __INT_MAX__, __ROSEHIP_DOT4)
__ROSEHIP_DEFINE(int, int, -__INT_MAX__ - 1, __INT_MAX__, __rosehip::dot_nibbles(a, b))
__ROSEHIP_DEFINE(unsigned, unsigned, 0, ~0u, __rosehip::dot_nibbles(a, b))
__ROSEHIP_DEFINE(ushort2, unsigned, 0, ~0u, __ROSEHIP_DOT2)
__ROSEHIP_DEFINE(uchar4, unsigned, 0, ~0u, __ROSEHIP_DOT4)
#undef __ROSEHIP_DEFINE

#ifndef __ROSEHIP_CUDA__
__ROSEHIP_D char4 __hip_hc_add8pk(char4 a, char4 b) { return a + b; }
__ROSEHIP_D char4 __hip_hc_sub8pk(char4 a, char4 b) { return a - b; }
__ROSEHIP_D char4 __hip_hc_mul8pk(char4 a, char4 b) { return a * b; }
#endif

#define __ROSEHIP_ROUNDED(prefix, fused, mode, Real, type)                                                   \
  __ROSEHIP_D Real prefix##add_##mode(Real x, Real y) { return __rosehip_add_##mode##_##type(x, y); }        \
  __ROSEHIP_D Real prefix##sub_##mode(Real x, Real y) { return __rosehip_add_##mode##_##type(x, -y); }       \
  __ROSEHIP_D Real prefix##mul_##mode(Real x, Real y) { return __rosehip_mul_##mode##_##type(x, y); }        \
  __ROSEHIP_D Real prefix##div_##mode(Real x, Real y) { return __rosehip_div_##mode##_##type(x, y); }        \
  __ROSEHIP_D Real prefix##rcp_##mode(Real x) { return __rosehip_div_##mode##_##type(1, x); }                \
  __ROSEHIP_D Real prefix##sqrt_##mode(Real x) { return __rosehip_sqrt_##mode##_##type(x); }                 \
  __ROSEHIP_D Real fused##_##mode(Real x, Real y, Real z) { return __rosehip_fma_##mode##_##type(x, y, z); }
#define __ROSEHIP_DEFINE(mode)                                                                               \
  __ROSEHIP_ROUNDED(__f, __fmaf, mode, float, f32)                                                           \
  __ROSEHIP_ROUNDED(__d, __fma, mode, double, f64)                                                           \
  __ROSEHIP_D float __fmaf_ieee_##mode(float x, float y, float z) { return __fmaf_##mode(x, y, z); }
__ROSEHIP_EACH_ROUNDING(__ROSEHIP_DEFINE)
#undef __ROSEHIP_DEFINE

// A second-order step from the device's estimate, on a residual that is computed exactly.
__ROSEHIP_LONG float __frsqrt_rn(float x) {
  if (!(x > 0 && __rosehip::is_finite(x))) return rsqrtf(x);
  const float scale = x < 1 ? __rosehip::two_to<float>(32) : __rosehip::two_to<float>(-32);
  x = x * scale * scale;
  const float y = rsqrtf(x), root = __fmul_rn(x, y);
  const float residual = fmaf(-fmaf(x, y, -root), y, fmaf(-root, y, 1));
  return fmaf(fmaf(residual, 0.375f, 0.5f), __fmul_rn(residual, y), y) * scale;
}

// The hints that choose a cache are ignored. Those that bypass one read the memory afresh.
#define __ROSEHIP_LOAD(name)                                                                                 \
  template <class T> __ROSEHIP_D T name(const T* address) { return *address; }
#define __ROSEHIP_FRESH_LOAD(name)                                                                           \
  template <class T> __ROSEHIP_D T name(const T* address) {                                                  \
    using Word = __rosehip::word<alignof(T)>;                                                                \
    struct {                                                                                                 \
      Word at[sizeof(T) / sizeof(Word)];                                                                     \
    } words;                                                                                                 \
    const volatile Word* next = reinterpret_cast<const volatile Word*>(address);                             \
    for (Word& word : words.at) word = *next++;                                                              \
    return __rosehip::bit_cast<T>(words);                                                                    \
  }
#define __ROSEHIP_STORE(name)                                                                                \
  template <class T> __ROSEHIP_D void name(T* address, __rosehip::exactly<T> value) { *address = value; }
__ROSEHIP_LOAD(__ldg)
__ROSEHIP_LOAD(__ldca)
__ROSEHIP_LOAD(__ldcs)
__ROSEHIP_LOAD(__ldlu)
__ROSEHIP_FRESH_LOAD(__ldcg)
__ROSEHIP_FRESH_LOAD(__ldcv)
__ROSEHIP_STORE(__stwb)
__ROSEHIP_STORE(__stcg)
__ROSEHIP_STORE(__stcs)
__ROSEHIP_STORE(__stwt)

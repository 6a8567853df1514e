// The device functions that CUDA has and HIP lacks.
#pragma once

#include <hip/hip_runtime.h>

// CUDA allows a sleep to last no time at all.
__ROSEHIP_D void __nanosleep(unsigned) {}
__ROSEHIP_D void __brkpt() { __trap(); }

// Only a profiler of NVIDIA's would count these.
__ROSEHIP_D void __prof_trigger(int) {}

// Programs declare it again, in just this form.
extern "C" [[noreturn]] __ROSEHIP_D void __assertfail(const void* expression, const void* file, unsigned line,
                                                      const void* function, __rosehip::usize) {
  __rosehip_assert_fail(static_cast<const char*>(expression), static_cast<const char*>(file), line,
                        static_cast<const char*>(function));
}

__ROSEHIP_D void __barrier_sync(unsigned) { __syncthreads(); }
__ROSEHIP_D void __barrier_sync_count(unsigned barrier, unsigned threads) {
  __asm__ volatile("barrier.sync %0, %1;" ::"r"(barrier), "r"(threads) : "memory");
}
__ROSEHIP_YIELDING __ROSEHIP_D int syncthreads_count(bool test) { return __syncthreads_count(test); }
__ROSEHIP_YIELDING __ROSEHIP_D bool syncthreads_and(bool test) { return __syncthreads_and(test); }
__ROSEHIP_YIELDING __ROSEHIP_D bool syncthreads_or(bool test) { return __syncthreads_or(test); }

__ROSEHIP_HD unsigned short __nv_bswap16(unsigned short x) { return __builtin_bswap16(x); }
__ROSEHIP_HD unsigned __nv_bswap32(unsigned x) { return __builtin_bswap32(x); }
__ROSEHIP_HD unsigned long long __nv_bswap64(unsigned long long x) { return __builtin_bswap64(x); }
__ROSEHIP_YIELDING __ROSEHIP_D double fdivide(double x, double y) { return x / y; }

enum cudaRoundMode { cudaRoundNearest, cudaRoundZero, cudaRoundPosInf, cudaRoundMinInf };

// The older forms of some intrinsics, which take their rounding direction as an argument.
#define __ROSEHIP_DIRECTED(Result, name, usual, arguments, ...)                                              \
  __ROSEHIP_YIELDING __ROSEHIP_D Result name(__VA_ARGS__, cudaRoundMode mode = cudaRound##usual) {           \
    return mode == cudaRoundZero     ? __##name##_rz arguments                                               \
           : mode == cudaRoundPosInf ? __##name##_ru arguments                                               \
           : mode == cudaRoundMinInf ? __##name##_rd arguments                                               \
                                     : __##name##_rn arguments;                                              \
  }
#define __ROSEHIP_DEFINE(name, Integer)                                                                      \
  __ROSEHIP_DIRECTED(Integer, double2##name, Zero, (x), double x)                                            \
  __ROSEHIP_DIRECTED(double, name##2double, Nearest, (x), Integer x)
__ROSEHIP_DEFINE(int, int)
__ROSEHIP_DEFINE(uint, unsigned)
__ROSEHIP_DEFINE(ll, long long)
__ROSEHIP_DEFINE(ull, unsigned long long)
#undef __ROSEHIP_DEFINE
__ROSEHIP_DIRECTED(double, dadd, Nearest, (x, y), double x, double y)
__ROSEHIP_DIRECTED(double, dsub, Nearest, (x, y), double x, double y)
__ROSEHIP_DIRECTED(double, dmul, Nearest, (x, y), double x, double y)
__ROSEHIP_YIELDING __ROSEHIP_D double float2double(float x, cudaRoundMode = cudaRoundNearest) { return x; }

namespace __rosehip {

template <class Lane> __ROSEHIP_D int lane_at(u32 packed, u32 index) {
  return Lane(packed >> 8 * sizeof(Lane) * index);
}

// Applies `operation` to each pair of lanes, and packs the results or sums them.
template <class Lane, bool Sum, class Operation>
__ROSEHIP_D u32 each_lane(u32 a, u32 b, Operation operation) {
  u32 result = 0;
#pragma unroll
  for (u32 i = 0; i < 4 / sizeof(Lane); ++i) {
    const int value = operation(lane_at<Lane>(a, i), lane_at<Lane>(b, i));
    result += Sum ? u32(value) : u32(word<sizeof(Lane)>(value)) << 8 * sizeof(Lane) * i;
  }
  return result;
}

template <class Lane> __ROSEHIP_D int fit(int value) {
  constexpr int highest = (1 << (8 * sizeof(Lane) - IsSigned<Lane>::value)) - 1;
  return clamp(value, IsSigned<Lane>::value ? -highest - 1 : 0, highest);
}

} // namespace __rosehip

// The SIMD intrinsics, on two halves or four bytes of a word. A name ends in `s` for signed lanes.
#define __ROSEHIP_SIMD_OF(name, Type, sum, value)                                                            \
  template <class Lane = Type> __ROSEHIP_D unsigned __v##name(unsigned left, unsigned right) {               \
    return __rosehip::each_lane<Lane, sum>(left, right, [](int a, int b) -> int { return value; });          \
  }
#define __ROSEHIP_SIMD_S(name, sum, value)                                                                   \
  __ROSEHIP_SIMD_OF(name##2, short, sum, value) __ROSEHIP_SIMD_OF(name##4, signed char, sum, value)
#define __ROSEHIP_SIMD_U(name, sum, value)                                                                   \
  __ROSEHIP_SIMD_OF(name##2, unsigned short, sum, value) __ROSEHIP_SIMD_OF(name##4, unsigned char, sum, value)
#define __ROSEHIP_SIMD(name, sum, value)                                                                     \
  __ROSEHIP_SIMD_S(name##s, sum, value) __ROSEHIP_SIMD_U(name##u, sum, value)
#define __ROSEHIP_SIMD_TEST(DEFINE, name, op)                                                                \
  DEFINE(cmp##name, false, -(a op b)) DEFINE(set##name, false, a op b)
__ROSEHIP_SIMD_U(add, false, a + b)
__ROSEHIP_SIMD_U(sub, false, a - b)
__ROSEHIP_SIMD_S(addss, false, __rosehip::fit<Lane>(a + b))
__ROSEHIP_SIMD_U(addus, false, __rosehip::fit<Lane>(a + b))
__ROSEHIP_SIMD_S(subss, false, __rosehip::fit<Lane>(a - b))
__ROSEHIP_SIMD_U(subus, false, __rosehip::fit<Lane>(a - b))
__ROSEHIP_SIMD_U(haddu, false, (a + b) >> 1)
__ROSEHIP_SIMD(avg, false, (a + b + (a + b >= 0)) >> 1)
__ROSEHIP_SIMD(min, false, min(a, b))
__ROSEHIP_SIMD(max, false, max(a, b))
__ROSEHIP_SIMD(absdiff, false, abs(a - b))
__ROSEHIP_SIMD(sad, true, abs(a - b))
__ROSEHIP_SIMD_TEST(__ROSEHIP_SIMD_U, eq, ==)
__ROSEHIP_SIMD_TEST(__ROSEHIP_SIMD_U, ne, !=)
__ROSEHIP_SIMD_TEST(__ROSEHIP_SIMD, lt, <)
__ROSEHIP_SIMD_TEST(__ROSEHIP_SIMD, le, <=)
__ROSEHIP_SIMD_TEST(__ROSEHIP_SIMD, gt, >)
__ROSEHIP_SIMD_TEST(__ROSEHIP_SIMD, ge, >=)

#define __ROSEHIP_DEFINE(lanes)                                                                              \
  template <int Zero = 0> __ROSEHIP_D unsigned __vneg##lanes(unsigned a) { return __vsub##lanes(Zero, a); }  \
  template <int Zero = 0> __ROSEHIP_D unsigned __vnegss##lanes(unsigned a) {                                 \
    return __vsubss##lanes(Zero, a);                                                                         \
  }                                                                                                          \
  template <int Zero = 0> __ROSEHIP_D unsigned __vabs##lanes(unsigned a) {                                   \
    return __vabsdiffs##lanes(Zero, a);                                                                      \
  }                                                                                                          \
  template <int Zero = 0> __ROSEHIP_D unsigned __vabsss##lanes(unsigned a) {                                 \
    return __vmaxs##lanes(a, __vnegss##lanes<Zero>(a));                                                      \
  }
__ROSEHIP_DEFINE(2)
__ROSEHIP_DEFINE(4)
#undef __ROSEHIP_DEFINE

// Dot products of bytes with bytes, and of halves with the lower or upper two bytes.
#define __ROSEHIP_DP2A(name, first, Word, Half, Byte, Halves, Bytes)                                         \
  __ROSEHIP_YIELDING __ROSEHIP_D Word name(Word a, Word b, Word sum) {                                       \
    using __rosehip::lane_at;                                                                                \
    return Word(unsigned(sum) + unsigned(lane_at<Half>(a, 0) * lane_at<Byte>(b, first) +                     \
                                         lane_at<Half>(a, 1) * lane_at<Byte>(b, first + 1)));                \
  }                                                                                                          \
  __ROSEHIP_YIELDING __ROSEHIP_D Word name(Halves a, Bytes b, Word sum) {                                    \
    return name(__rosehip::bit_cast<Word>(a), __rosehip::bit_cast<Word>(b), sum);                            \
  }
#define __ROSEHIP_DEFINE(Word, Half, Byte, Halves, Bytes, type)                                              \
  __ROSEHIP_YIELDING __ROSEHIP_D Word __dp4a(Word a, Word b, Word sum) {                                     \
    __asm__("dp4a." #type "." #type " %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));                        \
    return sum;                                                                                              \
  }                                                                                                          \
  __ROSEHIP_YIELDING __ROSEHIP_D Word __dp4a(Bytes a, Bytes b, Word sum) {                                   \
    return __dp4a(__rosehip::bit_cast<Word>(a), __rosehip::bit_cast<Word>(b), sum);                          \
  }                                                                                                          \
  __ROSEHIP_DP2A(__dp2a_lo, 0, Word, Half, Byte, Halves, Bytes)                                              \
  __ROSEHIP_DP2A(__dp2a_hi, 2, Word, Half, Byte, Halves, Bytes)
__ROSEHIP_DEFINE(int, short, signed char, short2, char4, s32)
__ROSEHIP_DEFINE(unsigned, unsigned short, unsigned char, ushort2, uchar4, u32)
#undef __ROSEHIP_DEFINE

// Each element is added atomically by itself.
__ROSEHIP_YIELDING __ROSEHIP_D float2 atomicAdd(float2* address, float2 value) {
  return {atomicAdd(&address->x, value.x), atomicAdd(&address->y, value.y)};
}
__ROSEHIP_YIELDING __ROSEHIP_D float4 atomicAdd(float4* address, float4 value) {
  return {atomicAdd(&address->x, value.x), atomicAdd(&address->y, value.y), atomicAdd(&address->z, value.z),
          atomicAdd(&address->w, value.w)};
}

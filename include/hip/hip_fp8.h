// The 8-bit floating-point formats, alone and in vectors of two and four.
#pragma once

#include <hip/detail/hide_macros.h>

#include <hip/hip_bf16.h>

#define HIP_FP8_TYPE_OCP 1
#define HIP_FP8_TYPE_FNUZ 1

enum __hip_fp8_interpretation_t { __HIP_E4M3, __HIP_E5M2, __HIP_E4M3_FNUZ, __HIP_E5M2_FNUZ };
enum __hip_saturation_t { __HIP_NOSAT, __HIP_SATFINITE };

typedef unsigned char __hip_fp8_storage_t;
typedef unsigned short __hip_fp8x2_storage_t;
typedef unsigned int __hip_fp8x4_storage_t;

namespace __rosehip {

__ROSEHIP_HD constexpr Narrow fp8_format(__hip_fp8_interpretation_t kind) {
  return kind == __HIP_E4M3        ? Narrow{3, 7, 0x80, 0x7e, 0, 0x7f}
         : kind == __HIP_E5M2      ? Narrow{2, 15, 0x80, 0x7b, 0x7c, 0x7f}
         : kind == __HIP_E4M3_FNUZ ? Narrow{3, 8, 0x80, 0x7f, 0, 0x80}
                                   : Narrow{2, 16, 0x80, 0x7f, 0, 0x80};
}

// CUDA saturates infinities too; HIP only finite values.
template <class Real>
__ROSEHIP_HD u8 to_fp8(Real x, __hip_saturation_t saturation, __hip_fp8_interpretation_t kind) {
  const bool saturate = saturation == __HIP_SATFINITE;
  if (__ROSEHIP_IS_CUDA && is_infinite(x)) return u8(fp8_format(kind).overflow(sign_bit(x), saturate));
  return u8(narrow<Round::rn>(fp8_format(kind), x, saturate));
}

template <class Real2>
__ROSEHIP_HD u16 to_fp8x2(Real2 pair, __hip_saturation_t saturation, __hip_fp8_interpretation_t kind) {
  return u16(to_fp8(pair.x, saturation, kind) | to_fp8(pair.y, saturation, kind) << 8);
}

__ROSEHIP_HD float from_fp8(u32 bits, __hip_fp8_interpretation_t kind) {
  return widen(fp8_format(kind), bits & 0xff);
}

template <__hip_fp8_interpretation_t Kind> struct Fp8Defaults {
  static constexpr __hip_saturation_t __default_saturation = __HIP_SATFINITE;
  static constexpr __hip_fp8_interpretation_t __default_interpret = Kind;
};

template <__hip_fp8_interpretation_t Kind> struct Fp8 : Fp8Defaults<Kind> {
  __hip_fp8_storage_t __x;

  Fp8() = default;
  // Any number or 16-bit float. Only a double needs more than a float's digits to round correctly.
  template <class T, enable_if<Converts<T, float>::value> = 0>
  __ROSEHIP_HD Fp8(T value)
      : __x(to_fp8(choose<__is_same(T, double), double, float>(value), __HIP_SATFINITE, Kind)) {}

  __ROSEHIP_HD operator float() const { return from_fp8(__x, Kind); }
#define __ROSEHIP_DEFINE(Integer)                                                                            \
  __ROSEHIP_HD explicit operator Integer() const { return saturate<Integer>(from_fp8(__x, Kind)); }
  __ROSEHIP_DEFINE(char)
  __ROSEHIP_DEFINE(signed char)
  __ROSEHIP_DEFINE(u8)
  __ROSEHIP_DEFINE(short)
  __ROSEHIP_DEFINE(u16)
  __ROSEHIP_DEFINE(int)
  __ROSEHIP_DEFINE(u32)
  __ROSEHIP_DEFINE(long)
  __ROSEHIP_DEFINE(unsigned long)
  __ROSEHIP_DEFINE(i64)
  __ROSEHIP_DEFINE(u64)
#undef __ROSEHIP_DEFINE
};

template <__hip_fp8_interpretation_t Kind> struct Fp8x2 : Fp8Defaults<Kind> {
  __hip_fp8x2_storage_t __x;

  Fp8x2() = default;
  __ROSEHIP_HD Fp8x2(float2 pair) : __x(to_fp8x2(pair, __HIP_SATFINITE, Kind)) {}
  __ROSEHIP_HD Fp8x2(double2 pair) : __x(to_fp8x2(pair, __HIP_SATFINITE, Kind)) {}
  __ROSEHIP_HD Fp8x2(__half2 pair) : Fp8x2(__half22float2(pair)) {}
  __ROSEHIP_HD Fp8x2(__hip_bfloat162 pair) : Fp8x2(__bfloat1622float2(pair)) {}

  __ROSEHIP_HD operator float2() const { return make_float2(from_fp8(__x, Kind), from_fp8(__x >> 8, Kind)); }
  __ROSEHIP_HD operator __half2() const { return __float22half2_rn(*this); }
};

template <__hip_fp8_interpretation_t Kind> struct Fp8x4 : Fp8Defaults<Kind> {
  __hip_fp8x4_storage_t __x;

  Fp8x4() = default;
  __ROSEHIP_HD Fp8x4(Fp8x2<Kind> low, Fp8x2<Kind> high) : __x(low.__x | u32(high.__x) << 16) {}
  __ROSEHIP_HD Fp8x4(float4 v) : Fp8x4(make_float2(v.x, v.y), make_float2(v.z, v.w)) {}
  __ROSEHIP_HD Fp8x4(double4 v) : Fp8x4(make_double2(v.x, v.y), make_double2(v.z, v.w)) {}

  __ROSEHIP_HD operator float4() const {
    return make_float4(from_fp8(__x, Kind), from_fp8(__x >> 8, Kind), from_fp8(__x >> 16, Kind),
                       from_fp8(__x >> 24, Kind));
  }
};

} // namespace __rosehip

#define __ROSEHIP_DEFINE(name, Kind)                                                                         \
  using __hip_fp8_##name = __rosehip::Fp8<Kind>;                                                             \
  using __hip_fp8x2_##name = __rosehip::Fp8x2<Kind>;                                                         \
  using __hip_fp8x4_##name = __rosehip::Fp8x4<Kind>;
__ROSEHIP_DEFINE(e4m3, __HIP_E4M3)
__ROSEHIP_DEFINE(e5m2, __HIP_E5M2)
__ROSEHIP_DEFINE(e4m3_fnuz, __HIP_E4M3_FNUZ)
__ROSEHIP_DEFINE(e5m2_fnuz, __HIP_E5M2_FNUZ)
#undef __ROSEHIP_DEFINE

#define __ROSEHIP_DEFINE(from, to, Source, real)                                                             \
  __ROSEHIP_HD __hip_##to##_storage_t __hip_cvt_##from##_to_##to(Source x, __hip_saturation_t saturation,    \
                                                                 __hip_fp8_interpretation_t kind) {          \
    return __rosehip::to_##to(real(x), saturation, kind);                                                    \
  }
__ROSEHIP_DEFINE(float, fp8, float, )
__ROSEHIP_DEFINE(double, fp8, double, )
__ROSEHIP_DEFINE(halfraw, fp8, __half_raw, __half2float)
__ROSEHIP_DEFINE(bfloat16raw, fp8, __hip_bfloat16_raw, __bfloat162float)
__ROSEHIP_DEFINE(float2, fp8x2, float2, )
__ROSEHIP_DEFINE(double2, fp8x2, double2, )
__ROSEHIP_DEFINE(halfraw2, fp8x2, __half2_raw, __half22float2)
__ROSEHIP_DEFINE(bfloat16raw2, fp8x2, __hip_bfloat162_raw, __bfloat1622float2)
#undef __ROSEHIP_DEFINE

__ROSEHIP_HD __half_raw __hip_cvt_fp8_to_halfraw(__hip_fp8_storage_t x, __hip_fp8_interpretation_t kind) {
  return __float2half(__rosehip::from_fp8(x, kind));
}

__ROSEHIP_HD __half2_raw __hip_cvt_fp8x2_to_halfraw2(__hip_fp8x2_storage_t x,
                                                     __hip_fp8_interpretation_t kind) {
  return __floats2half2_rn(__rosehip::from_fp8(x, kind), __rosehip::from_fp8(x >> 8, kind));
}

#include <hip/detail/restore_macros.h>

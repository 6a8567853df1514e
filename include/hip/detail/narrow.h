// Conversions between float or double and the 16- and 8-bit formats, and 16-bit arithmetic, all on bits.
#pragma once

#include <hip/detail/real.h>

#ifdef __ROSEHIP_KERNELS__
#include <hip/detail/imports.h>
#endif

namespace __rosehip {

// A binary format. `infinity` is 0 where it has none. Where NaN is the sign bit alone, there is no -0.
struct Narrow {
  int fraction_bits, bias;
  u32 sign, largest, infinity, nan;

  __ROSEHIP_HD constexpr u32 one() const { return u32(bias) << fraction_bits; }
  __ROSEHIP_HD constexpr bool has_negative_zero() const { return nan != sign; }
  __ROSEHIP_HD constexpr u32 signed_as(bool negative, u32 magnitude) const {
    return negative && (magnitude != 0 || has_negative_zero()) ? sign | magnitude : magnitude;
  }
  // What stands for a value beyond the range.
  __ROSEHIP_HD constexpr u32 overflow(bool negative, bool saturate) const {
    return signed_as(negative, saturate ? largest : infinity ? infinity : nan);
  }
};

// Rounds once. A finite value beyond the range stays finite if `saturate` is set or the direction says so.
template <Round Mode, class Real> __ROSEHIP_HD u32 narrow(Narrow to, Real x, bool saturate = false) {
  using From = Format<Real>;
  using Bits = typename From::Bits;
  const bool negative = sign_bit(x);
  const Bits magnitude = bits_of(x) & ~From::sign;
  if (magnitude > From::infinity) return to.nan;
  if (magnitude == From::infinity) return to.overflow(negative, false);

  const int field = greater(int(magnitude >> (From::digits - 1)), 1);
  const Bits significand = magnitude - (Bits(field - 1) << (From::digits - 1));
  const int exponent = field - From::max_exponent + to.bias;
  const int shift = lesser(From::digits - 1 - to.fraction_bits + greater(1 - exponent, 0), From::digits + 1);
  const u32 kept = u32(significand >> shift);
  const Bits rest = significand - (Bits(kept) << shift), half = Bits(1) << (shift - 1);
  const bool outwards = rounds_outwards(Mode, negative);
  const bool up = Mode == Round::rn ? rest + (kept & 1) > half : outwards && rest != 0;
  const u32 result = (u32(greater(exponent - 1, 0)) << to.fraction_bits) + kept + up;
  if (result > to.largest) return to.overflow(negative, saturate || (Mode != Round::rn && !outwards));
  return to.signed_as(negative, result);
}

// For formats whose subnormals are normal as floats.
__ROSEHIP_HD float widen(Narrow from, u32 bits) {
  const u32 magnitude = bits & ~from.sign;
  const int field = greater(int(magnitude >> from.fraction_bits), 1);
  float value = float(magnitude - (u32(field - 1) << from.fraction_bits)) *
                two_to<float>(field - from.bias - from.fraction_bits);
  if (magnitude > from.largest || bits == from.nan) {
    value = magnitude == from.infinity && from.infinity ? infinity<float>() : quiet_nan<float>();
  }
  return bits & from.sign ? -value : value;
}

// The integer as a float whose last digit is set if any were lost, so that narrowing it rounds correctly.
template <class Integer> __ROSEHIP_HD float sticky_float(Integer x) {
  if (sizeof x <= 2) return float(x);
  using Word = word<(sizeof x < 4 ? 4 : sizeof x)>;
  const bool negative = IsSigned<Integer>::value && i64(x) < 0;
  const Word magnitude = negative ? Word(0) - Word(x) : Word(x);
  const int excess = greater(0, 64 - __builtin_clzll(magnitude | 1) - Format<float>::digits);
  const Word kept = magnitude >> excess;
  const float result = float(u32(kept) | (kept << excess != magnitude)) * two_to<float>(excess);
  return negative ? -result : result;
}

// The same for x * y + z, where the product is exact.
inline double sticky_fma(double x, double y, double z) {
  const double product = x * y, sum = product + z, part = sum - product;
  const double error = (product - (sum - part)) + (z - part);
  if (error == 0 || !is_finite(sum)) return sum;
  return bit_cast<double>((bits_of(sum) - (sign_bit(error) != sign_bit(sum))) | 1);
}

#ifdef __ROSEHIP_DEVICE_PASS__
#define __ROSEHIP_EITHER(on_device, on_host) on_device
#else
#define __ROSEHIP_EITHER(on_device, on_host) on_host
#endif

#define __ROSEHIP_NARROW_OPERATION(format, name, op)                                                         \
  static __ROSEHIP_HD u16 name(u16 a, u16 b) {                                                               \
    return __ROSEHIP_EITHER(__rosehip_##format##_##name(a, b), from(double(to_float(a)) op to_float(b)));    \
  }                                                                                                          \
  static __ROSEHIP_HD u32 name##2(u32 a, u32 b) {                                                            \
    return __ROSEHIP_EITHER(__rosehip_##format##x2_##name(a, b),                                             \
                            name(u16(a), u16(b)) | u32(name(u16(a >> 16), u16(b >> 16))) << 16);             \
  }
// Sets `a` to the lesser or the greater, of one value or of each in a pair, if the card has an instruction
// for that.
#ifdef __ROSEHIP_DEVICE_PASS__
#define __ROSEHIP_NARROW_EXTREME(Bits, name, type, constraint)                                               \
  static __ROSEHIP_HD bool try_##name(Bits& a, Bits b) {                                                     \
    if (!__rosehip_runs_ptx()) return false;                                                                 \
    __asm__(#name "." type " %0, %0, %1;" : "+" constraint(a) : constraint(b));                              \
    return true;                                                                                             \
  }
#else
#define __ROSEHIP_NARROW_EXTREME(Bits, name, type, constraint)                                               \
  static __ROSEHIP_HD bool try_##name(Bits&, Bits) { return false; }
#endif
#define __ROSEHIP_NARROW_ARITHMETIC(format)                                                                  \
  __ROSEHIP_NARROW_EXTREME(u16, min, #format, "h")                                                           \
  __ROSEHIP_NARROW_EXTREME(u16, max, #format, "h")                                                           \
  __ROSEHIP_NARROW_EXTREME(u32, min, #format "x2", "r")                                                      \
  __ROSEHIP_NARROW_EXTREME(u32, max, #format "x2", "r")                                                      \
  __ROSEHIP_NARROW_OPERATION(format, add, +)                                                                 \
  __ROSEHIP_NARROW_OPERATION(format, sub, -)                                                                 \
  __ROSEHIP_NARROW_OPERATION(format, mul, *)                                                                 \
  static __ROSEHIP_HD u16 fma(u16 a, u16 b, u16 c) {                                                         \
    return __ROSEHIP_EITHER(__rosehip_##format##_fma(a, b, c),                                               \
                            from(sticky_fma(to_float(a), to_float(b), to_float(c))));                        \
  }                                                                                                          \
  static __ROSEHIP_HD u32 fma2(u32 a, u32 b, u32 c) {                                                        \
    return __ROSEHIP_EITHER(__rosehip_##format##x2_fma(a, b, c),                                             \
                            fma(u16(a), u16(b), u16(c)) | u32(fma(u16(a >> 16), u16(b >> 16), u16(c >> 16))) \
                                                              << 16);                                        \
  }

// Only argument-dependent lookup finds what is in here, through this base, so other types that convert to a
// narrow float do not meet its operators.
namespace narrow_operators {
template <class T> struct Base {};
} // namespace narrow_operators

struct F16 {
  static __ROSEHIP_HD constexpr Narrow format() { return {10, 15, 0x8000, 0x7bff, 0x7c00, 0x7fff}; }
  static __ROSEHIP_HD float to_float(u16 x) {
    return __ROSEHIP_EITHER(__rosehip_f16_to_f32(x), widen(format(), x));
  }
  static __ROSEHIP_HD u16 from(float x) {
    return __ROSEHIP_EITHER(__rosehip_f32_to_f16(x), u16(narrow<Round::rn>(format(), x)));
  }
  static __ROSEHIP_HD u16 from(double x) {
    return __ROSEHIP_EITHER(__rosehip_f64_to_f16(x), u16(narrow<Round::rn>(format(), x)));
  }
  __ROSEHIP_NARROW_ARITHMETIC(f16)
};

struct BF16 {
  static __ROSEHIP_HD constexpr Narrow format() { return {7, 127, 0x8000, 0x7f7f, 0x7f80, 0x7fff}; }
  static __ROSEHIP_HD float to_float(u16 x) { return bit_cast<float>(u32(x) << 16); }
  static __ROSEHIP_HD u16 from(float x) {
    return __ROSEHIP_EITHER(__rosehip_f32_to_bf16(x), u16(narrow<Round::rn>(format(), x)));
  }
  static __ROSEHIP_HD u16 from(double x) { return u16(narrow<Round::rn>(format(), x)); }
  __ROSEHIP_NARROW_ARITHMETIC(bf16)
};

template <class Codec, Round Mode> __ROSEHIP_HD u16 encode(float x) {
  return Mode == Round::rn ? Codec::from(x) : u16(narrow<Mode>(Codec::format(), x));
}

} // namespace __rosehip

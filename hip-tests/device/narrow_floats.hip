// half, bfloat16 and fp8 on the device and on the host, against rounding by search in a table of each format.
#include "support.h"

#include <hip/hip_bfloat16.h>
#include <hip/hip_fp8.h>

using Wide = long double;
enum Mode { nearest, zero, up, down };

struct Format {
  int fraction_bits, bias, finite_codes;
  bool infinite, signed_zero = true;

  Wide magnitude(int code) const {
    const int field = code >> fraction_bits, fraction = code % (1 << fraction_bits);
    return ldexpl(fraction + (field ? 1 << fraction_bits : 0), std::max(field, 1) - bias - fraction_bits);
  }

  float round(Wide x, Mode mode = nearest, bool saturate = false) const {
    const Wide size = fabsl(x), beyond = infinite ? INFINITY : NAN;
    if (!std::isfinite(x)) return x * beyond * beyond;
    int below = 0;
    for (int step = 1 << 14; step; step /= 2) {
      if (below + step < finite_codes && magnitude(below + step) <= size) below += step;
    }
    const Wide middle = (magnitude(below) + magnitude(below + 1)) / 2;
    const bool outwards = mode == nearest ? size > middle || (size == middle && below % 2)
                                          : mode == (x < 0 ? down : up) && size > magnitude(below);
    const int code = std::min(below + outwards, finite_codes - saturate);
    return code == 0 && !signed_zero ? 0 : copysignl(code == finite_codes ? beyond : magnitude(code), x);
  }
};

const Format half_format = {10, 15, 0x7c00, true}, bfloat_format = {7, 127, 0x7f80, true};
const Format fp8_formats[] = {
    {3, 7, 0x7f, false}, {2, 15, 0x7c, true}, {3, 8, 0x80, false, false}, {2, 16, 0x80, false, false}};

struct Operands {
  double real;
  i64 integer;
  unsigned short a, b, c;
};

// A sum that rounds to a narrow format as the exact sum would.
Wide sticky_sum(Wide x, Wide y) {
  const Wide sum = x + y, lost = sum == x ? y : sum == y ? x : 0;
  return std::isfinite(sum) && lost != 0 ? nextafterl(sum, lost * INFINITY) : sum;
}

float clamped(Wide x, Wide low, Wide high) { return x != x ? 0 : std::clamp(x, low, high) + 0; }

// On the left a, b and c are narrow, and p and q the pairs (a, b) and (b, c). On the right they are long
// doubles.
// clang-format off
#define CASES(CASE, name)                                                                                    \
  CASE(__double2##name(real), f.round(real))                                                                 \
  CASE(__float2##name(single), f.round(single))                                                              \
  CASE(__float2##name##_rz(single), f.round(single, zero))                                                   \
  CASE(__float2##name##_ru(single), f.round(single, up))                                                     \
  CASE(__float2##name##_rd(single), f.round(single, down))                                                   \
  CASE(One(integer), f.round(integer))                                                                       \
  CASE(__int2##name##_ru(int(integer)), f.round(int(integer), up))                                           \
  CASE(__ull2##name##_rz(integer), f.round(u64(integer), zero))                                              \
  CASE(__short2##name##_rd(short(integer)), f.round(short(integer), down))                                   \
  CASE(__##name##2int_rn(a), clamped(rintl(a), INT_MIN, INT_MAX))                                            \
  CASE(__##name##2short_rd(a), clamped(floorl(a), SHRT_MIN, SHRT_MAX))                                       \
  CASE(__##name##2ull_ru(a), clamped(ceill(a), 0, Wide(ULLONG_MAX)))                                               \
  CASE(a + b, f.round(sticky_sum(a, b)))                                                                     \
  CASE(a - b, f.round(sticky_sum(a, -b)))                                                                    \
  CASE(a * b, f.round(a * b))                                                                                \
  CASE(a / b, f.round(a / b))                                                                                \
  CASE(__hfma(a, b, c), f.round(sticky_sum(a * b, c)))                                                       \
  CASE(__hmul_sat(a, b), clamped(f.round(a * b), 0, 1))                                                      \
  CASE(-__habs(a), -fabsl(a))                                                                                \
  CASE(__habs(__hmax(a, b)), fabsl(fmaxl(a, b)))                                                             \
  CASE(__habs(__hmin_nan(a, b)), a != a || b != b ? NAN : fabsl(fminl(a, b)))                                \
  CASE((a < b) + 2 * (a == b) + 4 * (a != b) + 8 * __hgeu(a, b), (a < b) + 2 * (a == b) + 4 * (a != b) + 8 * !(a < b)) \
  CASE(__hisnan(a) + 2 * __hisinf(a), std::isnan(a) + 2 * std::isinf(a))                                     \
  CASE((p + q).x, f.round(sticky_sum(a, b)))                                                                 \
  CASE((p - q).y, f.round(sticky_sum(b, -c)))                                                                \
  CASE(__high2float(p * q), f.round(b * c))                                                                  \
  CASE(__hfma2(p, q, __lowhigh2highlow(q)).x, f.round(sticky_sum(a * b, c)))                                 \
  CASE(__hfma2(p, q, p).y, f.round(sticky_sum(b * c, b)))                                                    \
  CASE(__hle2(p, q).y, b <= c)                                                                               \
  CASE(__hbgt2(p, q), a > b && b > c)
// clang-format on

using Results = std::array<float, 32>;

#define VALUE(call, expected) float(call),
#define EVALUATE(Name, Type, name)                                                                           \
  struct Name {                                                                                              \
    __host__ __device__ void operator()(Operands in, Results& out) {                                         \
      using One = Type;                                                                                      \
      const One a = __ushort_as_##name(in.a), b = __ushort_as_##name(in.b), c = __ushort_as_##name(in.c);    \
      const Type##2 p(a, b), q(b, c);                                                                        \
      const double real = in.real;                                                                           \
      const float single = float(real);                                                                      \
      const i64 integer = in.integer;                                                                        \
      out = {CASES(VALUE, name)};                                                                            \
    }                                                                                                        \
  };
EVALUATE(Half, __half, half)
EVALUATE(BFloat, __hip_bfloat16, bfloat16)

// Values across the format, and the points halfway to the next, exactly and just off.
std::vector<Operands> operands_for(const Format& f) {
  Random random;
  std::vector<Operands> inputs;
  for (int code = 0; code < 1 << 16; code += code % 0x8000 < 0x100 ? 1 : 7) {
    const int place = code % f.finite_codes, kind = random.bits() % 5;
    const double middle = (f.magnitude(place) + f.magnitude(place + 1)) / 2;
    const double reals[] = {middle, nextafter(middle, 0), nextafterf(middle, INFINITY),
                            double(f.magnitude(place)), random.any<float>()};
    const auto other = [&] {
      return (unsigned short)(code % 2 ? random.bits() : code ^ (random.bits() & 0x8fff));
    };
    inputs.push_back({random.bits() % 2 ? reals[kind] : -reals[kind], i64(random.bits()) >> code % 64,
                      (unsigned short)code, other(), other()});
  }
  for (double real : special_values<double>()) inputs.push_back({real, LLONG_MIN, 0x8000, 0, 0});
  return inputs;
}

template <class Evaluate> void compare(const Format& f) {
  const auto decode = [&](int code) -> Wide {
    const int size = code & 0x7fff;
    return (code >> 15 ? -1 : 1) * (size < f.finite_codes    ? f.magnitude(size)
                                    : size == f.finite_codes ? INFINITY
                                                             : NAN);
  };
  const auto inputs = operands_for(f);
  const auto results = on_device<Evaluate, Results>(inputs);
  for (size_t i = 0; i < inputs.size(); ++i) {
    Results on_host;
    Evaluate()(inputs[i], on_host);
    const Wide a = decode(inputs[i].a), b = decode(inputs[i].b), c = decode(inputs[i].c);
    const double real = inputs[i].real;
    const float single = float(real);
    const i64 integer = inputs[i].integer;
    int k = 0;
#define COMPARE(call, expected)                                                                              \
  if (const float wanted = expected; !identical(results[i][k], wanted) || !identical(on_host[k], wanted)) {  \
    CHECK_FAIL("%s is %a on the device and %a on the host, not %a, for %La, %La, %La, %a, %lld", #call,      \
               results[i][k], on_host[k], wanted, a, b, c, real, integer);                                   \
  }                                                                                                          \
  ++k;
    CASES(COMPARE, narrow)
  }
}

struct Fp8 {
  __host__ __device__ void operator()(Operands in, Results& out) {
    for (int kind = 0; kind < 4; ++kind) {
      const auto format = __hip_fp8_interpretation_t(kind);
      out[2 * kind] =
          __half(__hip_cvt_fp8_to_halfraw(__hip_cvt_double_to_fp8(in.real, __HIP_NOSAT, format), format));
      out[2 * kind + 1] =
          __half(__hip_cvt_fp8_to_halfraw(__hip_cvt_float_to_fp8(in.real, __HIP_SATFINITE, format), format));
    }
  }
};

void compare_fp8() {
  auto inputs = operands_for(fp8_formats[1]);
  for (const auto& more : operands_for(fp8_formats[2])) inputs.push_back(more);
  const auto results = on_device<Fp8, Results>(inputs);
  for (size_t i = 0; i < inputs.size(); ++i) {
    for (int kind = 0; kind < 4; ++kind) {
      CHECK(identical(results[i][2 * kind], fp8_formats[kind].round(inputs[i].real)));
      CHECK(
          identical(results[i][2 * kind + 1], fp8_formats[kind].round(float(inputs[i].real), nearest, true)));
    }
  }
}

__global__ void the_rest() {
  const float one = 1 + opaque_zero;
  const __half four = 4 * one;
  EXPECT(hsqrt(four) == __half(2) && hrcp(four) == __half(0.25) && hlog2(four) == __half(2) &&
         hexp2(four) == __half(16));
  EXPECT(float(h2floor(__floats2half2_rn(2.5f * one, -2.5f)).y) == -3 && float(hsin(four)) == -0.7568359375f);
  const __half2 product = __hcmadd(__floats2half2_rn(one, 2), __floats2half2_rn(3, 4), __float2half2_rn(1));
  EXPECT(product == __floats2half2_rn(-4, 11));
  hip_bfloat16 stored(1.01171875f * one);
  EXPECT(operator<(-stored, stored) && operator==(stored, stored) && !operator>=(-stored, stored));
  EXPECT(stored == 1.015625f && hip_bfloat16(1.01171875f * one, hip_bfloat16::truncate) == 1.0078125f &&
         ++stored == 2.015625f);
  const __hip_fp8x4_e4m3 packed(make_float4(one, -2, 1000, 0.3f));
  EXPECT(packed.__x == 0x2a7ec038 && float4(packed) == make_float4(1, -2, 448, 0.3125f));
  EXPECT(int(__hip_fp8_e5m2(7.4f * one)) == 7 && float(__hip_fp8_e4m3_fnuz(four)) == 4);
}

int main() {
  compare<Half>(half_format);
  compare<BFloat>(bfloat_format);
  compare_fp8();
  the_rest<<<1, 1>>>();
  CHECK_KERNEL();
}

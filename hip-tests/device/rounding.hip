// Arithmetic and conversions in each rounding direction equal the host's under fesetround.
#include "support.h"

#include <cfenv>

const int modes[] = {FE_TONEAREST, FE_TOWARDZERO, FE_UPWARD, FE_DOWNWARD};

template <class Real> struct Operands {
  Real x, y, z;
  i64 integer;
};

template <class Real> struct Results {
  struct {
    Real reals[12];
    i64 integers[4];
  } in_mode[4];
  Real rsqrt;
};

struct Evaluate {
#define IN_MODE(prefix, fused, Real, mode)                                                                   \
  {                                                                                                          \
    {prefix##add_##mode(x, y),       prefix##sub_##mode(x, y), prefix##mul_##mode(x, y),                     \
     prefix##div_##mode(x, y),       prefix##rcp_##mode(x),    prefix##sqrt_##mode(x),                       \
     fused##_##mode(x, y, z),        __double2float_##mode(x), __int2##Real##_##mode(int(n)),                \
     __uint2##Real##_##mode(u32(n)), __ll2##Real##_##mode(n),  __ull2##Real##_##mode(n)},                    \
    {                                                                                                        \
      __##Real##2int_##mode(x), __##Real##2uint_##mode(x), __##Real##2ll_##mode(x),                          \
          i64(__##Real##2ull_##mode(x))                                                                      \
    }                                                                                                        \
  }
#define ALL_MODES(...)                                                                                       \
  {IN_MODE(__VA_ARGS__, rn), IN_MODE(__VA_ARGS__, rz), IN_MODE(__VA_ARGS__, ru), IN_MODE(__VA_ARGS__, rd)}
  __device__ void operator()(Operands<float> in, Results<float>& out) {
    const auto [x, y, z, n] = in;
    out = {ALL_MODES(__f, __fmaf, float), __frsqrt_rn(x)};
  }
  __device__ void operator()(Operands<double> in, Results<double>& out) {
    const auto [x, y, z, n] = in;
    out = {ALL_MODES(__d, __fma, double), 0};
  }
};

template <class Integer> i64 saturated(long double whole) {
  using Limits = std::numeric_limits<Integer>;
  return whole != whole
             ? 0
             : i64(Integer(std::clamp<long double>(whole, Limits::min(), (long double)Limits::max())));
}

template <class Real> __attribute__((optnone)) void on_host(Operands<Real> in, Results<Real>& out) {
  const auto [x, y, z, n] = in;
  for (int mode = 0; mode < 4; ++mode) {
    fesetround(modes[mode]);
    // A long double holds every integer exactly, so these conversions round once.
    const long double whole = rintl(x), as_int = int(n), as_uint = u32(n), as_long = n,
                      as_ulong = n < 0 ? as_long + 0x1p64L : as_long;
    out.in_mode[mode] = {{x + y, x - y, x * y, x / y, 1 / x, std::sqrt(x), std::fma(x, y, z), float(x),
                          Real(as_int), Real(as_uint), Real(as_long), Real(as_ulong)},
                         {}};
    fesetround(FE_TONEAREST);
    const i64 integers[] = {saturated<int>(whole), saturated<u32>(whole), saturated<i64>(whole),
                            saturated<u64>(whole)};
    memcpy(out.in_mode[mode].integers, integers, sizeof integers);
  }
  out.rsqrt = sizeof(Real) == 4 ? Real(1 / sqrtl(x)) : 0;
}

template <class Real> void compare() {
  using Limits = std::numeric_limits<Real>;
  Random random;
  std::vector<Operands<Real>> inputs;
  const auto add = [&](Real x, Real y, Real z) {
    inputs.push_back({x, y, z, i64(random.bits()) >> random.bits() % 64});
  };
  for (Real x : special_values<Real>()) {
    for (Real y : special_values<Real>()) {
      for (Real z : special_values<Real>()) add(x, y, z);
    }
  }
  // Few digits give exact results and ties; the scales reach underflow, overflow and cancellation.
  const auto near = [&](int exponent) {
    const i64 digits = i64(random.bits()) >> (8 + random.bits() % 54);
    return Real(ldexpl(digits, exponent - (digits ? ilogbl(digits) : 0) + int(random.bits() % 7) - 3));
  };
  for (int i = 0; i < 4000; ++i) {
    add(random.any<Real>(), random.any<Real>(), random.any<Real>());
    add(near(i % 70), near(0), near(i % 130 - 60));
    for (int edge :
         {Limits::min_exponent - i % 60, Limits::min_exponent + i % 60, Limits::max_exponent - 1}) {
      const Real x = near(edge / 2), y = near(edge - edge / 2);
      add(x, y, i % 3 ? near(edge - i % 5 * 13) : -x * y);
      add(near(edge), near(i % 2 ? edge : 0), near(edge));
    }
  }
  const auto results = on_device<Evaluate, Results<Real>>(inputs);
  for (size_t i = 0; i < inputs.size(); ++i) {
    Results<Real> expected;
    on_host(inputs[i], expected);
    const auto [x, y, z, n] = inputs[i];
    if (!identical(results[i].rsqrt, expected.rsqrt))
      CHECK_FAIL("__frsqrt_rn(%a) is %a", x, results[i].rsqrt);
    for (int mode = 0; mode < 4; ++mode) {
      const auto &got = results[i].in_mode[mode], &wanted = expected.in_mode[mode];
      for (int k = 0; k < 12; ++k) {
        if (identical(got.reals[k], wanted.reals[k])) continue;
        CHECK_FAIL("operation %d in mode %d of %zu-byte %a, %a, %a, %lld is %a, not %a", k, mode, sizeof x, x,
                   y, z, n, got.reals[k], wanted.reals[k]);
      }
      for (int k = 0; k < 4; ++k) {
        if (got.integers[k] != wanted.integers[k])
          CHECK_FAIL("conversion %d in mode %d of %zu-byte %a is %lld", k, mode, sizeof x, x,
                     got.integers[k]);
      }
    }
  }
}

int main() {
  compare<float>();
  compare<double>();
}

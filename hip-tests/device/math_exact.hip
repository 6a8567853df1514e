// The maths functions that have one right answer give the host's, through C++'s overloads.
#include "support.h"

template <class Real> struct Operands {
  Real x, y, z;
  int n;
};

template <class Real> struct Results {
  Real values[48];
  int lines[48];
};

struct Evaluate {
  template <class Real> __host__ __device__ void operator()(Operands<Real> in, Results<Real>& out) {
    const auto [x, y, z, n] = in;
    int count = 0, integer;
    Real part;
#define RESULT(...) (out.values[count] = Real(__VA_ARGS__), out.lines[count++] = __LINE__)
    RESULT(x / y);
    RESULT(std::sqrt(x));
    RESULT(std::fma(x, y, z));
    RESULT(std::abs(x));
    RESULT(std::ceil(x));
    RESULT(std::floor(x));
    RESULT(std::trunc(x));
    RESULT(std::round(x));
    RESULT(std::rint(x));
    RESULT(std::nearbyint(x));
    RESULT(std::copysign(x, y));
    RESULT(std::fdim(x, y));
    RESULT(std::fabs(std::fmax(x, y)));
    RESULT(std::fabs(std::fmin(x, y)));
    RESULT(std::fmod(x, y));
    RESULT(std::remainder(x, y));
    RESULT(std::nextafter(x, y));
    RESULT(std::logb(x));
    RESULT(std::ilogb(x));
    RESULT(std::ldexp(x, n));
    RESULT(std::scalbn(x, n));
    RESULT(std::scalbln(x, n * (1l << 32)));
    RESULT(std::frexp(x, &integer));
    RESULT(std::isfinite(x) ? integer : 0);
    RESULT(std::modf(x, &part));
    RESULT(part);
    RESULT(part = std::remquo(x, y, &integer));
    RESULT(std::isnan(part) ? 0 : integer % 8);
    RESULT(std::fabs(x) < 1e18f ? std::lrint(x) - std::llround(x) : 0);
    RESULT(std::fabs(x) < 1e18f ? std::llrint(x) % 1000 + std::lround(x) % 1000 : 0);
    RESULT(std::fpclassify(x));
    RESULT(std::isfinite(x) + 2 * std::isinf(x) + 4 * std::isnan(x) + 8 * std::isnormal(x) +
           16 * std::signbit(x));
    RESULT(std::isless(x, y) + 2 * std::isgreaterequal(x, y) + 4 * std::islessgreater(x, y) +
           8 * std::isunordered(x, y));
    RESULT(std::clamp(n, -5, 5) + std::min({n, 3, 9}) + std::max(n, 2));
  }
};

template <class Real> void compare() {
  Random random;
  std::vector<Operands<Real>> inputs;
  const auto add = [&](Real x, Real y, Real z) {
    inputs.push_back({x, y, z, int(random.bits() % 601) - 300});
  };
  for (Real x : special_values<Real>()) {
    for (Real y : special_values<Real>()) add(x, y, x);
  }
  for (int i = 0; i < 3000; ++i) {
    add(random.any<Real>() + 0, random.any<Real>() + 0, random.any<Real>() + 0);
    add(random.between(-100, 100), random.between(-10, 10), random.between(-100, 100));
  }
  const auto results = on_device<Evaluate, Results<Real>>(inputs);
  for (size_t i = 0; i < inputs.size(); ++i) {
    Results<Real> expected = {};
    Evaluate()(inputs[i], expected);
    for (int k = 0; expected.lines[k]; ++k) {
      if (identical(results[i].values[k], expected.values[k])) continue;
      CHECK_FAIL("line %d gives %a, not %a, for %zu-byte %a and %a", expected.lines[k], results[i].values[k],
                 expected.values[k], sizeof(Real), inputs[i].x, inputs[i].y);
    }
  }
}

__device__ bool near(float value, float expected) {
  return fabsf(value - expected) <= 4e-6f * fabsf(expected);
}

__global__ void overloads_and_fast_forms() {
  static_assert(std::is_same_v<decltype(sin(1.f)), float> && std::is_same_v<decltype(std::sin(1)), double>);
  // The host's pass sees the standard library's `pow` for an integer exponent.
#ifdef __HIP_DEVICE_COMPILE__
  static_assert(std::is_same_v<decltype(pow(1.f, 2)), float> &&
                std::is_same_v<decltype(pow(1.f, 2.)), double>);
#endif
  static_assert(std::is_same_v<decltype(min(1, 2u)), unsigned> &&
                std::is_same_v<decltype(max(1.f, 2.)), double>);
  const int zero = opaque_zero;
  const float one = 1 + zero;
  EXPECT(min(-1 + zero, 2) == -1 && min(-1 + zero, 2u) == 2 && max(1ull << 40, 5 + zero) == 1ull << 40);
  EXPECT(max(NAN * one, one) == 1 && min(one, NAN * one) == 1 && abs(-3ll + zero) == 3 &&
         abs(-one / 2) == 0.5f);
  EXPECT(pow(3 * one, 2) == 9 && powf(-3 * one, 2) == 9 && sqrt(16 + zero) == 4 && fmax(one, 2) == 2);
  EXPECT(__float_as_uint(nanf("0x2a")) == 0x7fc0002a && __float_as_uint(nanf("017")) == 0x7fc0000f);
  EXPECT(__double_as_longlong(nan("10")) == 0x7ff800000000000a && __float_as_uint(nanf("x")) == 0x7fc00000);
  const float values[] = {one, 2, 2, 4};
  EXPECT(normf(4, values) == 5 && near(rnormf(3, values), 1.f / 3) && normf(zero, values) == 0);

  float sine, cosine;
  sincosf(one, &sine, &cosine);
  EXPECT(sine == sinf(one) && cosine == cosf(one));
  sincospif(one / 2, &sine, &cosine);
  EXPECT(sine == 1 && cosine == 0);
  __sincosf(one, &sine, &cosine);
  EXPECT(near(sine, 0.84147098f) && near(cosine, 0.54030231f) && near(__tanf(one), 1.55740772f));
  EXPECT(near(__expf(one), 2.71828183f) && near(__exp10f(2 * one), 100) && near(__powf(2 * one, 5), 32));
  EXPECT(near(__logf(10 * one), 2.30258509f) && near(__log2f(8 * one), 3) && near(__log10f(1000 * one), 3));
  EXPECT(near(__fdividef(one, 3), 1.f / 3) && __saturatef(2 * one) == 1 && __saturatef(NAN * one) == 0);
}

int main() {
  compare<float>();
  compare<double>();
  overloads_and_fast_forms<<<1, 1>>>();
  CHECK_KERNEL();
}

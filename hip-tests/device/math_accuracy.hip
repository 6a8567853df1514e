// Every maths function stays within its bound of a long double reference. `--report` prints the errors seen.
// TIMEOUT: 180
#include "support.h"

using Wide = long double;
const Wide pi = 3.141592653589793238462643383279502884L;

namespace reference {

Wide sinpi(Wide x) {
  const Wide r = remainderl(x, 2);
  return sinl(pi * (fabsl(r) > 0.5 ? copysignl(1, r) - r : r));
}
Wide cospi(Wide x) { return sinl(pi * (0.5L - fabsl(remainderl(x, 2)))); }

// Newton's method on log(erfc), from above the root.
Wide erfcinv(Wide y) {
  if (y > 1) return -erfcinv(2 - y);
  if (!(y > 0)) return y == 0 ? INFINITY : NAN;
  Wide x = sqrtl(-logl(y));
  for (int step = 0; step < 9; ++step)
    x += (y > 0.5 ? log1pl((1 - y - erfl(x)) / y) : logl(erfcl(x) / y)) * erfcl(x) * expl(x * x) * sqrtl(pi) /
         2;
  return x;
}
Wide erfinv(Wide y) {
  if (!(fabsl(y) < 0.5)) return copysignl(erfcinv(1 - fabsl(y)), y);
  Wide x = y;
  for (int step = 0; step < 6; ++step) x -= (erfl(x) - y) * expl(x * x) * sqrtl(pi) / 2;
  return x;
}
Wide erfcx(Wide x) {
  if (x < 20) return expl(x * x) * (1 + (x > -100 ? fmal(x, x, -(x * x)) : 0)) * erfcl(x);
  Wide sum = 1;
  for (int k = 20; k; --k) sum = 1 - sum * (2 * k - 1) / (2 * x * x);
  return sum / (x * sqrtl(pi));
}
Wide bessel_i(int order, Wide x) {
  if (fabsl(x) > 800) return order ? x * INFINITY : INFINITY;
  Wide term = order ? x / 2 : 1, sum = term;
  for (int k = 1; fabsl(term) > 1e-22L * fabsl(sum); ++k) sum += term *= x * x / (4 * k * (k + order));
  return sum;
}
Wide norm(Wide x, Wide y, Wide z, Wide w) { return hypotl(hypotl(x, y), hypotl(z, w)); }

} // namespace reference

// Name, call, reference, the bounds in ULP for float and double, the range to try most, and an absolute error
// that also passes. The calls are in terms of x and y; F adds the suffix for float.
// clang-format off
#define FUNCTIONS(ROW, F)                                                                                    \
  ROW(acos, F(acos)(x), acosl(x), 2, 2, -1, 1, 0)                                                            \
  ROW(acosh, F(acosh)(x), acoshl(x), 4, 2, 1, 10, 0)                                                         \
  ROW(asin, F(asin)(x), asinl(x), 2, 2, -1, 1, 0)                                                            \
  ROW(asinh, F(asinh)(x), asinhl(x), 3, 2, -10, 10, 0)                                                       \
  ROW(atan, F(atan)(x), atanl(x), 2, 2, -10, 10, 0)                                                          \
  ROW(atan2, F(atan2)(x, y), atan2l(x, y), 3, 2, -10, 10, 0)                                                 \
  ROW(atanh, F(atanh)(x), atanhl(x), 3, 2, -1, 1, 0)                                                         \
  ROW(cbrt, F(cbrt)(x), cbrtl(x), 1, 1, -10, 10, 0)                                                          \
  ROW(cos, F(cos)(x), cosl(x), 2, 2, -100, 100, 0)                                                           \
  ROW(cosh, F(cosh)(x), coshl(x), 2, 1, -20, 20, 0)                                                          \
  ROW(cospi, F(cospi)(x), reference::cospi(x), 2, 2, -10, 10, 0)                                             \
  ROW(cyl_bessel_i0, F(cyl_bessel_i0)(x), reference::bessel_i(0, x), 6, 6, -40, 40, 0)                       \
  ROW(cyl_bessel_i1, F(cyl_bessel_i1)(x), reference::bessel_i(1, x), 6, 6, -40, 40, 0)                       \
  ROW(erf, F(erf)(x), erfl(x), 2, 2, -4, 4, 0)                                                               \
  ROW(erfc, F(erfc)(x), erfcl(x), 4, 5, -3, 28, 0)                                                           \
  ROW(erfcinv, F(erfcinv)(x), reference::erfcinv(x), 4, 6, 0, 2, 0)                                          \
  ROW(erfcx, F(erfcx)(x), reference::erfcx(x), 4, 4, -10, 30, 0)                                             \
  ROW(erfinv, F(erfinv)(x), reference::erfinv(x), 2, 5, -1, 1, 0)                                            \
  ROW(exp, F(exp)(x), expl(x), 2, 1, -110, 110, 0)                                                           \
  ROW(exp10, F(exp10)(x), exp10l(x), 2, 1, -50, 50, 0)                                                       \
  ROW(exp2, F(exp2)(x), exp2l(x), 2, 1, -160, 160, 0)                                                        \
  ROW(expm1, F(expm1)(x), expm1l(x), 1, 1, -5, 5, 0)                                                         \
  ROW(hypot, F(hypot)(x, y), hypotl(x, y), 3, 2, -10, 10, 0)                                                 \
  ROW(j0, F(j0)(x), j0l(x), 1, 7, -40, 40, 2e-15)                                                            \
  ROW(j1, F(j1)(x), j1l(x), 1, 7, -40, 40, 2e-15)                                                            \
  ROW(jn, F(jn)(7, x), jnl(7, x), 1, 7, -40, 40, 2e-15)                                                      \
  ROW(lgamma, F(lgamma)(x), lgammal(x), 6, 4, -20, 40, x > -11 && x < -2 ? 16 * epsilon : 0)                 \
  ROW(log, F(log)(x), logl(x), 1, 1, 0, 4, 0)                                                                \
  ROW(log10, F(log10)(x), log10l(x), 2, 1, 0, 4, 0)                                                          \
  ROW(log1p, F(log1p)(x), log1pl(x), 1, 1, -1, 4, 0)                                                         \
  ROW(log2, F(log2)(x), log2l(x), 1, 1, 0, 4, 0)                                                             \
  ROW(norm3d, F(norm3d)(x, y, x), reference::norm(x, y, x, 0), 3, 2, -10, 10, 0)                             \
  ROW(norm4d, F(norm4d)(x, y, x, 1), reference::norm(x, y, x, 1), 3, 2, -10, 10, 0)                          \
  ROW(normcdf, F(normcdf)(x), erfcl(-x * sqrtl(0.5L)) / 2, 5, 5, -39, 9, 0)                                  \
  ROW(normcdfinv, F(normcdfinv)(x), -sqrtl(2) * reference::erfcinv(2 * x), 5, 5, 0, 1, 0)                    \
  ROW(pow, F(pow)(x, y), powl(x, y), 4, 2, -1, 30, 0)                                                        \
  ROW(powi, F(powi)(x, -5), powl(x, -5), 4, 2, -10, 10, 0)                                                   \
  ROW(rcbrt, F(rcbrt)(x), 1 / cbrtl(x), 1, 1, -10, 10, 0)                                                    \
  ROW(rhypot, F(rhypot)(x, y), 1 / hypotl(x, y), 2, 1, -10, 10, 0)                                           \
  ROW(rnorm3d, F(rnorm3d)(x, y, x), 1 / reference::norm(x, y, x, 0), 2, 1, -10, 10, 0)                       \
  ROW(rnorm4d, F(rnorm4d)(x, y, x, 1), 1 / reference::norm(x, y, x, 1), 2, 1, -10, 10, 0)                    \
  ROW(rsqrt, F(rsqrt)(x), 1 / sqrtl(x), 2, 1, 0, 10, 0)                                                      \
  ROW(sin, F(sin)(x), sinl(x), 2, 2, -100, 100, 0)                                                           \
  ROW(sinh, F(sinh)(x), sinhl(x), 3, 2, -20, 20, 0)                                                          \
  ROW(sinpi, F(sinpi)(x), reference::sinpi(x), 2, 2, -10, 10, 0)                                             \
  ROW(tan, F(tan)(x), tanl(x), 4, 2, -100, 100, 0)                                                           \
  ROW(tanh, F(tanh)(x), tanhl(x), 2, 1, -10, 10, 0)                                                          \
  ROW(tgamma, F(tgamma)(x), tgammal(x), 5, 10, -40, 40, 0)                                                   \
  ROW(y0, F(y0)(x), y0l(x), 1, 7, 0, 40, 2e-15)                                                              \
  ROW(y1, F(y1)(x), y1l(x), 1, 7, 0, 40, 2e-15)                                                              \
  ROW(yn, F(yn)(3, x), ynl(3, x), 1, 7, 0, 40, 2e-15)
// clang-format on
#define SINGLE(name) name##f
#define DOUBLE(name) name

#define ID(name, ...) name##_id,
enum Id { FUNCTIONS(ID, DOUBLE) };

template <class Real> struct Call {
  Id id;
  Real x, y;
};

struct Evaluate {
#define CASE(name, call, ...)                                                                                \
  case name##_id: result = call; break;
  __device__ void operator()(Call<float> in, float& result) {
    const float x = in.x, y = in.y;
    switch (in.id) { FUNCTIONS(CASE, SINGLE) }
  }
  __device__ void operator()(Call<double> in, double& result) {
    const double x = in.x, y = in.y;
    switch (in.id) { FUNCTIONS(CASE, DOUBLE) }
  }
};

struct Row {
  const char* name;
  Wide (*exact)(Wide x, Wide y);
  u64 float_bound, double_bound;
  double low, high;
  double (*slack)(double x, double epsilon);
};

#define ROW(name, call, exact, float_bound, double_bound, low, high, slack)                                  \
  {#name,                                                                                                    \
   [](Wide x, Wide y) -> Wide { return exact; },                                                             \
   float_bound,                                                                                              \
   double_bound,                                                                                             \
   low,                                                                                                      \
   high,                                                                                                     \
   [](double x, double epsilon) -> double { return slack; }},
const Row rows[] = {FUNCTIONS(ROW, DOUBLE)};

// How many representable numbers apart they are.
template <class Real> u64 distance(Real a, Real b) {
  if (a != a || b != b) return a != a && b != b ? 0 : ~0ull;
  const auto place = [](Real x) {
    i64 bits = 0;
    const Real size = std::fabs(x);
    memcpy(&bits, &size, sizeof size);
    return x < 0 ? -bits : bits;
  };
  return u64(std::max(place(a), place(b))) - u64(std::min(place(a), place(b)));
}

template <class Real> bool within_bounds(bool report) {
  const int samples = report ? 30000 : 1000;
  Random random;
  std::vector<Call<Real>> calls;
  for (const Row& row : rows) {
    const Id id = Id(&row - rows);
    for (Real x : special_values<Real>()) {
      for (Real y : special_values<Real>()) calls.push_back({id, x, y});
    }
    for (int i = 0; i < samples; ++i) {
      calls.push_back({id, Real(random.between(row.low, row.high)), Real(random.between(row.low, row.high))});
      // Adding zero quiets a signalling NaN.
      calls.push_back({id, random.any<Real>() + 0, random.any<Real>() + 0});
    }
  }

  const auto results = on_device<Evaluate, Real>(calls);
  bool passed = true;
  for (size_t i = 0; i < calls.size();) {
    const Row& row = rows[calls[i].id];
    u64 worst = 0;
    size_t at = i;
    for (; i < calls.size() && &rows[calls[i].id] == &row; ++i) {
      const Wide exact = row.exact(calls[i].x, calls[i].y);
      if (fabsl(results[i] - exact) < row.slack(calls[i].x, std::numeric_limits<Real>::epsilon())) continue;
      const u64 error = distance(results[i], Real(exact));
      if (error > worst) worst = error, at = i;
    }
    const bool good = worst <= (sizeof(Real) == 4 ? row.float_bound : row.double_bound);
    if (report || !good) {
      fprintf(report ? stdout : stderr, "%s%s: %llu ULP at (%.17g, %.17g), giving %.17g\n", row.name,
              sizeof(Real) == 4 ? "f" : "", worst, double(calls[at].x), double(calls[at].y),
              double(results[at]));
    }
    passed &= good;
  }
  return passed;
}

int main(int count, char** arguments) {
  const bool report = count == 2 && strcmp(arguments[1], "--report") == 0;
  const bool floats = within_bounds<float>(report), doubles = within_bounds<double>(report);
  fflush(stdout);
  CHECK(floats && doubles);
}

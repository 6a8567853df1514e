// The Bessel functions build at every optimisation level, and hold for high orders.
// OPT: -O0 -O2
// DEVICES: once
#include "support.h"

struct Point {
  int order;
  double x;
};

struct Evaluate {
  __device__ void operator()(Point at, double3& out) {
    out = {j0(at.x), jn(at.order, at.x), yn(at.order, at.x)};
  }
};

int main() {
  std::vector<Point> points;
  for (int order : {0, 1, 2, 5, 30, 200, 1000}) {
    for (double x : {1e-12, 0.001, 0.7, 3.0, 19.9, 20.1, 150.0, 1e4}) points.push_back({order, x});
  }
  const auto close = [](double value, double exact) {
    return value == exact || fabs(value - exact) <= 1e-11 * fabs(exact) + 1e-300;
  };
  const auto results = on_device<Evaluate, double3>(points);
  for (size_t i = 0; i < points.size(); ++i) {
    const auto [order, x] = points[i];
    if (close(results[i].x, j0l(x)) && close(results[i].y, jnl(order, x)) &&
        close(results[i].z, ynl(order, x)))
      continue;
    CHECK_FAIL("order %d at %g gives %g, %g and %g", order, x, results[i].x, results[i].y, results[i].z);
  }
}

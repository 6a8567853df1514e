// The functions that device libraries lack: relatives of the error function, and Bessel functions.
//
// Each polynomial is a least-squares fit, at Chebyshev points, to the expression that its comment gives.
#pragma once

#include <hip/detail/math.h>

namespace __rosehip {

// The coefficients run from the constant term up.
template <class Real> __ROSEHIP_D Real polynomial(Real, Real last) { return last; }
template <class Real, class... Rest>
__ROSEHIP_D Real polynomial(Real x, Real first, Real second, Rest... rest) {
  return fma(polynomial(x, second, rest...), x, first);
}

// (erfinv(x) / x - sqrt(pi) / 2) / w, where w = -log(1 - x^2) is below 3.
__ROSEHIP_D float erfinv_middle(float w) {
  return polynomial(w - 1.5f, 2.43891284e-01f, 4.31411434e-03f, -2.28960766e-03f, 1.31479726e-04f,
                    3.08543204e-05f, -4.97900146e-06f, -2.92017916e-07f, 1.11648959e-07f, 5.48180346e-09f);
}
__ROSEHIP_D double erfinv_middle(double w) {
  return polynomial(w - 1.5, 2.4389127675378935e-01, 4.3141123924423175e-03, -2.2895651198533650e-03,
                    1.3149145964453610e-04, 3.0785236994808236e-05, -4.9980460384755249e-06,
                    -2.4981862454283830e-07, 1.2316211419092903e-07, -3.6390158858367179e-09,
                    -2.3955170340540103e-09, 2.5050534725817085e-10, 3.4805585540836202e-11,
                    -8.0051203486048265e-12, -2.0815906767985047e-13, 1.9136142921216437e-13,
                    -8.5008743435251595e-15, -3.1900563004085695e-15, 3.3683842738423876e-16);
}

// erfinv(x) / sqrt(w) - 1 for larger w, where u = log(w).
__ROSEHIP_D float erfinv_tail(float u) {
  return polynomial(u - 3, -3.46818939e-02f, 2.24512089e-02f, -5.21919224e-03f, -1.72173313e-04f,
                    4.63313016e-04f, -1.45788566e-04f, 2.45326155e-05f, -6.48311607e-06f, -3.22313076e-06f,
                    1.01308906e-05f, -3.31496335e-06f, -2.40137388e-06f, 9.55685550e-07f, 3.24405960e-07f,
                    -8.48986019e-08f, -2.30083348e-08f);
}
__ROSEHIP_D double erfinv_tail(double u) {
  if (u < 3)
    return polynomial(
        u - 2, -6.1553705475620994e-02, 2.9715665868132953e-02, -4.0020772737125581e-04,
        -3.2662868934516076e-03, 5.6783664597533578e-04, 5.2363834691766830e-04, -2.7112414542947058e-04,
        -8.8836538878234679e-05, 1.1021655641216512e-04, 1.2826946714109846e-05, -4.2528165181663192e-05,
        -7.6980505856704891e-07, 1.5790547103187694e-05, -4.0465312887307834e-07, -5.5728665366551573e-06,
        2.4412276653301265e-07, 1.8301686385622427e-06, -1.1096218546183243e-07, -5.4283724176651093e-07,
        5.3174411430792598e-08, 1.3758740838059580e-07, -2.3276865020896777e-08, -2.6319160312583087e-08,
        7.1073500752996940e-09, 2.7671624103422588e-09, -1.0551711526735035e-09);
  return polynomial(
      u - 4.75, -9.7755658976318837e-03, 7.6250541280522676e-03, -2.7399084373609778e-03,
      5.5708676348851594e-04, -5.0843015738177669e-05, -7.2127714468803702e-06, 3.9585758438207049e-06,
      -9.0301332590456176e-07, 1.3611551382218582e-07, -1.2374160959063006e-08, -2.8628308700457343e-10,
      4.0388385578278264e-10, -1.0120501265672469e-10, 1.5950498366364740e-11, -4.1736630646015417e-13,
      -3.8851406786736653e-13, -5.9042915162061126e-13, 2.6447917249938669e-13, 2.7600774485224716e-13,
      -1.5038761577403745e-13, -6.8421665233629156e-14, 4.9691115976667901e-14, 7.5316041286563257e-15,
      -9.3475480347798997e-15, 4.0022005464467616e-16, 7.7271909504196476e-16, -1.3690348794446586e-16);
}

// (1 + 2x) erfcx(x) - 1, where q = (x - 4) / (x + 4).
__ROSEHIP_D float erfcx_excess(float q) {
  return polynomial(q, 2.32995123e-01f, -1.39621109e-01f, 1.53796226e-02f, 6.80968463e-02f, -1.01039775e-01f,
                    9.37347040e-02f, -6.63230494e-02f, 3.71596254e-02f, -1.62237231e-02f, 5.05001796e-03f,
                    -7.14466267e-04f, -2.22463976e-04f, 1.15848954e-04f, -8.03034163e-06f);
}
__ROSEHIP_D double erfcx_excess(double q) {
  return polynomial(
      q, 2.3299511862555250e-01, -1.3962111684056250e-01, 1.5379652102620701e-02, 6.8097054254690495e-02,
      -1.0103906603633432e-01, 9.3732834998435682e-02, -6.6330365811704595e-02, 3.7167515535959698e-02,
      -1.6197734063658032e-02, 5.0319699924572248e-03, -7.5777324229088267e-04, -1.9925677482090173e-04,
      1.5062142836488095e-04, -2.4398947330782784e-05, -1.1221153153647192e-05, 5.7092116708912418e-06,
      2.9177649196836159e-07, -8.2492760421137718e-07, 7.7663315518339102e-08, 1.1010460055621632e-07,
      -2.0682205451217619e-08, -1.4713887430749730e-08, 3.2137897799013912e-09, 1.7918464703479783e-09,
      -2.7303213356968109e-10, -1.3769891840613393e-10);
}

// A constant as the sum of two numbers. `rest` is what the double `value` leaves out.
template <class Real> struct Split {
  Real high, low;
  __ROSEHIP_D constexpr Split(double value, double rest)
      : high(Real(value)), low(Real(value - Real(value) + rest)) {}
};

// erfinv(x), given w = -log(1 - x^2), which callers can compute without the digits that x has lost.
template <class Real> __ROSEHIP_LONG Real inverse_erf(Real x, Real w) {
  constexpr Split<Real> slope(0.886226925452758, -3.8332932499128993e-17);
  if (w < 3) return fma(x, slope.high, x * fma(w, erfinv_middle(w), slope.low));
  const Real root = sqrt(w);
  return copysign(is_infinite(root) ? root : fma(root, erfinv_tail(log(w)), root), x);
}

template <class Real> __ROSEHIP_D Real erfinv(Real x) { return inverse_erf(x, -log(fma(-x, x, Real(1)))); }
template <class Real> __ROSEHIP_D Real erfcinv(Real y) { return inverse_erf(1 - y, -log(y * (2 - y))); }

template <class Real> __ROSEHIP_D Real normcdfinv(Real p) {
  constexpr Split<Real> root2(1.4142135623730951, -9.667293313452913e-17);
  const Real x = 0 - erfcinv(2 * p);
  return is_finite(x) ? fma(x, root2.high, x * root2.low) : x;
}

// In the lower tail, erfc magnifies the rounding error of its argument, so that error is corrected for.
template <class Real> __ROSEHIP_LONG Real normcdf(Real x) {
  constexpr Split<Real> scale(-0.7071067811865476, 4.833646656726457e-17);
  const Real t = x * scale.high, half = erfc(t) / 2;
  if (!(t > Real(0.5) && t < 30)) return half;
  const Real lost = fma(x, scale.low, fma(x, scale.high, -t));
  return fma(-2 * t * lost, half, half);
}

template <class Real> __ROSEHIP_LONG Real erfcx(Real x) {
#pragma clang fp contract(off)
  const Real size = fabs(x);
  Real positive = Real(0.5641895835477563) / size;
  if (size < Real(1e9)) {
    // Both quotients are refined by their residuals.
    const Real reciprocal = 1 / (size + 4), rough = (size - 4) * reciprocal;
    const Real excess =
        erfcx_excess(fma(reciprocal, fma(-rough, size, fma(rough + 1, Real(-4), size)), rough));
    const Real scale = 1 / (1 + 2 * size), first = fma(excess, scale, scale);
    positive = fma((excess - first) + fma(-2 * first, size, Real(1)), scale, first);
  }
  if (!(x < 0)) return positive;
  const Real square = x * x, growth = exp(square);
  return is_infinite(2 * growth) ? 2 * growth : 2 * fma(growth, fma(x, x, -square), growth) - positive;
}

// The Bessel functions need no tables. They compute in double, whichever type they return.

// J and Y of the orders 0 and 1.
struct Bessel {
  double j0, j1, y0, y1;
};

// Where the asymptotic series become good to the last digit.
constexpr double bessel_far = 20;

// Hankel's series: the sums of its even and odd terms, with alternating signs in each unless `modified`.
__ROSEHIP_D void hankel(int order, double x, bool modified, double& even, double& odd) {
  even = odd = 0;
  double term = 1;
  for (int k = 1; k < 40 && fabs(term) > 1e-18; k += 2) {
    odd += term *= (4 * order * order - (2 * k - 1) * (2 * k - 1)) / (8 * k * x);
    even += term *= (modified ? 1 : -1) * (4 * order * order - (2 * k + 1) * (2 * k + 1)) / (8 * (k + 1) * x);
  }
}

// Miller's downward recurrence, normalised by J0 + 2 J2 + 2 J4 + ... = 1, with Neumann's series for Y.
// It also gives J of the order `n`.
__ROSEHIP_LONG Bessel bessel_by_recurrence(double x, int n, double& jn) {
  const double reach = fmax(double(n), x), huge = 1e100;
  double even = 1 / huge, above = 0, total = 0, sum0 = 0, sum1 = 0;
  jn = 0;
  for (i64 k = i64(reach + 14 + sqrt(60 * reach)) / 2; k > 0; --k) {
    const double below = double(4 * k) / x * even - above, weight = (k % 2 ? -1 : 1) / double(k);
    jn = n == 2 * k ? even : n == 2 * k - 1 ? below : jn;
    total += 2 * even, sum0 += weight * even, sum1 += weight * (below - above);
    even = double(4 * k - 2) / x * below - even, above = below;
    const double scale = fabs(even) > huge ? two_to<double>(-600) : 1;
    even *= scale, above *= scale, total *= scale, sum0 *= scale, sum1 *= scale, jn *= scale;
  }
  total += even, jn /= total;
  const double j0 = even / total, j1 = above / total, logarithm = log(x) - 0.11593151565841245;
  const double two_by_pi = 0.6366197723675814;
  return {j0, j1, two_by_pi * (logarithm * j0 - 2 * sum0 / total),
          two_by_pi * (logarithm * j1 - j0 / x + sum1 / total)};
}

// For x that is not negative.
__ROSEHIP_LONG Bessel bessel(double x) {
  double unused;
  if (x < 1e-10)
    return {1, x / 2, 0.6366197723675814 * (log(x) - 0.11593151565841245), -0.6366197723675814 / x};
  if (x < bessel_far) return bessel_by_recurrence(x, 0, unused);
  if (is_infinite(x)) return {0, 0, 0, 0};
  double p0, q0, p1, q1;
  hankel(0, x, false, p0, q0);
  hankel(1, x, false, p1, q1);
  const double scale = 0.5641895835477563 / sqrt(x), sum = (sin(x) + cos(x)) * scale,
               difference = (sin(x) - cos(x)) * scale;
  return {sum + p0 * sum - q0 * difference, difference + p1 * difference + q1 * sum,
          difference + p0 * difference + q0 * sum, q1 * difference - p1 * sum - sum};
}

// The upward recurrence from the orders 0 and 1, which is stable for Y, and for J below x.
__ROSEHIP_D double bessel_upwards(int n, double x, double previous, double current) {
  for (int k = 1; k < n && is_finite(current); ++k) {
    const double next = 2.0 * k / x * current - previous;
    previous = current, current = next;
  }
  return n ? current : previous;
}

// As in ROCm and CUDA, a negative order gives NaN.
__ROSEHIP_LONG double jn(int n, double x) {
  if (n < 0 || is_nan(x)) return quiet_nan<double>();
  const double size = fabs(x);
  double value = 1;
  if (n < 2 || n < size) {
    const Bessel low = bessel(size);
    value = bessel_upwards(n, size, low.j0, low.j1);
  } else if (n * log(n / (1.36 * size)) > 746) {
    value = 0;
  } else if (size < 1e-10) {
    for (int k = 1; k <= n; ++k) value *= size / (2 * k);
  } else {
    bessel_by_recurrence(size, n, value);
  }
  return n % 2 && sign_bit(x) ? -value : value;
}

__ROSEHIP_LONG double yn(int n, double x) {
  if (n < 0 || !(x >= 0)) return quiet_nan<double>();
  const Bessel low = bessel(fabs(x));
  return bessel_upwards(n, x, low.y0, low.y1);
}

// The modified function of order 0 or 1: its power series, then Hankel's.
__ROSEHIP_LONG double bessel_i(int order, double x) {
  const double size = fabs(x);
  double value = size;
  if (size < bessel_far) {
    // Horner's rule, carrying the rounding errors along.
    const double half = size / 2, square = half * half, square_error = fma(half, half, -square);
    double sum = 1, error = 0;
    for (int k = 12 + int(1.5 * size); k > 0; --k) {
#pragma clang fp contract(off)
      const double divisor = k * (k + order), ratio = sum / divisor, product = ratio * square;
      error = (fma(-ratio, divisor, sum) + error) / divisor * square + fma(ratio, square, -product) +
              ratio * square_error;
      sum = 1 + product;
      error += fmin(product, 1.) - (sum - fmax(product, 1.));
    }
    value = order ? fma(half, sum, half * error) : sum + error;
  } else if (is_finite(size)) {
    double even, odd;
    hankel(order, size, true, even, odd);
    // exp overflows a little before the result does.
    const double growth = exp(size < 700 ? size : size / 2), part = growth / sqrt(6.283185307179586 * size);
    value = is_infinite(growth) ? growth : fma(part, even - odd, part) * (size < 700 ? 1 : growth);
  }
  return order ? copysign(value, x) : value;
}

template <class Real> __ROSEHIP_D Real j0(Real x) { return Real(bessel(fabs(double(x))).j0); }
template <class Real> __ROSEHIP_D Real j1(Real x) {
  return Real(bessel(fabs(double(x))).j1) * copysign(Real(1), x);
}
template <class Real> __ROSEHIP_D Real y0(Real x) { return Real(yn(0, x)); }
template <class Real> __ROSEHIP_D Real y1(Real x) { return Real(yn(1, x)); }
template <class Real> __ROSEHIP_D Real cyl_bessel_i0(Real x) { return Real(bessel_i(0, x)); }
template <class Real> __ROSEHIP_D Real cyl_bessel_i1(Real x) { return Real(bessel_i(1, x)); }

} // namespace __rosehip

__ROSEHIP_C_UNARY(cyl_bessel_i0)
__ROSEHIP_C_UNARY(cyl_bessel_i1)
__ROSEHIP_C_UNARY(erfcinv)
__ROSEHIP_C_UNARY(erfcx)
__ROSEHIP_C_UNARY(erfinv)
__ROSEHIP_C_UNARY(j0)
__ROSEHIP_C_UNARY(j1)
__ROSEHIP_C_UNARY(normcdf)
__ROSEHIP_C_UNARY(normcdfinv)
__ROSEHIP_C_UNARY(y0)
__ROSEHIP_C_UNARY(y1)
__ROSEHIP_C_NAMES(__ROSEHIP_REAL, jn, __ROSEHIP_INT_X, (n, x))
__ROSEHIP_C_NAMES(__ROSEHIP_REAL, yn, __ROSEHIP_INT_X, (n, x))

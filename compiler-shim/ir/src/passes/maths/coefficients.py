"""Derives the maths library's polynomials. Needs mpmath: `python3 coefficients.py > coefficients.rs; cargo fmt`."""

# Every value is one of mpmath's numbers, or a function or list of them.
# ruff: noqa: ANN001, ANN201

import struct

import mpmath as mp
from mpmath import atanh, cos, erf, erfc, exp, log, loggamma, mpf, pi, sin, sqrt

mp.mp.dps = 80
POINTS = 400


def rounded(value, single):
    return struct.unpack("f", struct.pack("f", float(value)))[0] if single else float(value)


def remez(xs, values, weights, powers):
    """The sum of those powers of x with the least largest weighted error at the points, and that error."""
    count = len(powers) + 1
    chosen = [round(k * (len(xs) - 1) / (count - 1)) for k in range(count)]
    for _ in range(8):
        rows = [[xs[i] ** p for p in powers] + [(-1) ** k / weights[i]] for k, i in enumerate(chosen)]
        terms = list(mp.lu_solve(mp.matrix(rows), mp.matrix([values[i] for i in chosen])))[:-1]
        errors = [
            (mp.polyval(terms[::-1], x) * x ** powers[0] - value) * weight
            for x, value, weight in zip(xs, values, weights, strict=True)
        ]
        peaks = [0]
        for i, error in enumerate(errors):
            if error * errors[peaks[-1]] < 0:
                peaks.append(i)
            elif abs(error) > abs(errors[peaks[-1]]):
                peaks[-1] = i
        while len(peaks) > count:
            peaks.pop(0 if abs(errors[peaks[0]]) < abs(errors[peaks[-1]]) else -1)
        if peaks == chosen or len(peaks) < count:
            break
        chosen = peaks
    return terms, max(map(abs, errors))


def fit(function, weight, low, high, count, single):
    """Over a range that starts at 0, the leading terms are rounded first and the others make up for it."""
    low, high = mpf(low), mpf(high)
    xs = [(low + high) / 2 - (high - low) / 2 * cos(pi * (i + 0.5) / POINTS) for i in range(POINTS)]
    values, weights, fixed = [function(x) for x in xs], [abs(weight(x)) for x in xs], []
    for power in range(2 if low == 0 else 0):
        fixed.append(rounded(remez(xs, values, weights, range(power, count))[0][0], single))
        values = [value - fixed[-1] * x**power for x, value in zip(xs, values, strict=True)]
    terms, error = remez(xs, values, weights, range(len(fixed), count))
    return fixed + [rounded(term, single) for term in terms], error


def table(name, meaning, function, weight, ranges, counts):
    """`weight` turns an error of the polynomial into the relative error of the function that uses it."""
    ranges = ranges if isinstance(ranges, list) else [ranges] * 2
    fits = [
        fit(function, weight, *span, count, single) if count else ([], 0)
        for span, count, single in zip(ranges, counts, [True, False], strict=True)
    ]
    errors = " and ".join(f"2^{float(log(error, 2)):.0f}" for _, error in fits if error)
    print(f"\n/// {meaning}. Error: {errors}.")
    print(f"pub const {name}: Polynomial = Polynomial {{ single: &{fits[0][0]}, double: &{fits[1][0]} }};")


def pair(name, value):
    print(f"pub const {name}: [f64; 2] = {[float(value), float(value - float(value))]};")


def of_root(function):
    return lambda z: function(sqrt(z))


def scaled_erfc(t):
    x = 3 * (1 + t) / (1 - t)
    return (1 + 2 * x) * exp(x * x) * erfc(x)


def stirling(z):
    return (loggamma(z) - (z - 0.5) * log(z) + z - log(2 * pi) / 2) * z


print(
    "//! Minimax polynomials, lowest power first, and constants as sums of two. `coefficients.py` writes this file."
)
print('\n#![allow(clippy::approx_constant, reason = "each constant stands beside its own remainder")]')
print("\nuse super::real::Polynomial;\n")
for constant in [
    ("LN_2", log(2)),
    ("LN_10", log(10)),
    ("LOG2_E", 1 / log(2)),
    ("LOG10_E", 1 / log(10)),
    ("LOG10_2", log(2, 10)),
    ("PI", +pi),
    ("HALF_PI", pi / 2),
    ("TWO_THIRDS", mpf(2) / 3),
    ("LN_PI", log(pi)),
    ("STIRLING_OFFSET", (log(2 * pi) - 1) / 2),
]:
    pair(*constant)

QUARTER, RATIO = (0, 0.64), (0, 0.0295)
# fmt: off
table("EXP", "(e^r - 1 - r) / r^2 for |r| < ln(2) / 2",
      lambda r: (exp(r) - 1 - r) / r**2, lambda r: r * r / (exp(r) - 1), (-0.3467, 0.3467), (6, 11))
table("EXP2", "(2^r - 1) / r for |r| <= 1/2",
      lambda r: (2**r - 1) / r, lambda r: max(abs(r), 0.1) / 2**r, (-0.5, 0.5), (6, 11))
table("LOG", "(ln(1 + f) - f) / f^2 for 1 + f within a factor sqrt(2) of 1",
      lambda f: (log(1 + f) - f) / f**2, lambda f: max(abs(f), 0.05), (-0.2929, 0.4143), (9, 0))
table("ATANH", "(2 atanh(s) - 2s) / s^3 in s^2, for |s| < 0.172",
      of_root(lambda s: (2 * atanh(s) - 2 * s) / s**3), lambda z: z / 2, RATIO, (0, 7))
table("ATANH_TAIL", "(2 atanh(s) - 2s - 2s^3 / 3) / s^5 in s^2",
      of_root(lambda s: (2 * atanh(s) - 2 * s - 2 * s**3 / 3) / s**5), lambda z: z * z / 2, RATIO, (3, 8))
table("SIN", "(sin(x) - x) / x^3 in x^2, for |x| < 0.8",
      of_root(lambda x: (sin(x) - x) / x**3), lambda z: z, QUARTER, (3, 6))
table("COS", "(cos(x) - 1 + x^2 / 2) / x^4 in x^2",
      of_root(lambda x: (cos(x) - 1 + x * x / 2) / x**4), lambda z: z * z, QUARTER, (3, 6))
table("ATAN", "(atan(x) - x) / x^3 in x^2, for |x| <= 1",
      of_root(lambda x: (mp.atan(x) - x) / x**3), lambda z: z, (0, 1), (9, 20))
table("ASIN", "(asin(x) - x) / x^3 in x^2, for |x| <= 1/2",
      of_root(lambda x: (mp.asin(x) - x) / x**3), lambda z: z, (0, 0.25), (5, 12))
table("TANH", "(tanh(x) - x) / x^3 in x^2, for |x| < 0.625",
      of_root(lambda x: (mp.tanh(x) - x) / x**3), lambda z: z, (0, 0.391), (5, 0))
table("INVERSE_CBRT", "1 / cbrt(x) from 0.35 to 2.83",
      lambda x: 1 / mp.cbrt(x), mp.cbrt, (0.35, 2.83), (5, 5))
table("ERF", "erf(x) / x - 1 in x^2, for |x| < 1",
      of_root(lambda x: erf(x) / x - 1), lambda z: 1, (0, 1), (7, 12))
table("LOG_ERFC", "ln(erfc(1 + t)), up to where erf rounds to 1",
      lambda t: log(erfc(1 + t)), lambda t: max(erfc(1 + t), 1e-6), [(0, 3), (0, 5)], (8, 22))
table("SCALED_ERFC", "(1 + 2x) e^(x^2) erfc(x) - 1 in (x - 3) / (x + 3), up to where erfc rounds to 0",
      lambda t: scaled_erfc(t) - 1, lambda t: 1, [(-1, 0.55), (-1, 0.805)], (10, 23))
table("STIRLING", "z (ln(gamma(z)) - (z - 1/2) ln(z) + z - ln(2 pi) / 2) in 1 / z^2, for z >= 10",
      lambda w: stirling(1 / sqrt(w)), sqrt, (0, 0.01), (0, 7))
for zero in [1, 2]:
    table(f"LGAMMA_NEAR_{zero}", f"ln(gamma({zero} + t)) / t for |t| < 1/8",
          lambda t, zero=zero: loggamma(zero + t) / t, lambda t: 2, (-0.125, 0.125), (0, 18 - 3 * zero))
# fmt: on

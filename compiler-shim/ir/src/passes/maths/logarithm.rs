//! Logarithms and the inverse hyperbolic functions. Each splits its argument into `2^e (1 + f)` with a small `f`.

use std::f64::consts::FRAC_1_SQRT_2;

use super::coefficients::{ATANH, ATANH_TAIL, LN_2, LOG, LOG2_E, LOG10_2, LOG10_E, TWO_THIRDS};
use super::exponential::is_tiny;
use super::real::{Pair, Real, power_of_two};
use crate::ir::Value;

/// `e`, and `ln(1 + f)` as `f` and a correction. `x` is positive and finite.
fn parts(x: Real) -> (Real, Pair) {
    let (significand, exponent) = x.split(FRAC_1_SQRT_2);
    let f = significand - 1.0;
    let correction = if x.is_single() {
        f * f * f.polynomial(&LOG)
    } else {
        // It is 2 atanh(s), and 2s = f - sf.
        let s = f / (significand + 1.0);
        let square = s * s;
        s * square.fma(square.polynomial(&ATANH), -f)
    };
    (x.with_int(exponent), Pair { high: f, low: correction })
}

fn is_ordinary(x: Real) -> Value {
    x.b.and(x.gt(0), x.lt(f64::INFINITY))
}

/// `logarithm`, unless `x` is zero, negative, infinite or NaN.
fn or_special<'a>(logarithm: Real<'a>, x: Real<'a>) -> Real<'a> {
    x.unless(x.lt(0), f64::NAN).unless(x.equals(0), f64::NEG_INFINITY).unless(is_ordinary(x), logarithm)
}

fn natural<'a>(exponent: Real<'a>, rest: Pair<'a>) -> Real<'a> {
    let ln_2 = exponent.constant(LN_2);
    exponent.fma(ln_2.high, rest.high + exponent.fma(ln_2.low, rest.low))
}

pub fn log(x: Real) -> Real {
    let (exponent, rest) = parts(x);
    or_special(natural(exponent, rest), x)
}

pub fn log2(x: Real) -> Real {
    let ((exponent, rest), scale) = (parts(x), x.constant(LOG2_E));
    or_special(exponent + rest.high.fma(scale.high, rest.low.fma(scale.high, rest.high * scale.low)), x)
}

pub fn log10(x: Real) -> Real {
    let ((exponent, rest), scale, step) = (parts(x), x.constant(LOG10_E), x.constant(LOG10_2));
    // Summing exactly makes a power of ten give its whole number.
    let (whole, fraction) = (step.times(exponent), scale.times(rest.high));
    let sum = whole.high.plus_smaller(fraction.high);
    or_special(sum.high + rest.low.fma(scale.high, sum.low + whole.low + fraction.low), x)
}

/// `ln(x) + doublings ln(2)`.
fn log_of_pair<'a>(x: Pair<'a>, doublings: Real<'a>) -> Real<'a> {
    let (exponent, rest) = parts(x.high);
    or_special(natural(exponent + doublings, rest.nudged(x.low / x.high)), x.high)
}

pub fn log1p(x: Real) -> Real {
    log_of_pair(x.plus(1), x.with(0)).unless(x.abs().lt(power_of_two(-x.digits() - 1)), x)
}

/// `ln(x)` with about eleven more bits than its type has. The low part of a result that is not finite may be anything.
pub fn precise_log(x: Real) -> Pair {
    let (significand, exponent) = x.split(FRAC_1_SQRT_2);
    let s = (significand - 1.0).pair() / x.with(1).plus_smaller(significand);
    let square = s * s;
    let cubic = x.constant(TWO_THIRDS);
    let tail = square.high.fma(square.high.polynomial(&ATANH_TAIL), cubic.low);
    let curve = s * square * cubic.high.plus_smaller(tail);
    let (whole, twice) = (x.constant(LN_2).times(x.with_int(exponent)), s.scaled(2));
    let fraction = twice.high.plus_smaller(curve.high).nudged(twice.low + curve.low);
    let sum = whole.high.plus_smaller(fraction.high).nudged(whole.low + fraction.low).normalized();
    Pair { high: or_special(sum.high, x), ..sum }
}

/// `ln(x + sqrt(x^2 + offset))` for a positive `x`.
fn area(x: Real, offset: f64) -> Real {
    let root = x.times(x).plus(offset).normalized().sqrt();
    let huge = x.gt(power_of_two(x.digits() / 2 + 2));
    log_of_pair(root.plus(x).normalized().unless(huge, x.pair()), x.with(0).unless(huge, 1))
}

pub fn asinh(x: Real) -> Real {
    area(x.abs(), 1.0).copysign(x).unless(is_tiny(x), x)
}

pub fn acosh(x: Real) -> Real {
    area(x, -1.0).unless(x.equals(1), 0).unless(x.lt(1), f64::NAN)
}

pub fn atanh(x: Real) -> Real {
    let (one, size) = (x.with(1), x.abs());
    let ratio = (one.plus_smaller(size) / one.plus_smaller(-size)).normalized();
    let result = (log_of_pair(ratio, x.with(0)) * 0.5).unless(size.equals(1), f64::INFINITY);
    result.copysign(x).unless(is_tiny(x), x).unless(size.gt(1), f64::NAN)
}

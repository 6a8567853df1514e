//! Exponentials, powers and hyperbolic functions. Each reduces its argument to `n ln(2) + r` with a small `r`.

use super::coefficients::{EXP, EXP2, LN_2, LN_10, LOG2_E, TANH};
use super::logarithm::precise_log;
use super::real::{Pair, Real, power_of_two};
use crate::ir::{Library, Type, Value};

/// From here on `exp` is infinite, and from its negative on zero, even times a modest factor.
fn limit(x: Real) -> f64 {
    x.by_width(110.0, 760.0)
}

fn clamped(x: Real, limit: f64) -> Real {
    x.at_most(limit).at_least(-limit)
}

pub fn exp(x: Real) -> Real {
    if x.is_single() && x.has(Library::half_exp2) {
        // The power stays normal, and the instruction sees to whatever is beyond.
        let (whole, power) = x
            .call(Library::fmin, &[x.with(87).value])
            .call(Library::fmax, &[x.with(-87).value])
            .nearest_whole(LOG2_E[0]);
        let log2_e = x.constant(LOG2_E);
        return x.fma(log2_e.low, x.fma(log2_e.high, -whole)).call(Library::half_exp2, &[]) * x.two_to(power);
    }
    let (x, ln_2) = (clamped(x, limit(x)), x.constant(LN_2));
    let (whole, power) = x.nearest_whole(LOG2_E[0]);
    let r = whole.fma(-ln_2.low, whole.fma(-ln_2.high, x));
    r.polynomial(&EXP).fma(r, 1).fma(r, 1).scaled(power)
}

pub fn exp2(x: Real) -> Real {
    let x = clamped(x, x.by_width(160.0, 1100.0));
    let (whole, power) = x.nearest_whole(1.0);
    let r = x - whole;
    r.polynomial(&EXP2).fma(r, 1).scaled(power)
}

/// `e^x` as a pair near 1 that is not normalised, and a power of two. `x` is within the limit.
fn parts(x: Pair) -> (Pair, Value) {
    let ln_2 = x.high.constant(LN_2);
    let (whole, power) = x.high.nearest_whole(LOG2_E[0]);
    let r = whole.fma(-ln_2.high, x.high).plus_smaller(whole.fma(-ln_2.low, x.low));
    let curve = (r.high * r.high).fma(r.high.polynomial(&EXP), r.low);
    (r.high.with(1).plus_smaller(r.high).nudged(curve), power)
}

/// `e^x` as a float near 1 and a power of two. An infinite `x` may have any low part.
pub fn unscaled_exp(x: Pair) -> (Real, Value) {
    let limit = limit(x.high);
    let low = x.low.unless(x.high.abs().gt(limit), 0);
    let (significand, power) = parts(Pair { high: clamped(x.high, limit), low });
    (significand.rounded(), power)
}

pub fn precise_exp(x: Pair) -> Real {
    let (significand, power) = unscaled_exp(x);
    significand.scaled(power)
}

pub fn exp10(x: Real) -> Real {
    precise_exp(x.constant(LN_10).times(x))
}

/// `2^-power`, or something negligible that is still normal.
fn inverse_scale(like: Real, power: Value) -> Real {
    let b = like.b;
    like.two_to(b.neg(b.select(b.slt(power, 100), power, 100)))
}

pub fn expm1(x: Real) -> Real {
    let (growth, power) = parts(x.at_most(limit(x)).at_least(-50.0).pair());
    growth.plus(-inverse_scale(x, power)).rounded().scaled(power).unless(x.equals(0), x)
}

/// Whether an odd function with slope 1 at zero rounds to `x` itself.
pub fn is_tiny(x: Real) -> Value {
    x.abs().lt(power_of_two(-x.digits() / 2 - 1))
}

/// `e^|x|` and `e^-|x|`, both divided by the same power of two.
fn both_ways(x: Real) -> (Pair, Pair, Value) {
    let (growth, power) = parts(x.abs().at_most(limit(x)).pair());
    let growth = growth.normalized();
    (growth, inverse_scale(x, x.b.shl(power, 1)).pair() / growth, power)
}

pub fn sinh(x: Real) -> Real {
    let (growth, decay, power) = both_ways(x);
    (growth - decay).rounded().scaled(x.b.sub(power, 1)).copysign(x).unless(is_tiny(x), x)
}

pub fn cosh(x: Real) -> Real {
    let (growth, decay, power) = both_ways(x);
    (growth + decay).rounded().scaled(x.b.sub(power, 1))
}

pub fn tanh(x: Real) -> Real {
    let (size, square) = (x.abs(), x * x);
    if x.is_single() {
        let near_zero = (size * square).fma(square.polynomial(&TANH), size);
        // What is taken from 1 is small, and so is its error: a GPU's approximations are enough.
        let share = if x.has(Library::half_exp2) {
            let power = (size * (2.0 * LOG2_E[0])).call(Library::half_exp2, &[]);
            x.with(1.0).call(Library::half_divide, &[(power + 1.0).value])
        } else {
            1.0 / ((size + size).call(Library::exp, &[]) + 1.0)
        };
        let far = share.fma(-2.0, 1.0);
        return far.unless(size.lt(0.625), near_zero).copysign(x);
    }
    let (growth, power) = parts((size + size).at_most(50.0).pair());
    let one = inverse_scale(x, power);
    let quotient = growth.plus(-one).normalized() / growth.plus(one).normalized();
    quotient.rounded().copysign(x).unless(is_tiny(x), x)
}

pub fn pow<'a>(x: Real<'a>, y: Real<'a>) -> Real<'a> {
    let (b, base) = (x.b, x.abs());
    let size = precise_exp(precise_log(base).times(y));
    let size = size.unless(b.and(base.equals(1), b.not(y.is_nan())), 1);
    let (whole, half) = (y.trunc().equals(y), y * 0.5);
    let odd = b.and(whole, b.not(half.trunc().equals(half)));
    let complex = b.and(b.and(x.lt(0), x.gt(f64::NEG_INFINITY)), b.not(whole));
    size.negated_if(b.and(x.sign_bit(), odd))
        .unless(complex, f64::NAN)
        .unless(b.or(x.equals(1), y.equals(0)), 1)
}

pub fn pown(x: Real, n: Value) -> Real {
    let b = x.b;
    if !x.is_single() {
        return x.call(Library::pow, &[x.with_int(n).value]);
    }
    // Doubles have digits enough for repeated squaring.
    let wide = x.convert(Type::F64);
    let (square, product) = (b.variable(wide.value), b.variable(wide.with(1).value));
    let rest = b.variable(b.select(b.slt(n, 0), b.neg(n), n));
    b.do_while(|| {
        b.set_if(b.ne(b.and(rest, 1), 0), product, b.fmul(product, square));
        b.set(square, b.fmul(square, square));
        b.set(rest, b.lshr(rest, 1));
        b.ne(rest, 0)
    });
    let product = wide.with(product);
    product.unless_rarely(b.slt(n, 0), || 1.0 / product).convert(Type::F32)
}

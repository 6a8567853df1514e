//! The error and gamma functions, and roots.

use std::f64::consts::FRAC_1_SQRT_2;

use super::coefficients::{
    ERF, INVERSE_CBRT, LGAMMA_NEAR_1, LGAMMA_NEAR_2, LN_PI, LOG_ERFC, SCALED_ERFC, STIRLING, STIRLING_OFFSET,
};
use super::exponential::{precise_exp, unscaled_exp};
use super::logarithm::precise_log;
use super::real::{Pair, Real, power_of_two};
use crate::ir::{Library, Value};

pub fn erf(x: Real) -> Real {
    let size = x.abs();
    let near_zero = size.fma((x * x).polynomial(&ERF), size);
    let far = 1.0 - (size - 1.0).at_most(x.by_width(3.0, 5.0)).polynomial(&LOG_ERFC).call(Library::exp, &[]);
    far.unless(size.lt(1), near_zero).copysign(x)
}

pub fn erfc(x: Real) -> Real {
    let size = x.abs().at_most(x.by_width(10.3, 27.5));
    let t = (size.plus(-3) / size.plus(3)).rounded();
    let scaled = (x.with(1).plus_smaller(t.polynomial(&SCALED_ERFC)) / (size + size).plus(1)).rounded();
    let (decay, power) = unscaled_exp(size.times(-size));
    let tail = (decay * scaled).scaled(power);
    tail.unless(x.lt(0), 2.0 - tail)
}

fn log_of_pair(x: Pair) -> Pair {
    precise_log(x.high.abs()).nudged(x.low / x.high)
}

/// `ln |gamma(x)|` and whether `gamma(x)` is negative, for a `double` that is finite and no pole.
fn log_gamma(x: Real) -> (Pair, Value) {
    /// Stirling's series is used from here on.
    const START: f64 = 10.0;
    let b = x.b;
    let reflected = x.lt(-1);
    let start = x.negated_if(reflected);

    // gamma(z) = gamma(z + 1) / z.
    let variables @ [steps, high, low] = [0.0, 1.0, 0.0].map(|value| b.variable(x.with(value).value));
    let product = Pair { high: x.with(high), low: x.with(low) };
    b.when(start.lt(START), || {
        b.do_while(|| {
            let next = product * start.plus(steps);
            let values = [x.with(steps) + 1.0, next.high, next.low];
            variables.into_iter().zip(values).for_each(|(variable, value)| b.set(variable, value));
            (start + steps).lt(START)
        });
    });
    let z = start.plus(steps);
    let inverse = 1.0 / z.high;
    let series = inverse * (inverse * inverse).polynomial(&STIRLING);
    let stirling = (z.plus(-0.5) * log_of_pair(z).plus(-1) + x.constant(STIRLING_OFFSET)).plus(series);

    // gamma(x) gamma(-x) = -pi / (x sin(pi x)).
    let sine = x.call(Library::sinpi, &[]);
    let factor = product.unless(reflected, start.times(sine) / product);
    let log_factor = log_of_pair(factor);
    let logarithm = (stirling - log_factor).unless(reflected, x.constant(LN_PI) - stirling - log_factor);
    (logarithm.normalized(), factor.high.lt(0))
}

fn is_pole(x: Real) -> Value {
    x.b.and(x.le(0), x.trunc().equals(x))
}

pub fn lgamma(x: Real) -> Real {
    let b = x.b;
    let result = [(1.0, &LGAMMA_NEAR_1), (2.0, &LGAMMA_NEAR_2)].into_iter().fold(
        log_gamma(x).0.high,
        |result, (zero, polynomial)| {
            let t = x - zero;
            result.unless(t.abs().lt(0.125), t.fma(t.polynomial(polynomial), 0))
        },
    );
    // An overflow in a pair shows as NaN.
    result.unless(b.or(is_pole(x), b.and(x.gt(0), result.is_nan())), f64::INFINITY)
}

pub fn tgamma(x: Real) -> Real {
    let (logarithm, negative) = log_gamma(x.at_most(200.0));
    precise_exp(logarithm).negated_if(negative).unless(is_pole(x), f64::NAN).unless(x.equals(0), 1.0 / x)
}

pub fn cbrt(x: Real) -> Real {
    let (b, size) = (x.b, x.abs());
    let (significand, exponent) = size.split(FRAC_1_SQRT_2);
    let (_, third) = x.with_int(exponent).nearest_whole(1.0 / 3.0);
    let a = significand * x.two_to(b.sub(exponent, b.mul(third, 3)));

    // Newton's method for the inverse root needs no division. The last step is for the root itself.
    let inverse = (0..x.by_width(2, 3))
        .fold(a.polynomial(&INVERSE_CBRT), |r, _| (r * (1.0 / 3.0)).fma((-a * r).fma(r * r, 1), r));
    let root = a * inverse * inverse;
    let square = root.times(root);
    let residual = (-square.low).fma(root, (-square.high).fma(root, a));
    let root = residual.fma(inverse * inverse * (1.0 / 3.0), root) * x.two_to(third);
    x.unless(b.and(size.gt(0), size.lt(f64::INFINITY)), root.copysign(x))
}

pub fn hypot<'a>(x: Real<'a>, y: Real<'a>) -> Real<'a> {
    let (x, y, range) = (x.abs(), y.abs(), x.max_exponent());
    let (larger, smaller) = (x.unless(x.lt(y), y), y.unless(x.lt(y), x));
    let (huge, tiny) = (larger.gt(power_of_two(range / 3)), larger.lt(power_of_two(-range / 3)));
    let scale = |power: i64| x.with(1).unless(huge, power_of_two(-power)).unless(tiny, power_of_two(power));
    let [larger, smaller] = [larger, smaller].map(|side| side * scale(range * 3 / 4));
    let length = larger.fma(larger, smaller * smaller).sqrt() * scale(-range * 3 / 4);
    length.unless(x.b.or(x.equals(f64::INFINITY), y.equals(f64::INFINITY)), f64::INFINITY)
}

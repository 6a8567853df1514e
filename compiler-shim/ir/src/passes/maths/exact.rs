//! The functions that have one right answer.

use super::real::{Real, power_of_two};
use crate::ir::{Compare, Library, Value};

pub fn round(x: Real) -> Real {
    let below_half = x.with(0.5 - power_of_two(-x.digits() - 1));
    (x + below_half.copysign(x)).trunc()
}

pub fn ldexp(x: Real, power: Value) -> Real {
    let (b, highest) = (x.b, x.max_exponent());
    let lowest = 1 - highest;
    // A step down stops short of the subnormals, unless the result is zero anyway, so only the last product rounds.
    let (x, rest) = (0..2).fold((x, power), |(x, rest), _| {
        let down = b.select(b.slt(rest, lowest), Value::i32(lowest + x.digits()), 0);
        let step = b.select(b.slt(Value::i32(highest), rest), Value::i32(highest), down);
        (x * x.two_to(step), b.sub(rest, step))
    });
    x * x.two_to(b.max(Compare::SLt, b.min(Compare::SLt, rest, Value::i32(highest)), Value::i32(lowest)))
}

pub fn ilogb(x: Real) -> Value {
    let (b, size) = (x.b, x.abs());
    let finite = b.select(x.equals(0), Value::i32(i32::MIN.into()), size.split(1.0).1);
    b.select(size.lt(f64::INFINITY), finite, i64::from(i32::MAX))
}

pub fn logb(x: Real) -> Real {
    let size = x.abs();
    size.unless(size.lt(f64::INFINITY), x.with_int(size.split(1.0).1)).unless(x.equals(0), f64::NEG_INFINITY)
}

pub fn nextafter<'a>(x: Real<'a>, toward: Real<'a>) -> Real<'a> {
    let (b, bits) = (x.b, x.bits());
    let outward = b.xor(x.lt(toward), x.sign_bit());
    let least = x.with(Value::Const(x.ty(), 1)).copysign(toward);
    let next = x.with_bits(b.select(outward, b.add(bits, 1), b.sub(bits, 1))).unless(x.equals(0), least);
    next.unless(x.equals(toward), toward).unless(b.or(x.is_nan(), toward.is_nan()), x + toward)
}

/// The remainder of positive values whose quotient fits in the significand.
fn short_division<'a>(dividend: Real<'a>, divisor: Real<'a>) -> Real<'a> {
    let rest = (-(dividend / divisor).trunc()).fma(divisor, dividend);
    rest.unless(rest.lt(0), rest + divisor).unless(dividend.lt(divisor), dividend)
}

pub fn fmod<'a>(x: Real<'a>, y: Real<'a>) -> Real<'a> {
    let (b, divisor, step) = (x.b, y.abs(), x.digits() - 3);
    let variable = b.variable(x.abs().value);
    let rest = x.with(variable);
    let is_long = || rest.gt(divisor * power_of_two(step + 1));
    b.when(b.and(is_long(), b.and(divisor.gt(0), rest.lt(f64::INFINITY))), || {
        b.do_while(|| {
            let excess = b.sub(b.sub(rest.split(1.0).1, divisor.split(1.0).1), step);
            b.set(variable, short_division(rest, divisor.call(Library::ldexp, &[excess])));
            is_long()
        });
    });
    short_division(rest, divisor).copysign(x).unless(rest.equals(f64::INFINITY), f64::NAN)
}

pub fn remainder<'a>(x: Real<'a>, y: Real<'a>) -> Real<'a> {
    let (b, divisor) = (x.b, y.abs());
    let rest = x.abs().call(Library::fmod, &[(divisor + divisor).value]);
    let odd = divisor.le(rest);
    let rest = rest.unless(odd, rest - divisor);
    let next_is_nearer = b.or(rest.gt(divisor - rest), b.and(odd, rest.equals(divisor - rest)));
    rest.unless(next_is_nearer, rest - divisor).negated_if(x.sign_bit())
}

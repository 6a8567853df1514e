//! The circular functions and their inverses.

use std::f64::consts::FRAC_2_PI;

use super::coefficients::{ASIN, ATAN, COS, HALF_PI, PI, SIN};
use super::real::{Pair, Real, power_of_two};
use crate::ir::{Library, Type, Value};

/// What [`HALF_PI`] leaves out.
const HALF_PI_REST: f64 = -1.497_384_904_859_169_8e-33;
/// The binary digits of 2/pi, after a word of zeros.
const TWO_BY_PI: [u64; 20] = [
    0x0000_0000_0000_0000,
    0xa2f9_836e_4e44_1529,
    0xfc27_57d1_f534_ddc0,
    0xdb62_9599_3c43_9041,
    0xfe51_63ab_debb_c561,
    0xb724_6e3a_424d_d2e0,
    0x0649_2eea_09d1_921c,
    0xfe1d_eb1c_b129_a73e,
    0xe882_35f5_2ebb_4484,
    0xe99c_7026_b45f_7e41,
    0x3991_d639_8353_39f4,
    0x9c84_5f8b_bdf9_283b,
    0x1ff8_97ff_de05_980f,
    0xef2f_118b_5a0a_6d1f,
    0x6d36_7ecf_27cb_09b7,
    0x4f46_3f66_9e5f_ea2d,
    0x7527_bac7_ebe5_f17b,
    0x3d07_39f7_8a52_92ea,
    0x6bfb_5fb1_1f8d_5d08,
    0x5603_3046_fc7b_6bab,
];

/// An angle as an `I32` count of right angles, of which the low two bits are right, and the radians left over.
#[derive(Clone, Copy)]
struct Reduced<'a> {
    quadrant: Value,
    angle: Pair<'a>,
}

/// Cody and Waite's reduction, with half of pi as a sum of three.
fn reduce(x: Real) -> Reduced {
    let [first, second] = [x.constant(HALF_PI).high, x.constant(HALF_PI).low];
    let single = |value: f64| f64::from(value as f32);
    let beyond_first = HALF_PI[0] - single(HALF_PI[0]) + HALF_PI[1];
    let third = x.by_width(beyond_first - single(beyond_first), HALF_PI_REST);

    let (turns, quadrant) = x.nearest_whole(FRAC_2_PI);
    let rough = turns.fma(-first, x);
    let angle = turns.fma(-second, rough);
    if x.is_single() {
        return Reduced { quadrant, angle: turns.fma(-third, angle).pair() };
    }
    Reduced {
        quadrant,
        angle: Pair { high: angle, low: turns.fma(-third, turns.fma(-second, rough - angle)) },
    }
}

/// Payne and Hanek's reduction: the digits of `x` times those 192 bits of 2/pi that give no whole turns.
fn reduce_huge(x: Real) -> Reduced {
    let (b, wide) = (x.b, x.convert(Type::F64));
    let bits = wide.bits();
    let digits = b.or(b.and(bits, (1_i64 << 52) - 1), 1_i64 << 52);
    let start = b.sub(b.and(b.lshr(bits, 52), 0x7ff), 1075 - 62);
    let (index, shift) = (b.lshr(start, 6), b.and(start, 63));
    let words = [0, 1, 2, 3].map(|offset| {
        let reachable = TWO_BY_PI[offset..].iter().zip(0..x.by_width(3_i64, 17));
        reachable.fold(Value::i64(0), |other, (&word, place)| {
            b.select(b.eq(index, place), Value::bits(Type::I64, word), other)
        })
    });
    let window =
        [0, 1, 2].map(|i| b.or(b.shl(words[i], shift), b.lshr(b.lshr(words[i + 1], 1), b.xor(shift, 63))));

    let upper_half = |word| b.library(Library::u_mul_hi, &[digits, word]);
    let carried = upper_half(window[2]);
    let low = b.add(b.mul(digits, window[1]), carried);
    let high =
        b.add(b.add(b.mul(digits, window[0]), upper_half(window[1])), b.cast(b.ult(low, carried), Type::I64));
    let quadrant = b.cast(b.lshr(b.add(high, 1_i64 << 61), 62), Type::I32);

    // The fraction is signed. Each of its three pieces converts exactly.
    let piece = |integer, power| wide.with_int(integer) * power_of_two(power);
    let fraction = piece(b.ashr(b.shl(high, 2), 11), -53)
        .plus_smaller(piece(b.or(b.shl(b.and(high, 0x1ff), 44), b.lshr(low, 20)), -106))
        .nudged(piece(b.and(low, 0xf_ffff), -126));
    // An infinity makes the sign NaN.
    let angle = (fraction * wide.constant(HALF_PI)).scaled(wide.fma(0, wide.with(1).copysign(wide)));
    Reduced {
        quadrant: b.select(x.sign_bit(), b.neg(quadrant), quadrant),
        angle: if x.is_single() { angle.high.convert(Type::F32).pair() } else { angle },
    }
}

/// The sine and the cosine of a small angle, each as a leading term and a smaller one.
fn sine_and_cosine(Pair { high: angle, low: rest }: Pair) -> [Pair; 2] {
    let square = angle * angle;
    let (cube, odd, even) = (angle * square, square.polynomial(&SIN), square.polynomial(&COS));
    if angle.is_single() {
        return [cube.fma(odd, angle).pair(), even.fma(square, -0.5).fma(square, 1).pair()];
    }
    let parabola = (angle * -0.5).fma(angle, 1);
    let parabola_error = (angle * -0.5).fma(angle, 1.0 - parabola);
    [
        Pair { high: angle, low: cube.fma(odd, (rest * -0.5).fma(square, rest)) },
        Pair { high: parabola, low: (square * square).fma(even, (-angle).fma(rest, parabola_error)) },
    ]
}

fn evaluate(function: Library, Reduced { quadrant, angle }: Reduced) -> Real {
    let (b, [sine, cosine]) = (angle.high.b, sine_and_cosine(angle));
    let quadrant = b.add(quadrant, i64::from(function == Library::cos));
    let [odd, opposite] = [1, 2].map(|bit| b.ne(b.and(quadrant, bit), 0));
    let (top, bottom) = (sine.unless(odd, cosine), cosine.unless(odd, sine));
    match (function, angle.high.is_single()) {
        (Library::tan, true) => (top.high / bottom.high).negated_if(odd),
        (Library::tan, false) => (top.normalized() / bottom.normalized()).rounded().negated_if(odd),
        (_, true) => top.high.negated_if(opposite),
        (_, false) => top.rounded().negated_if(opposite),
    }
}

/// The sine, cosine or tangent.
pub fn of_radians(function: Library, x: Real) -> Real {
    let [result] = all_of_radians([function], x);
    result
}

/// Several of them, from one reduction.
pub fn all_of_radians<const N: usize>(functions: [Library; N], x: Real) -> [Real; N] {
    let (b, mut reduced) = (x.b, reduce(x));
    let huge = x.abs().gt(x.by_width(1e5, 1e9));
    if !x.native.calls_c_library {
        let parts = |Reduced { quadrant, angle }| [quadrant, angle.high.value, angle.low.value];
        let variables @ [quadrant, high, low] = parts(reduced).map(|part| b.variable(part));
        b.when(huge, || {
            variables
                .into_iter()
                .zip(parts(reduce_huge(x)))
                .for_each(|(variable, part)| b.set(variable, part));
        });
        reduced = Reduced { quadrant: quadrant.into(), angle: Pair { high: x.with(high), low: x.with(low) } };
    }
    functions.map(|function| {
        let mut result = evaluate(function, reduced);
        if x.native.calls_c_library {
            result = result.unless_rarely(huge, || x.with(b.library(function, &[x.value])));
        }
        // The sums lose the sign of a zero.
        if function == Library::cos { result } else { result.unless(x.equals(0), x) }
    })
}

fn of_half_turns(function: Library, x: Real) -> Real {
    let within_a_turn = (x * 0.5).call(Library::rint, &[]).fma(-2, x);
    let (turns, quadrant) = within_a_turn.nearest_whole(2.0);
    let angle = x.constant(PI).times(turns.fma(-0.5, within_a_turn)).normalized();
    evaluate(function, Reduced { quadrant, angle })
}

pub fn sinpi(x: Real) -> Real {
    let sine = of_half_turns(Library::sin, x);
    sine.unless(sine.equals(0), x * 0.0)
}

pub fn cospi(x: Real) -> Real {
    // Its zeros are all positive.
    of_half_turns(Library::cos, x) + 0.0
}

/// Whether `|x|` is above a half. If not, `asin(|x|)`, and if so `acos(|x|)`, as a leading term and a smaller one.
fn arc(x: Real) -> (Value, Pair) {
    let size = x.abs();
    let steep = size.gt(0.5);
    let square = (x * x).unless(steep, size.fma(-0.5, 0.5));
    let high = size.unless(steep, square.sqrt() * 2.0);
    (steep, Pair { high, low: high * square * square.polynomial(&ASIN) })
}

fn difference<'a>(constant: [f64; 2], angle: Pair<'a>) -> Real<'a> {
    let constant = angle.high.constant(constant);
    (constant.high - angle.high) + (constant.low - angle.low)
}

pub fn asin(x: Real) -> Real {
    let (steep, angle) = arc(x);
    angle.rounded().unless(steep, difference(HALF_PI, angle)).copysign(x)
}

pub fn acos(x: Real) -> Real {
    let (steep, angle) = arc(x);
    let near_ends = angle.rounded().unless(x.lt(0), difference(PI, angle));
    difference(HALF_PI, angle.scaled(x.with(1).copysign(x))).unless(steep, near_ends)
}

/// `atan(slope)` for a slope from 0 to 1, or its complement if `steep`.
fn slope_angle(slope: Real, steep: Value) -> Real {
    let square = slope * slope;
    let angle = Pair { high: slope, low: slope * square * square.polynomial(&ATAN) };
    angle.rounded().unless(steep, difference(HALF_PI, angle))
}

pub fn atan(x: Real) -> Real {
    let size = x.abs();
    let steep = size.gt(1);
    slope_angle(size.unless(steep, 1.0 / size), steep).copysign(x)
}

pub fn atan2<'a>(y: Real<'a>, x: Real<'a>) -> Real<'a> {
    let (rise, run) = (y.abs(), x.abs());
    let steep = rise.gt(run);
    let slope = rise.unless(steep, run) / run.unless(steep, rise);
    // Two zeros lie on the axis, and two infinities on the diagonal.
    let slope = slope.unless(rise.equals(run), x.with(1).unless(run.equals(0), 0));
    let (angle, pi) = (slope_angle(slope, steep), x.constant(PI));
    angle.unless(x.sign_bit(), pi.high + (pi.low - angle)).copysign(y)
}

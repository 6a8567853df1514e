//! Replaces the functions that some drivers compute less accurately than HIP promises. OpenCL allows them 4 to 16 ULP.

use crate::Target;
use crate::ir::{Builder, Convert, Function, Library, Op, Operand, Outcome, Type, Value};
use std::f64::consts::{FRAC_2_PI, FRAC_PI_2};

/// Half of pi as a sum.
const HALF_PI: [f64; 3] = [FRAC_PI_2, 6.123_233_995_736_766e-17, -1.497_384_904_859_169_8e-33];
/// The largest angle that those three terms reduce accurately.
const MAX_ANGLE: f64 = 1e9;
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
/// `exp` is finite up to here.
const MAX_EXPONENT: f64 = 709.0;

pub fn run(function: &mut Function, target: &Target) {
    if !target.fp64 {
        return;
    }
    function.rewrite(|b, inst| {
        let Some(&x) = inst.args.first() else { return Outcome::Keep };
        let ty = b.type_of(x);
        let wide = || b.convert(Convert::Float, x, Type::F64);
        Outcome::Replace(match (inst.op, ty) {
            // NVIDIA's `tgamma` is the only one of its functions that misses a bound.
            (op, _) if !target.has_loose_maths() && op != Op::Library(Library::tgamma) => {
                return Outcome::Keep;
            }
            (Op::Library(name @ (Library::erf | Library::lgamma | Library::tgamma)), Type::F32) => {
                b.convert(Convert::Float, b.library(name, &[wide()]), ty)
            }
            (Op::Library(Library::pown), Type::F32) => {
                b.convert(Convert::Float, b.library(Library::pown, &[wide(), inst.args[1]]), ty)
            }
            (Op::Library(Library::pown), Type::F64) => b.library(
                Library::pow,
                &[x, b.convert(Convert::IntToFloat { signed: true }, inst.args[1], ty)],
            ),
            (Op::Library(name @ (Library::sin | Library::cos | Library::tan)), Type::F64) => {
                circular(b, name, x)
            }
            (Op::Library(Library::cosh), Type::F64) => {
                let growth = b.library(Library::exp, &[b.library(Library::fabs, &[x])]);
                let result = b.variable(b.fadd(b.fmul(growth, 0.5), b.fdiv(real(0.5), growth)));
                b.when(exceeds(b, x, MAX_EXPONENT), || b.set(result, b.library(Library::cosh, &[x])));
                result.into()
            }
            _ => return Outcome::Keep,
        })
    });
}

fn real(value: f64) -> Value {
    value.of_type(Type::F64)
}

fn fma(b: &Builder, x: Value, y: impl Operand, z: impl Operand) -> Value {
    b.library(Library::fma, &[x, y.of_type(Type::F64), z.of_type(Type::F64)])
}

fn exceeds(b: &Builder, x: Value, limit: f64) -> Value {
    b.flt(real(limit), b.library(Library::fabs, &[x]))
}

/// `x` as a count of right angles, of which the low two bits are right, and what is left as a sum of two.
fn reduce(b: &Builder, x: Value) -> [Value; 3] {
    // Adding this leaves the nearest whole number in the low bits.
    let shift = 1.5 * 2_f64.powi(52);
    let shifted = fma(b, x, FRAC_2_PI, shift);
    let turns = b.fsub(shifted, shift);
    let rough = fma(b, turns, -HALF_PI[0], x);
    let angle = fma(b, turns, -HALF_PI[1], rough);
    let rest = fma(b, turns, -HALF_PI[2], fma(b, turns, -HALF_PI[1], b.fsub(rough, angle)));

    let parts = [b.cast(shifted, Type::I64), angle, rest].map(|part| b.variable(part));
    b.when(exceeds(b, x, MAX_ANGLE), || {
        parts.into_iter().zip(reduce_large(b, x)).for_each(|(part, value)| b.set(part, value));
    });
    parts.map(Value::from)
}

/// Payne and Hanek's reduction: the digits of `x` times those 192 bits of 2/pi that give no whole turns.
fn reduce_large(b: &Builder, x: Value) -> [Value; 3] {
    let bits = b.cast(x, Type::I64);
    let digits = b.or(b.and(bits, (1_i64 << 52) - 1), 1_i64 << 52);
    let start = b.sub(b.and(b.lshr(bits, 52), 0x7ff), 1075 - 62);
    let (index, shift) = (b.lshr(start, 6), b.and(start, 63));
    let words = [0, 1, 2, 3].map(|offset| {
        TWO_BY_PI[offset..].iter().zip(0_i64..).fold(Value::i64(0), |other, (&word, place)| {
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
    let quadrant = b.lshr(b.add(high, 1_i64 << 61), 62);

    // The fraction is signed. Each of its three pieces converts exactly.
    let piece = |integer, power| {
        b.fmul(b.convert(Convert::IntToFloat { signed: true }, integer, Type::F64), 2_f64.powi(power))
    };
    let first = piece(b.ashr(b.shl(high, 2), 11), -53);
    let second = piece(b.or(b.shl(b.and(high, 0x1ff), 44), b.lshr(low, 20)), -106);
    let fraction = b.fadd(first, second);
    let error = b.fadd(b.fsub(second, b.fsub(fraction, first)), piece(b.and(low, 0xf_ffff), -126));
    let angle = b.fmul(fraction, HALF_PI[0]);
    let rest =
        fma(b, error, HALF_PI[0], fma(b, fraction, HALF_PI[1], fma(b, fraction, HALF_PI[0], b.fneg(angle))));

    // An infinity makes the sign NaN.
    let sign = b.fdiv(x, b.library(Library::fabs, &[x]));
    [b.select(b.slt(bits, 0), b.neg(quadrant), quadrant), b.fmul(angle, sign), b.fmul(rest, sign)]
}

/// 1/first! - square/(first + 2)! + ..., to the last digit for angles up to a quarter of pi.
fn taylor(b: &Builder, square: Value, first: u32) -> Value {
    let inverse_factorial = |n: u32| 1.0 / (1..=n).map(f64::from).product::<f64>();
    let terms = (first..=17).step_by(2).map(inverse_factorial).map(real).collect::<Vec<_>>();
    terms.into_iter().rev().reduce(|sum, term| fma(b, sum, b.fneg(square), term)).unwrap_or(real(0.0))
}

/// The sine, cosine or tangent.
fn circular(b: &Builder, name: Library, x: Value) -> Value {
    let [quadrant, angle, rest] = reduce(b, x);

    // Each is a leading term and a smaller one.
    let square = b.fmul(angle, angle);
    let sine = [
        angle,
        fma(b, b.fmul(b.fneg(angle), square), taylor(b, square, 3), fma(b, b.fmul(rest, -0.5), square, rest)),
    ];
    let parabola = fma(b, b.fmul(angle, -0.5), angle, 1.0);
    let parabola_error = fma(b, b.fmul(angle, -0.5), angle, b.fsub(real(1.0), parabola));
    let small = fma(b, b.fneg(angle), rest, parabola_error);
    let cosine = [parabola, fma(b, b.fmul(square, square), taylor(b, square, 4), small)];

    let quadrant = b.add(quadrant, i64::from(name == Library::cos));
    let has = |bit: i64| b.ne(b.and(quadrant, bit), 0);
    let choose = |if_odd: [Value; 2], if_even: [Value; 2]| {
        let [lead, tail] = [0, 1].map(|part| b.select(has(1), if_odd[part], if_even[part]));
        let sum = b.fadd(lead, tail);
        (sum, b.fsub(tail, b.fsub(sum, lead)))
    };
    let (top, top_error) = choose(cosine, sine);
    let (size, negative) = if name == Library::tan {
        let (bottom, bottom_error) = choose(sine, cosine);
        let quotient = b.fdiv(top, bottom);
        let residual =
            b.fadd(fma(b, b.fneg(quotient), bottom, top), fma(b, b.fneg(quotient), bottom_error, top_error));
        (b.fadd(quotient, b.fdiv(residual, bottom)), has(1))
    } else {
        (top, has(2))
    };
    let result = b.select(negative, b.fneg(size), size);
    // The sums lose the sign of a zero.
    if name == Library::cos { result } else { b.select(b.feq(x, 0), x, result) }
}

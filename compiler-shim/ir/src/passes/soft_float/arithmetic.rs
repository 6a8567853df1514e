//! IEEE 754's five operations on the bits of numbers, rounded to nearest even. None has a branch.

use super::parts::{BIAS, LEAD, Number, Parts, shift_right_sticky, sticky};
use crate::ir::{Builder, Convert, Library, Operand, Type, Value};

pub fn add(x: Number, y: Number) -> Value {
    let (b, format) = (x.b, x.format);
    let in_order = b.ult(x.magnitude(), y.magnitude());
    let larger = Number { bits: b.select(in_order, y.bits, x.bits), ..x };
    let smaller = Number { bits: b.select(in_order, x.bits, y.bits), ..x };
    let (high, low, subtracts) = (larger.raw_parts(), smaller.raw_parts(), b.ne(x.sign(), y.sign()));
    // Both move down by one, to leave room for a carry.
    let addend = shift_right_sticky(b, low.significand, b.add(b.sub(high.exponent, low.exponent), 1));
    let sum = b.add(b.lshr(high.significand, 1), b.select(subtracts, b.neg(addend), addend));
    let sign = b.select(b.eq(sum, 0), b.and(x.sign(), y.sign()), larger.sign());
    let finite = b.or(sign, Parts { exponent: b.add(high.exponent, 1), significand: sum }.round(b, format));
    let is_invalid = b.or(larger.is_nan(), b.and(subtracts, b.not(smaller.is_finite())));
    b.select(larger.is_finite(), finite, b.select(is_invalid, format.nan(), larger.bits))
}

pub fn multiply(x: Number, y: Number) -> Value {
    let b = x.b;
    let (exponent, product) = exact_product(x, y);
    let significand =
        b.or(b.or(b.shl(product.high, 1), b.lshr(product.low, 63)), sticky(b, b.shl(product.low, 1)));
    let magnitude = Parts { exponent: b.add(exponent, 1), significand }.round(b, x.format);
    let finite = b.or(b.xor(x.sign(), y.sign()), magnitude);
    b.select(b.and(x.is_finite(), y.is_finite()), finite, infinite_product(x, y))
}

/// The product's exponent, and its significand with the point at bit `2 * LEAD`.
fn exact_product(x: Number, y: Number) -> (Value, Wide) {
    let (b, x, y) = (x.b, x.parts(), y.parts());
    let high = b.library(Library::u_mul_hi, &[x.significand, y.significand]);
    (b.sub(b.add(x.exponent, y.exponent), BIAS), Wide { high, low: b.mul(x.significand, y.significand) })
}

/// The product, if one of the two is not finite.
fn infinite_product(x: Number, y: Number) -> Value {
    let b = x.b;
    let is_invalid = b.or(b.or(x.is_nan(), y.is_nan()), b.or(x.is_zero(), y.is_zero()));
    b.select(is_invalid, x.format.nan(), b.or(b.xor(x.sign(), y.sign()), x.format.infinity()))
}

pub fn fused_multiply_add(x: Number, y: Number, z: Number) -> Value {
    let (b, format) = (x.b, x.format);
    let ((product_exponent, product), product_sign) = (exact_product(x, y), b.xor(x.sign(), y.sign()));
    let Parts { exponent: addend_exponent, significand } = z.parts();
    let addend = Wide { high: b.lshr(significand, 64 - LEAD), low: b.shl(significand, LEAD) };

    // The term with the lower exponent is aligned to the other, and may still be the larger.
    let addend_leads = b.slt(product_exponent, addend_exponent);
    let exponent = b.select(addend_leads, addend_exponent, product_exponent);
    let distance = b.sub(exponent, b.select(addend_leads, product_exponent, addend_exponent));
    let trailing = Wide::select(b, addend_leads, product, addend).shift_right_sticky(b, distance);
    let subtracts = b.ne(product_sign, z.sign());
    let sum = Wide::select(b, addend_leads, addend, product).add(b, trailing.negate_if(b, subtracts));
    let is_negative = b.slt(sum.high, 0);
    let (significand, shift) = sum.negate_if(b, is_negative).leading_bits(b);

    let sign = b.select(b.xor(addend_leads, is_negative), z.sign(), product_sign);
    let sign = b.select(b.eq(significand, 0), b.and(product_sign, z.sign()), sign);
    let exponent = b.sub(b.add(exponent, 64 - LEAD), shift);
    let finite = b.or(sign, Parts { exponent, significand }.round(b, format));

    let is_invalid = b.or(z.is_nan(), b.and(subtracts, b.not(z.is_finite())));
    let infinite = b.select(is_invalid, format.nan(), infinite_product(x, y));
    let of_finite_product = b.select(z.is_finite(), finite, b.select(z.is_nan(), format.nan(), z.bits));
    b.select(b.and(x.is_finite(), y.is_finite()), of_finite_product, infinite)
}

/// Long division, with digits of 18 bits that are guessed in `float`.
///
/// With a division that errs by OpenCL's 2.5 ULP, a guess errs by under 2^-21 of itself. It is lowered by twice that,
/// so it is never too large and is short by under 2. The remainder thus stays below twice the divisor.
pub fn divide(x: Number, y: Number) -> Value {
    const DIGIT: i64 = 18;
    const DIVISOR_LEAD: i64 = 52;
    let (b, format, dividend, divisor) = (x.b, x.format, x.parts(), y.parts());
    let [mut rest, by] = [dividend, divisor].map(|parts| b.lshr(parts.significand, LEAD - DIVISOR_LEAD));
    let roughly = |value| {
        b.convert(Convert::IntToFloat { signed: true }, b.cast(b.lshr(value, 23), Type::I32), Type::F32)
    };
    let scale = (1.0 - 2_f64.powi(-20)) * f64::from(1 << DIGIT);
    let inverse = b.fdiv(scale.of_type(Type::F32), roughly(by));
    // The quotient needs all digits of the format and one more, even if it is below 1.
    let steps = (format.fraction_bits + 1 + DIGIT) / DIGIT;
    let mut quotient = Value::i64(0);
    for _ in 0..steps {
        let digit = b.cast(truncate(b, b.fmul(roughly(rest), inverse)), Type::I64);
        quotient = b.add(b.shl(quotient, DIGIT), digit);
        rest = b.sub(b.shl(rest, DIGIT), b.mul(digit, by));
    }
    let is_short = b.ule(by, rest);
    let quotient = b.add(quotient, b.cast(is_short, Type::I64));
    let significand =
        b.or(b.shl(quotient, LEAD - steps * DIGIT), sticky(b, b.select(is_short, b.sub(rest, by), rest)));
    let exponent = b.add(b.sub(dividend.exponent, divisor.exponent), BIAS);

    let (overflows, vanishes) =
        (b.or(b.not(x.is_finite()), y.is_zero()), b.or(b.not(y.is_finite()), x.is_zero()));
    let finite = b.select(vanishes, Value::i64(0), Parts { exponent, significand }.round(b, format));
    let result = b.or(b.xor(x.sign(), y.sign()), b.select(overflows, Value::i64(format.infinity()), finite));
    b.select(b.or(b.and(overflows, vanishes), b.or(x.is_nan(), y.is_nan())), format.nan(), result)
}

/// A `float`'s square root gives 27 bits, of which 20 are right. Each of Newton's steps then adds as many as it can
/// while the remainder fits in 64 bits. That leaves the root within 2, and exact remainders settle the rest.
pub fn square_root(x: Number) -> Value {
    const FIRST_LEAD: i64 = 26;
    let (b, format, Parts { exponent, significand }) = (x.b, x.format, x.parts());
    let steps: &[i64] = if format.fraction_bits < FIRST_LEAD { &[] } else { &[14, 13] };
    let roughly = |value| b.convert(Convert::IntToFloat { signed: true }, value, Type::F32);
    let widen = |value| b.convert(Convert::SignExtend, truncate(b, value), Type::I64);
    let power = b.sub(exponent, BIAS);
    let mut square = b.shl(b.lshr(significand, LEAD - 2 * FIRST_LEAD), b.cast(b.and(power, 1), Type::I64));
    let mut root = widen(b.library(Library::sqrt, &[roughly(square)]));
    // With no more bits to come, one step that adds none is still needed.
    for &bits in if steps.is_empty() { &[0] } else { steps } {
        let rest = roughly(b.sub(square, b.mul(root, root)));
        let correction = b.fdiv(b.fmul(rest, 2_f64.powi(bits as i32 - 1)), roughly(root));
        root = b.add(b.shl(root, bits), widen(correction));
        square = b.shl(square, 2 * bits);
    }
    root = b.sub(root, 2);
    let mut rest = b.sub(square, b.mul(root, root));
    for _ in 0..3 {
        let less = b.sub(rest, b.or(b.shl(root, 1), 1));
        let is_enough = b.slt(less, 0);
        (root, rest) = (b.select(is_enough, root, b.add(root, 1)), b.select(is_enough, rest, less));
    }
    let significand = b.or(b.shl(root, LEAD - FIRST_LEAD - steps.iter().sum::<i64>()), sticky(b, rest));
    let finite = Parts { exponent: b.add(b.ashr(power, 1), BIAS), significand }.round(b, format);
    let is_own_root = b.or(x.is_zero(), b.eq(x.bits, format.infinity()));
    b.select(is_own_root, x.bits, b.select(b.ult(x.bits, format.infinity()), finite, format.nan()))
}

fn truncate(b: &Builder, value: Value) -> Value {
    b.convert(Convert::FloatToInt { signed: true }, value, Type::I32)
}

/// An integer of 128 bits.
#[derive(Clone, Copy)]
struct Wide {
    high: Value,
    low: Value,
}

impl Wide {
    fn select(b: &Builder, condition: Value, if_true: Self, if_false: Self) -> Self {
        Self {
            high: b.select(condition, if_true.high, if_false.high),
            low: b.select(condition, if_true.low, if_false.low),
        }
    }

    fn add(self, b: &Builder, other: Self) -> Self {
        let low = b.add(self.low, other.low);
        Self { high: b.add(b.add(self.high, other.high), b.cast(b.ult(low, self.low), Type::I64)), low }
    }

    fn negate_if(self, b: &Builder, condition: Value) -> Self {
        let negated = Self { high: b.sub(b.neg(self.high), sticky(b, self.low)), low: b.neg(self.low) };
        Self::select(b, condition, negated, self)
    }

    /// For a value below 2^127, and any `I32` count that is not negative.
    fn shift_right_sticky(self, b: &Builder, count: Value) -> Self {
        let count = b.select(b.slt(count, 127), count, 127);
        let by_word = Self { high: Value::i64(0), low: self.high };
        let is_far = b.slt(Value::i32(63), count);
        let (Self { high, low }, lost) =
            (Self::select(b, is_far, by_word, self), b.select(is_far, self.low, 0));
        let count = b.cast(b.and(count, 63), Type::I64);
        // Two shifts avoid one by the whole width.
        let shifted_out = |word| b.shl(b.shl(word, 1), b.xor(count, 63));
        let low_bits = b.or(b.lshr(low, count), sticky(b, b.or(lost, shifted_out(low))));
        Self { high: b.lshr(high, count), low: b.or(low_bits, shifted_out(high)) }
    }

    /// For a value below 2^127: its high word, sticky, after the left shift that brings its leading one to [`LEAD`]. Also
    /// returns that shift.
    fn leading_bits(self, b: &Builder) -> (Value, Value) {
        // A shift by 63 keeps the top bit clear.
        let by_word = Self { high: b.lshr(self.low, 1), low: b.shl(self.low, 63) };
        let is_small = b.eq(self.high, 0);
        let Self { high, low } = Self::select(b, is_small, by_word, self);
        let count = b.sub(b.library(Library::clz, &[high]), 1);
        let shifted_in = b.lshr(b.lshr(low, 1), b.xor(count, 63));
        let bits = b.or(b.or(b.shl(high, count), shifted_in), sticky(b, b.shl(low, count)));
        (bits, b.add(b.cast(count, Type::I32), b.select(is_small, Value::i32(63), 0)))
    }
}

//! Comparisons, conversions and the other operations on the bits of numbers that need no arithmetic.

use super::parts::{BIAS, DOUBLE, Format, LEAD, Number, Parts};
use crate::ir::{Builder, Compare, Convert, Library, Type, Value, low_bits};

/// A signed integer that is ordered as the numbers are. Both zeros give 0.
fn rank(x: Number) -> Value {
    x.b.select(x.is_negative(), x.b.neg(x.magnitude()), x.magnitude())
}

pub fn compare(compare: Compare, x: Number, y: Number) -> Value {
    let b = x.b;
    let ordered = |compare| b.and(b.not(b.or(x.is_nan(), y.is_nan())), b.compare(compare, rank(x), rank(y)));
    match compare {
        Compare::FloatLt => ordered(Compare::SLt),
        Compare::FloatLe => ordered(Compare::SLe),
        Compare::FloatNe => b.not(ordered(Compare::Eq)),
        _ => ordered(Compare::Eq),
    }
}

/// `fmin`, or else `fmax`. A NaN loses, and -0 is below +0.
pub fn extreme(wants_least: bool, x: Number, y: Number) -> Value {
    let b = x.b;
    let order = |it: Number| b.select(it.is_negative(), b.not(it.magnitude()), it.magnitude());
    let x_wins = if wants_least { b.slt(order(x), order(y)) } else { b.slt(order(y), order(x)) };
    b.select(b.or(y.is_nan(), b.and(x_wins, b.not(x.is_nan()))), x.bits, y.bits)
}

/// `trunc`, `floor`, `ceil` or `rint` of a `double`.
pub fn to_whole(function: Library, x: Number) -> Value {
    let (b, digits) = (x.b, DOUBLE.fraction_bits);
    let power = b.sub(x.exponent_field(), BIAS);
    let is_below_one = b.slt(power, 0);
    let whole_bits = b.cast(b.select(b.ult(power, digits), power, digits), Type::I64);
    let unit = b.lshr(Value::i64(1 << digits), whole_bits);
    let fraction = b.select(is_below_one, x.magnitude(), b.and(x.bits, b.sub(unit, 1)));
    let truncated = b.xor(x.bits, fraction);
    let goes_up = match function {
        Library::floor => x.is_negative(),
        Library::ceil => b.not(x.is_negative()),
        Library::rint => {
            let half = b.select(is_below_one, Value::i64(0.5_f64.to_bits() as i64), b.lshr(unit, 1));
            let is_odd = b.ne(b.and(truncated, unit), 0);
            b.or(b.ult(half, fraction), b.and(b.eq(fraction, half), is_odd))
        }
        _ => return truncated,
    };
    let step = b.select(is_below_one, Value::i64(1_f64.to_bits() as i64), unit);
    b.select(b.and(goes_up, b.ne(fraction, 0)), b.add(truncated, step), truncated)
}

pub fn to_format(x: Number, format: Format) -> Value {
    let b = x.b;
    let infinite = b.select(x.is_nan(), format.nan(), format.infinity());
    let magnitude = b.select(x.is_finite(), x.raw_parts().round(b, format), infinite);
    b.select(x.is_negative(), b.or(magnitude, format.sign()), magnitude)
}

pub fn from_integer(b: &Builder, value: Value, signed: bool) -> Value {
    let value = match signed && b.type_of(value) != Type::Bool {
        true => b.convert(Convert::SignExtend, value, Type::I64),
        false => b.cast(value, Type::I64),
    };
    let is_negative = if signed { b.slt(value, 0) } else { Value::FALSE };
    let magnitude = b.select(is_negative, b.neg(value), value);
    let is_large = b.slt(magnitude, 0);
    let parts = Parts {
        exponent: b.select(is_large, Value::i32(BIAS + LEAD + 1), BIAS + LEAD),
        significand: b.select(is_large, b.or(b.lshr(magnitude, 1), b.and(magnitude, 1)), magnitude),
    };
    b.or(parts.round(b, DOUBLE), b.select(is_negative, Value::i64(DOUBLE.sign()), 0))
}

/// Truncates and saturates. A NaN gives 0.
pub fn to_integer(x: Number, ty: Type, signed: bool) -> Value {
    let (b, Parts { exponent, significand }) = (x.b, x.raw_parts());
    let (power, digits) = (b.sub(exponent, BIAS), ty.bits() - u32::from(signed));
    let whole = b.lshr(b.shl(significand, 63 - LEAD), b.cast(b.and(b.not(power), 63), Type::I64));
    let (whole, fits) = (b.select(b.slt(power, 0), Value::i64(0), whole), b.slt(power, i64::from(digits)));
    let largest = low_bits(digits) as i64;
    let if_negative = if signed { b.select(fits, b.neg(whole), !largest) } else { Value::i64(0) };
    let result = b.select(x.is_negative(), if_negative, b.select(fits, whole, largest));
    b.cast(b.select(x.is_nan(), Value::i64(0), result), ty)
}

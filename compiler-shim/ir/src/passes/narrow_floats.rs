//! `half` and `bfloat16` in terms of `float` and integer operations.

use super::intrinsics::Expander;
use super::rounding;
use crate::ir::{Arithmetic, Builder, Convert, Intrinsic, Library, Narrow, Type, Value};

const FLOAT_INFINITY: i64 = 0x7f80_0000;
const NARROW_NAN: i64 = 0x7fff;
/// The difference between the exponent biases of `float` and `half`, in place.
const REBIAS: i64 = (127 - 15) << 23;

pub fn half_to_float(b: &Builder, half: Value) -> Value {
    let bits = b.cast(half, Type::I32);
    let magnitude = b.and(bits, 0x7fff);
    let subnormal =
        b.fmul(b.convert(Convert::IntToFloat { signed: true }, magnitude, Type::F32), 2_f64.powi(-24));
    let normal =
        b.add(b.shl(magnitude, 13), b.select(b.ult(magnitude, 0x7c00), Value::i32(REBIAS), 2 * REBIAS));
    let unsigned = b.select(b.ult(magnitude, 0x400), b.cast(subnormal, Type::I32), normal);
    b.cast(b.or(unsigned, b.shl(b.and(bits, 0x8000), 16)), Type::F32)
}

pub fn narrow(expander: Expander, format: Narrow, value: Value) -> Option<Value> {
    let b = expander.b;
    if b.type_of(value) == Type::F64 {
        let nearest = b.convert(Convert::Float, value, Type::F32);
        let error = b.fsub(value, b.convert(Convert::Float, nearest, Type::F64));
        return expander.apply(Intrinsic::ToNarrow(format), Type::I16, &[round_to_odd(b, nearest, error)]);
    }
    let bits = b.cast(value, Type::I32);
    let magnitude = b.and(bits, 0x7fff_ffff);
    let drop_bits = |bits, count: i64| {
        b.lshr(b.add(b.add(bits, (1_i64 << (count - 1)) - 1), b.and(b.lshr(bits, count), 1)), count)
    };
    let rounded = match format {
        Narrow::BFloat => drop_bits(bits, 16),
        Narrow::Half => {
            // Adding a half leaves a subnormal's rounded digits at the bottom of the sum.
            let subnormal = b.sub(b.cast(b.fadd(b.cast(magnitude, Type::F32), 0.5), Type::I32), 0x3f00_0000);
            let finite = b.select(
                b.ult(magnitude, REBIAS + (1 << 23)),
                subnormal,
                drop_bits(b.sub(magnitude, REBIAS), 13),
            );
            b.or(
                b.select(b.ult(magnitude, REBIAS + (31 << 23)), finite, 0x7c00),
                b.and(b.lshr(bits, 16), 0x8000),
            )
        }
    };
    Some(b.cast(b.select(b.ule(magnitude, FLOAT_INFINITY), rounded, NARROW_NAN), Type::I16))
}

/// Of the two floats around `nearest + error`, the one whose last bit is set. Rounding it again is harmless.
fn round_to_odd(b: &Builder, nearest: Value, error: Value) -> Value {
    let bits = b.cast(nearest, Type::I32);
    let inexact = b.flt(Value::Const(b.type_of(error), 0), b.library(Library::fabs, &[error]));
    let overshot = b.xor(b.flt(error, 0), b.slt(bits, 0));
    b.cast(b.select(inexact, b.or(b.sub(bits, b.cast(overshot, Type::I32)), 1), bits), Type::F32)
}

pub fn arithmetic(expander: Expander, op: Arithmetic, format: Narrow, args: &[Value]) -> Option<Value> {
    let b = expander.b;
    if b.type_of(args[0]) == Type::I32 {
        let half = |shift| {
            let halves: Vec<_> = args.iter().map(|&pair| b.cast(b.lshr(pair, shift), Type::I16)).collect();
            Some(b.shl(
                b.cast(expander.apply(Intrinsic::Narrow(op, format), Type::I16, &halves)?, Type::I32),
                shift,
            ))
        };
        return Some(b.or(half(0)?, half(16)?));
    }
    let widen = |&bits: &Value| match format {
        Narrow::Half => expander.apply(Intrinsic::HalfToFloat, Type::F32, &[bits]),
        Narrow::BFloat => Some(b.cast(b.shl(b.cast(bits, Type::I32), 16), Type::F32)),
    };
    let args = args.iter().map(widen).collect::<Option<Vec<_>>>()?;
    let mut result = rounding::nearest(b, op, &args);
    // A float has enough digits to round twice for all but this. Its product is exact, so only the sum errs.
    if let (Arithmetic::Fma, &[x, y, addend]) = (op, &args[..]) {
        let product = b.fmul(x, y);
        let from_addend = b.fsub(result, product);
        let error = b.fadd(b.fsub(product, b.fsub(result, from_addend)), b.fsub(addend, from_addend));
        result = round_to_odd(b, result, error);
    }
    expander.apply(Intrinsic::ToNarrow(format), Type::I16, &[result])
}

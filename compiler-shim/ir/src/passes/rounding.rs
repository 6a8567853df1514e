//! Arithmetic with a stated rounding direction, for devices that only round to nearest.
//!
//! The nearest result is right or one step off. Its side of the exact result is read from the sign of a fused
//! residual, which survives even when the residual underflows to zero.

use crate::ir::{Arithmetic, Builder, Library, Operand, Rounding, Type, Value};

/// The operation rounded to nearest, and never fused with another.
pub fn nearest(b: &Builder, op: Arithmetic, args: &[Value]) -> Value {
    match op {
        Arithmetic::Add => b.fadd(args[0], args[1]),
        Arithmetic::Sub => b.fsub(args[0], args[1]),
        Arithmetic::Mul => b.fmul(args[0], args[1]),
        Arithmetic::Div => b.fdiv(args[0], args[1]),
        Arithmetic::Sqrt => b.library(Library::sqrt, args),
        Arithmetic::Fma => b.library(Library::fma, args),
    }
}

pub fn expand(b: &Builder, op: Arithmetic, direction: Rounding, args: &[Value]) -> Value {
    let result = match (op, direction, args) {
        (Arithmetic::Sub, _, &[x, y]) => return expand(b, Arithmetic::Add, direction, &[x, b.fneg(y)]),
        (_, Rounding::Nearest, _) => return nearest(b, op, args),
        // Terms that cancel exactly give -0 in this direction alone.
        (Arithmetic::Add, Rounding::Down, &[x, y]) => b.fneg(b.fadd(b.fneg(x), b.fneg(y))),
        (Arithmetic::Fma, Rounding::Down, &[x, y, z]) => b.fneg(fma(b, b.fneg(x), y, b.fneg(z))),
        _ => nearest(b, op, args),
    };

    // Mirroring the problem where needed makes every direction "down".
    let mirrored = match direction {
        Rounding::Up => Value::TRUE,
        Rounding::Zero => sign_bit(b, result),
        _ => Value::FALSE,
    };
    let mirror = |value| negate_if(b, mirrored, value);
    let (x, rounded) = (mirror(args[0]), mirror(result));
    let too_high = match op {
        Arithmetic::Add | Arithmetic::Sub => b.flt(sum_error(b, x, mirror(args[1]), rounded), 0),
        Arithmetic::Mul => sign_bit(b, fma(b, x, args[1], b.fneg(rounded))),
        Arithmetic::Div => {
            let dividend = negate_if(b, sign_bit(b, args[1]), x);
            let residual = fma(b, b.fneg(rounded), magnitude(b, args[1]), dividend);
            b.and(sign_bit(b, residual), b.fne(args[1], 0))
        }
        Arithmetic::Sqrt => b.and(sign_bit(b, fma(b, b.fneg(rounded), result, x)), b.flt(b.fneg(args[0]), 0)),
        Arithmetic::Fma => exceeds_fma(b, rounded, [x, args[1], mirror(args[2])]),
    };
    let step = args.iter().fold(too_high, |step, &arg| b.and(step, is_finite(b, arg)));

    let bits = bits_of(b, result);
    let lower = b.select(sign_bit(b, rounded), b.add(bits, 1), b.sub(bits, 1));
    b.select(step, b.cast(lower, b.type_of(result)), result)
}

/// Whether `rounded`, the float nearest to `x * y + z`, is above it.
fn exceeds_fma(b: &Builder, rounded: Value, [x, y, z]: [Value; 3]) -> Value {
    let ty = b.type_of(x);
    let factor = |condition, scale: f64| b.select(condition, scale.of_type(ty), 1);

    // `z - rounded` as an exact sum of two floats, halved if it would overflow.
    let shrink = factor(b.not(is_finite(b, b.fsub(z, rounded))), 0.5);
    let (left, right) = (b.fmul(z, shrink), b.fmul(b.fneg(rounded), shrink));
    let high = b.fadd(left, right);
    let low = sum_error(b, left, right, high);

    // If `rest` ties with `-low`, it is exact, once scaled clear of underflow.
    let digits = if ty == Type::F32 { f32::MANTISSA_DIGITS } else { f64::MANTISSA_DIGITS };
    let grow = factor(b.flt(magnitude(b, high), 1), 2_f64.powi(2 * digits as i32 + 4));
    let (smaller, larger) = by_magnitude(b, x, y);
    let rest = fma(b, b.fmul(b.fmul(smaller, shrink), grow), larger, b.fmul(high, grow));
    let above = b.select(b.feq(low, 0), sign_bit(b, rest), b.flt(rest, b.fneg(b.fmul(low, grow))));
    b.select(is_finite(b, rounded), above, b.not(sign_bit(b, rounded)))
}

/// Exactly what `sum`, the nearest float to `x + y`, lacks.
fn sum_error(b: &Builder, x: Value, y: Value, sum: Value) -> Value {
    let (smaller, larger) = by_magnitude(b, x, y);
    b.fsub(smaller, b.fsub(sum, larger))
}

fn by_magnitude(b: &Builder, x: Value, y: Value) -> (Value, Value) {
    let in_order = b.flt(magnitude(b, x), magnitude(b, y));
    (b.select(in_order, x, y), b.select(in_order, y, x))
}

fn fma(b: &Builder, x: Value, y: Value, z: Value) -> Value {
    b.library(Library::fma, &[x, y, z])
}

fn magnitude(b: &Builder, value: Value) -> Value {
    b.library(Library::fabs, &[value])
}

fn is_finite(b: &Builder, value: Value) -> Value {
    b.flt(magnitude(b, value), f64::INFINITY)
}

fn bits_of(b: &Builder, value: Value) -> Value {
    b.cast(value, Type::int(b.type_of(value).bits()))
}

fn sign_bit(b: &Builder, value: Value) -> Value {
    b.slt(bits_of(b, value), 0)
}

fn negate_if(b: &Builder, condition: Value, value: Value) -> Value {
    b.select(condition, b.fneg(value), value)
}

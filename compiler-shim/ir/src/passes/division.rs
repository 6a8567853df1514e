//! Makes division and square root behave as on a GPU: integers never trap, and floats round correctly.
//!
//! A CPU divides integers by way of doubles. A guard on the divisor is not enough, since Intel's vectoriser also
//! divides in idle lanes, which can hold anything. Doubles never trap, and they vectorise.

use super::Job;
use crate::Processor;
use crate::ir::{
    Builder, Convert, FloatOp, IntOp, Library, Op, Operand, Outcome, Type, Value, Values, sign_extend,
};

pub fn run(job: &mut Job) {
    let (function, target) = (&mut job.program.functions[0], job.target);
    function.rewrite(|b, inst| match (inst.op, &inst.args[..]) {
        (Op::Int(op @ (IntOp::UDiv | IntOp::URem | IntOp::SDiv | IntOp::SRem)), &[x, y])
            if target.processor == Processor::Cpu
                && target.warps != crate::Warps::Vector
                && y.constant().is_none_or(|divisor| may_trap(divisor, b.type_of(y))) =>
        {
            let by_doubles = target.fp64 && y.constant().is_none();
            let result = if by_doubles { through_doubles(b, op, x, y) } else { guarded(b, op, x, y) };
            Outcome::Replace(b.select(b.eq(y, 0), Value::bits(b.type_of(y), u64::MAX), result))
        }
        // A double has more than twice the digits, so rounding twice gives the same as rounding once.
        (Op::Float(FloatOp::Div, _) | Op::Library(Library::sqrt), args)
            if !target.exact_divide_sqrt && target.fp64 && b.type_of(args[0]) == Type::F32 =>
        {
            let args: Values = args.iter().map(|&arg| b.convert(Convert::Float, arg, Type::F64)).collect();
            Outcome::Replace(b.convert(Convert::Float, b.emit(inst.op, Type::F64, &args), Type::F32))
        }
        _ => Outcome::Keep,
    });
}

fn may_trap(divisor: u64, ty: Type) -> bool {
    matches!(sign_extend(divisor, ty.bits()), 0 | -1)
}

fn is_signed(op: IntOp) -> bool {
    matches!(op, IntOp::SDiv | IntOp::SRem)
}

/// The plain operation, with 1 in place of the divisors that could trap.
fn guarded(b: &Builder, op: IntOp, x: Value, y: Value) -> Value {
    let by_minus_one = if is_signed(op) { b.eq(y, -1) } else { Value::FALSE };
    let divisor = b.select(b.or(b.eq(y, 0), by_minus_one), Value::bits(b.type_of(y), 1), y);
    b.binary(Op::Int(op), b.select(by_minus_one, b.neg(x), x), divisor)
}

fn through_doubles(b: &Builder, op: IntOp, x: Value, y: Value) -> Value {
    let ty = b.type_of(x);
    let negated_if = |negative, value| {
        if is_signed(op) { b.select(b.slt(negative, 0), b.neg(value), value) } else { value }
    };
    let [dividend, divisor] =
        [x, y].map(|value| b.cast(negated_if(value, value), Type::int(ty.bits().max(32))));
    let quotient = negated_if(b.xor(x, y), b.cast(unsigned_quotient(b, dividend, divisor), ty));
    if matches!(op, IntOp::UDiv | IntOp::SDiv) { quotient } else { b.sub(x, b.mul(quotient, y)) }
}

fn unsigned_quotient(b: &Builder, x: Value, y: Value) -> Value {
    let ty = b.type_of(x);
    let real = |value| b.convert(Convert::IntToFloat { signed: false }, value, Type::F64);
    let whole = |value| b.convert(Convert::FloatToInt { signed: false }, value, ty);
    if ty == Type::I32 {
        return whole(b.fdiv(real(x), real(y)));
    }
    // With this slightly small inverse no estimate is too large. The first is short by under 2^18, the second by 1.
    let inverse = b.fdiv((1.0 - 2_f64.powi(-48)).of_type(Type::F64), real(y));
    let rest = |quotient| b.sub(x, b.mul(quotient, y));
    let first = whole(b.fmul(real(x), inverse));
    let second = b.add(first, whole(b.fmul(real(rest(first)), inverse)));
    b.add(second, b.cast(b.ule(y, rest(second)), ty))
}

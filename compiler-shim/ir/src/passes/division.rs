//! Makes division and square root behave as on a GPU: integers never trap, and floats round correctly.

use crate::ir::{Convert, FloatOp, Function, IntOp, Library, Op, Outcome, Type, Value, Values, sign_extend};
use crate::{Processor, Target};

pub fn run(function: &mut Function, target: &Target) {
    function.rewrite(|b, inst| match (inst.op, &inst.args[..]) {
        (Op::Int(op @ (IntOp::UDiv | IntOp::URem | IntOp::SDiv | IntOp::SRem)), &[x, y])
            if target.processor == Processor::Cpu =>
        {
            let ty = b.type_of(y);
            if y.constant().is_some_and(|y| !matches!(sign_extend(y, ty.bits()), 0 | -1)) {
                return Outcome::Keep;
            }
            let by_zero = b.eq(y, 0);
            let by_minus_one =
                if matches!(op, IntOp::SDiv | IntOp::SRem) { b.eq(y, -1) } else { Value::FALSE };
            let dividend = b.select(by_minus_one, b.neg(x), x);
            let divisor = b.select(b.or(by_zero, by_minus_one), Value::bits(ty, 1), y);
            Outcome::Replace(b.select(
                by_zero,
                Value::bits(ty, u64::MAX),
                b.binary(inst.op, dividend, divisor),
            ))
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

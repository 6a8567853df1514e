//! Expands the atomics that a target lacks into loops around a compare-and-exchange.

use super::Job;
use crate::Warps;
use crate::ir::{Access, AtomicOp, Builder, Compare, Library, Op, Outcome, Scope, Type, Value};

pub fn expand(job: &mut Job) {
    let (function, target) = (&mut job.program.functions[0], job.target);
    function.rewrite(|b, inst| {
        let Op::Atomic(op, scope) = inst.op else { return Outcome::Keep };
        let ty = inst.result().map_or_else(|| b.type_of(inst.args[1]), |result| b.type_of(result));
        let native = match op {
            _ if target.warps == Warps::Vector => true,
            _ if ty.size() < 4 => false,
            AtomicOp::FloatMin | AtomicOp::FloatMax => false,
            AtomicOp::FloatAdd => target.ptx().is_some_and(|sm| sm >= 60),
            AtomicOp::WrappingIncrement | AtomicOp::WrappingDecrement => target.ptx().is_some(),
            _ => true,
        };
        let access = Access::volatile(ty.size());
        match op {
            _ if native => {}
            AtomicOp::Load => inst.op = Op::Load(access),
            AtomicOp::Store => inst.op = Op::Store(access),
            _ => {
                return Outcome::Replace(retry(b, inst.args[0], ty, scope, |old| {
                    updated(b, op, old, &inst.args[1..])
                }));
            }
        }
        Outcome::Keep
    });
}

/// Replaces the `ty` at `pointer` with `update` of it, through the word that holds it, and returns the old value.
fn retry(b: &Builder, pointer: Value, ty: Type, scope: Scope, update: impl FnOnce(Value) -> Value) -> Value {
    let word_type = Type::int(ty.bits().max(32));
    let skew = (ty.size() < 4).then(|| b.and(b.cast(pointer, Type::I64), 3));
    let pointer = skew.map_or(pointer, |skew| b.offset(pointer, b.neg(skew)));
    let shift = skew.map(|skew| b.shl(b.cast(skew, word_type), 3));
    let field = |word: Value| b.cast(shift.map_or(word, |shift| b.lshr(word, shift)), ty);

    let seen = b.variable(b.emit(Op::Atomic(AtomicOp::Load, scope), word_type, &[pointer]));
    b.do_while(|| {
        let expected = Value::from(b.variable(seen));
        let new = b.cast(update(field(expected)), word_type);
        let desired = shift.map_or(new, |shift| {
            b.xor(expected, b.shl(b.xor(new, b.cast(field(expected), word_type)), shift))
        });
        b.set(seen, b.atomic(AtomicOp::CompareExchange, scope, pointer, &[expected, desired]));
        b.ne(seen, expected)
    });
    field(seen.into())
}

pub fn updated(b: &Builder, op: AtomicOp, old: Value, operands: &[Value]) -> Value {
    let x = operands[0];
    match op {
        AtomicOp::Load | AtomicOp::Store | AtomicOp::Exchange => x,
        AtomicOp::CompareExchange => b.select(b.eq(old, x), operands[1], old),
        AtomicOp::Add => b.add(old, x),
        AtomicOp::And => b.and(old, x),
        AtomicOp::Or => b.or(old, x),
        AtomicOp::Xor => b.xor(old, x),
        AtomicOp::SMin => b.min(Compare::SLt, old, x),
        AtomicOp::SMax => b.max(Compare::SLt, old, x),
        AtomicOp::UMin => b.min(Compare::ULt, old, x),
        AtomicOp::UMax => b.max(Compare::ULt, old, x),
        AtomicOp::FloatAdd => b.fadd(old, x),
        AtomicOp::FloatMin => b.library(Library::fmin, &[old, x]),
        AtomicOp::FloatMax => b.library(Library::fmax, &[old, x]),
        AtomicOp::WrappingIncrement => b.select(b.ult(old, x), b.add(old, 1), 0),
        AtomicOp::WrappingDecrement => b.select(b.or(b.eq(old, 0), b.ult(x, old)), x, b.sub(old, 1)),
    }
}

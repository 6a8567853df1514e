//! Sync points that every thread of the block reaches together: values pass through scratch memory between barriers.

use super::{SCRATCH_HEADER, lanes_in_warp, source_lane};
use crate::ir::{AtomicOp, Builder, Function, Object, Op, Outcome, Scope, Type, Value, WarpOp};

/// One word a thread, and room for the header.
pub const SCRATCH_PER_THREAD: u32 = 5;

pub fn lower(function: &mut Function) {
    function.rewrite(|b, inst| match inst.op {
        Op::BarrierCount => Outcome::Replace(count(b, inst.args[0])),
        Op::Warp { op: WarpOp::Sync, .. } => {
            b.effect(Op::Barrier, &[]);
            Outcome::Remove
        }
        Op::Warp { op: WarpOp::Ballot, masked } => {
            let ballot = exchange(b, inst.args[0], |warp, _, lanes| {
                let ballot = b.variable(Value::i32(0));
                b.repeat(lanes, |lane| {
                    b.set(
                        ballot,
                        b.or(ballot, b.shl(b.load(Type::I32, b.element(warp, Type::I32, lane)), lane)),
                    )
                });
                ballot.into()
            });
            Outcome::Replace(if masked { b.and(ballot, inst.args[1]) } else { ballot })
        }
        Op::Warp { op: WarpOp::Shuffle(mode), .. } => {
            Outcome::Replace(exchange(b, inst.args[0], |warp, lane, lanes| {
                let source = source_lane(b, mode, lane, &inst.args);
                b.select(b.ult(source, lanes), b.load(Type::I32, b.element(warp, Type::I32, source)), 0)
            }))
        }
        _ => Outcome::Keep,
    });
}

/// Publishes `value`, and lets `read(warp's words, own lane, lanes in the warp)` see the others.
fn exchange(b: &Builder, value: Value, read: impl FnOnce(Value, Value, Value) -> Value) -> Value {
    let word = |thread| b.element(b.offset(b.address(Object::Scratch), SCRATCH_HEADER), Type::I32, thread);
    b.store(word(b.thread_number()), b.cast(value, Type::I32));
    b.effect(Op::Barrier, &[]);
    let thread = b.thread_number();
    let first = b.and(thread, !31);
    let result = read(word(first), b.and(thread, 31), lanes_in_warp(b, first));
    b.effect(Op::Barrier, &[]);
    result
}

fn count(b: &Builder, predicate: Value) -> Value {
    let total = b.address(Object::Scratch);
    b.when(b.eq(b.thread_number(), 0), || b.store(total, Value::i32(0)));
    b.effect(Op::Barrier, &[]);
    b.when(predicate, || _ = b.atomic(AtomicOp::Add, Scope::Block, total, &[Value::i32(1)]));
    b.effect(Op::Barrier, &[]);
    let count = b.load(Type::I32, total);
    b.effect(Op::Barrier, &[]);
    count
}

//! Sync points that every thread of the block reaches together: values pass through scratch memory between barriers.

use super::{SCRATCH_HEADER, lanes_in_warp, source_lane};
use crate::ir::{AtomicOp, Builder, Function, Object, Op, Outcome, Reg, Scope, Type, Value, WarpOp};

/// Two words a thread, and room for the header.
pub const SCRATCH_PER_THREAD: u32 = 9;

pub fn lower(function: &mut Function) {
    let start = function.open_entry();
    let exchanges = function.build(|b| {
        b.jump(start);
        Exchanges { turn: b.variable(Value::i32(0)) }
    });
    function.rewrite(|b, inst| match inst.op {
        Op::BarrierCount => Outcome::Replace(count(b, inst.args[0])),
        Op::Warp { op: WarpOp::Sync, .. } => {
            b.effect(Op::Barrier, &[]);
            Outcome::Remove
        }
        Op::Warp { op: WarpOp::Ballot, masked } => {
            let ballot = exchanges.ballot(b, inst.args[0]);
            Outcome::Replace(if masked { b.and(ballot, inst.args[1]) } else { ballot })
        }
        Op::Warp { op: WarpOp::Shuffle(mode), .. } => {
            let (warp, lanes) = exchanges.publish(b, b.cast(inst.args[0], Type::I32));
            let source = source_lane(b, mode, b.and(b.thread_number(), 31), &inst.args);
            Outcome::Replace(b.select(
                b.ult(source, lanes),
                b.load(Type::I32, b.element(warp, Type::I32, source)),
                0,
            ))
        }
        _ => Outcome::Keep,
    });
}

/// They take turns with two buffers, so that each needs only the barrier between its stores and its loads.
struct Exchanges {
    /// The offset of the latest one's buffer.
    turn: Reg,
}

impl Exchanges {
    /// Shows `value` to the others. Returns the array of the warp's values, and how many lanes it has.
    fn publish(&self, b: &Builder, value: Value) -> (Value, Value) {
        let buffer_size = b.shl(b.and(b.add(b.thread_count(), 31), !31), 2);
        b.set(self.turn, b.xor(self.turn, buffer_size));
        let buffer = || b.offset(b.address(Object::Scratch), b.add(self.turn, SCRATCH_HEADER));
        b.store(b.element(buffer(), b.type_of(value), b.thread_number()), value);
        b.effect(Op::Barrier, &[]);
        let first = b.and(b.thread_number(), !31);
        (b.element(buffer(), b.type_of(value), first), lanes_in_warp(b, first))
    }

    fn ballot(&self, b: &Builder, predicate: Value) -> Value {
        let (warp, lanes) = self.publish(b, b.cast(predicate, Type::I8));
        let ballot = (0..4).fold(Value::i32(0), |ballot, eighth| {
            let bytes = b.and(b.load(Type::I64, b.offset(warp, 8 * eighth)), 0x0101_0101_0101_0101);
            // The product gathers the low bit of each byte in its top byte.
            let bits = b.lshr(b.mul(bytes, 0x0102_0408_1020_4080), 56);
            b.or(ballot, b.shl(b.cast(bits, Type::I32), 8 * eighth))
        });
        b.and(ballot, b.lshr(Value::i32(-1), b.sub(Value::i32(32), lanes)))
    }
}

/// Whether `predicate` holds for any thread. `votes` counts these calls, and marks each one's word of the header.
///
/// What an earlier block left there may pass for a mark, but then all threads get the same wrong "yes".
pub fn any(b: &Builder, votes: Reg, predicate: Value) -> Value {
    b.set(votes, b.add(votes, 1));
    let word = || b.element(b.address(Object::Scratch), Type::I32, b.or(b.and(votes, 1), 2));
    b.when(predicate, || b.store(word(), votes));
    b.effect(Op::Barrier, &[]);
    b.eq(b.load(Type::I32, word()), votes)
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

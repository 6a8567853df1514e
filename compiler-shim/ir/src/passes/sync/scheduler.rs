//! Sync points that only some threads may reach: the kernel becomes a loop of rounds around uniform barriers.
//!
//! In a round, each thread that may go runs to its next sync point and publishes where it waits. Then the first
//! lane of each warp decides which of its lanes go next, and computes their results:
//!
//! 1. A masked operation goes once every living lane of its mask waits at one of the same kind and mask.
//! 2. If none can, the lanes at the earliest unmasked point go. They are what a GPU would run together, because
//!    points are numbered in program order and a loop's lanes meet at its end.
//! 3. A block barrier goes once no thread waits for its warp. Threads that have returned are not waited for.

use rustc_hash::FxHashSet;

use super::{SCRATCH_HEADER, UNMASKED_SYNC, lanes_in_warp, source_lane};
use crate::analysis::loops::Nest;
use crate::ir::{
    AtomicOp, BlockId, Builder, Compare, Function, Inst, Object, Op, Outcome, Reg, Scope, Terminator, Type,
    Value, WarpOp,
};
use crate::passes::simplify;
use crate::{MAX_SCRATCH_PER_THREAD, Result};

/// Four words a thread, and room for the header.
pub const SCRATCH_PER_THREAD: u32 = 17;
const _: () = assert!(SCRATCH_PER_THREAD <= MAX_SCRATCH_PER_THREAD);

/// The words that a thread has in scratch memory.
#[derive(Clone, Copy)]
enum Word {
    State,
    Mask,
    Operand,
    Result,
}

// A state is one of these, or a warp operation: from the lowest bit, a shuffle's source lane, the kind, and the
// point's rank. Masked points rank after all the unmasked ones.
const RELEASED: i64 = 0;
const RETURNED: i64 = 1;
const AT_BARRIER: i64 = 2;
const KIND_SHIFT: i64 = 5;
const KIND_BITS: i64 = 7 << KIND_SHIFT;
const BALLOT_KIND: i64 = 4;
const RANK_SHIFT: i64 = 8;
const MASKED: i64 = 1 << 31;

// Warps add these up into the round's status, above the count of true predicates at a barrier.
const WARP_AT_BARRIER: i64 = 1 << 16;
const WARP_RELEASED: i64 = 1 << 24;

fn word(b: &Builder, thread: impl Into<Value>, word: Word) -> Value {
    let record = b.offset(b.address(Object::Scratch), b.mul(b.cast(thread, Type::I64), 16));
    b.offset(record, SCRATCH_HEADER + 4 * word as i64)
}

/// Rounds take turns with two status words, so that one can be cleared while the other is read.
fn status_word(b: &Builder, turn: impl Into<Value>) -> Value {
    b.element(b.address(Object::Scratch), Type::I32, turn)
}

pub fn lower(function: &mut Function) -> Result<()> {
    meet_at_loop_ends(function)?;
    simplify::order_blocks(function)?;
    let has_warp_ops = function.insts().any(|inst| matches!(inst.op, Op::Warp { .. }));
    let start = function.open_entry();
    let [resume_at, result] = [Type::I32; 2].map(|ty| function.new_reg(ty));
    let (meet, returned) = function.build(|b| (b.new_block(), b.new_block()));
    for block in &mut function.blocks[1..=start] {
        if matches!(block.terminator, Terminator::Return(_) | Terminator::Exit) {
            block.terminator = Terminator::Jump(returned);
        }
    }

    let mut cases = Vec::new();
    function.rewrite_blocks([start].into_iter().chain(1..start), |b, inst| {
        if !inst.op.is_sync_point() {
            return Outcome::Keep;
        }
        let rank = cases.len() as u64 + 1;
        publish(b, inst, rank as i64);
        b.set(resume_at, rank as i64);
        cases.push((rank, b.leave(Terminator::Jump(meet))));
        Outcome::Replace(result.into())
    });

    function.build(|b| {
        let (goes, turn) = (b.variable(Value::TRUE), b.variable(Value::i32(0)));
        b.set(resume_at, 0);
        b.set(result, 0);
        b.when(b.eq(b.thread_number(), 0), || b.store(status_word(b, turn), Value::i32(0)));
        b.do_while(|| {
            let dispatch = b.new_block();
            b.terminate(Terminator::Branch(goes.into(), [dispatch, meet]));
            b.move_to(dispatch);
            b.terminate(Terminator::Switch { value: resume_at.into(), cases, default: start });
            b.move_to(returned);
            b.store(word(b, b.thread_number(), Word::State), Value::i32(RETURNED));
            b.jump(meet);
            end_round(b, meet, turn, goes, result, has_warp_ops)
        });
    });
    Ok(())
}

/// Makes a loop's lanes wait for one another before they go round, so that none gets a turn ahead.
pub fn meet_at_loop_ends(function: &mut Function) -> Result<()> {
    let predecessors = function.predecessors();
    let is_unmasked = |op| matches!(op, Op::Warp { masked: false, .. });
    for each in Nest::new(function)?.loops {
        if each.blocks.len() == 1 || !each.has(function, is_unmasked) {
            continue;
        }
        let header = each.entries[0];
        let latch = function.build(|b| {
            b.move_to(b.new_block());
            b.effect(UNMASKED_SYNC, &[]);
            b.jump(header);
            b.current_block()
        });
        let inside: FxHashSet<_> = each.blocks.into_iter().collect();
        for &from in predecessors[header].iter().filter(|from| inside.contains(from)) {
            function.blocks[from].terminator.retarget(|to| if to == header { latch } else { to });
        }
    }
    Ok(())
}

fn publish(b: &Builder, inst: &Inst, rank: i64) {
    let thread = b.thread_number();
    let operand = match inst.op {
        Op::Barrier | Op::Warp { op: WarpOp::Sync, .. } => Value::i32(0),
        _ => b.cast(inst.args[0], Type::I32),
    };
    b.store(word(b, thread, Word::Operand), operand);
    let Op::Warp { op, masked } = inst.op else {
        return b.store(word(b, thread, Word::State), Value::i32(AT_BARRIER));
    };
    let (kind, source) = match op {
        WarpOp::Shuffle(mode) => (mode as i64, source_lane(b, mode, b.and(thread, 31), &inst.args)),
        WarpOp::Ballot => (BALLOT_KIND, Value::i32(0)),
        WarpOp::Sync => (BALLOT_KIND + 1, Value::i32(0)),
    };
    if masked {
        b.store(word(b, thread, Word::Mask), inst.args[inst.args.len() - 1]);
    }
    let state = rank << RANK_SHIFT | kind << KIND_SHIFT | if masked { MASKED } else { 0 };
    b.store(word(b, thread, Word::State), b.or(source, state));
}

/// Fills `meet` with the rest of the round, and returns whether another follows.
fn end_round(b: &Builder, meet: BlockId, turn: Reg, goes: Reg, result: Reg, has_warp_ops: bool) -> Value {
    b.move_to(meet);
    b.effect(Op::Barrier, &[]);
    let thread = b.thread_number();
    b.when(b.eq(b.and(thread, 31), 0), || {
        let status = Warp { b, first: thread }.decide(has_warp_ops);
        b.atomic(AtomicOp::Add, Scope::Block, status_word(b, turn), &[status]);
        b.when(b.eq(thread, 0), || b.store(status_word(b, b.xor(turn, 1)), Value::i32(0)));
    });
    b.effect(Op::Barrier, &[]);

    let thread = b.thread_number();
    let (status, state) =
        (b.load(Type::I32, status_word(b, turn)), b.load(Type::I32, word(b, thread, Word::State)));
    let passes_barrier = b.and(b.eq(state, AT_BARRIER), b.ult(status, WARP_RELEASED));
    b.set(goes, b.or(passes_barrier, b.eq(state, RELEASED)));
    b.set(
        result,
        b.select(
            passes_barrier,
            b.and(status, WARP_AT_BARRIER - 1),
            b.load(Type::I32, word(b, thread, Word::Result)),
        ),
    );
    b.set(turn, b.xor(turn, 1));
    b.ne(status, 0)
}

/// One warp, as its first lane sees it. Sets of lanes are bit masks.
struct Warp<'a> {
    b: &'a Builder,
    first: Value,
}

impl Warp<'_> {
    fn word(&self, lane: Value, which: Word) -> Value {
        word(self.b, self.b.add(self.first, lane), which)
    }

    fn read(&self, lane: Value, which: Word) -> Value {
        self.b.load(Type::I32, self.word(lane, which))
    }

    /// The lanes for which `test` holds.
    fn lanes_where(&self, test: impl FnOnce(Value) -> Value) -> Value {
        let b = self.b;
        let found = b.variable(Value::i32(0));
        b.repeat(lanes_in_warp(b, self.first), |lane| {
            b.set(found, b.or(found, b.shl(b.cast(test(lane), Type::I32), lane)))
        });
        found.into()
    }

    /// Releases the lanes that may go, and returns the warp's share of the status.
    fn decide(&self, has_warp_ops: bool) -> Value {
        let b = self.b;
        let (status, earliest) = (b.variable(Value::i32(0)), b.variable(Value::i32(-1)));
        let living = self.lanes_where(|lane| {
            let state = self.read(lane, Word::State);
            let counted = b.add(b.or(status, WARP_AT_BARRIER), self.read(lane, Word::Operand));
            b.set_if(b.eq(state, AT_BARRIER), status, counted);
            b.set_if(
                b.ult(Value::i32(AT_BARRIER), state),
                earliest,
                b.min(Compare::ULt, state, earliest.into()),
            );
            b.ne(state, RETURNED)
        });
        if has_warp_ops {
            b.when(b.ne(earliest, -1), || {
                b.set(status, b.or(status, WARP_RELEASED));
                b.when(b.not(self.release_masked(living)), || {
                    let rank = |state: Value| b.lshr(state, RANK_SHIFT);
                    self.release(
                        self.lanes_where(|lane| {
                            b.eq(rank(self.read(lane, Word::State)), rank(earliest.into()))
                        }),
                    );
                });
            });
        }
        status.into()
    }

    /// Releases each masked operation that has all its lanes, and returns whether there was one.
    fn release_masked(&self, living: Value) -> Value {
        let b = self.b;
        let any = b.variable(Value::FALSE);
        let pending = b.variable(self.lanes_where(|lane| b.slt(self.read(lane, Word::State), 0)));
        b.when(b.ne(pending, 0), || {
            b.do_while(|| {
                let kind = |lane| b.and(self.read(lane, Word::State), KIND_BITS);
                let leader = b.trailing_zeros(pending.into());
                let (its_mask, its_kind) = (self.read(leader, Word::Mask), kind(leader));
                let alike = self.lanes_where(|lane| {
                    b.and(b.eq(self.read(lane, Word::Mask), its_mask), b.eq(kind(lane), its_kind))
                });
                let group = b.and(alike, pending);
                b.when(b.eq(b.and(b.and(its_mask, living), b.not(group)), 0), || {
                    self.release(group);
                    b.set(any, Value::TRUE);
                });
                b.set(pending, b.xor(pending, group));
                b.ne(pending, 0)
            });
        });
        any.into()
    }

    /// Gives the lanes of `group` their results. A lane outside it reads as 0.
    fn release(&self, group: Value) {
        let b = self.b;
        let in_group = |lane| b.ne(b.and(b.lshr(group, lane), 1), 0);
        let ballot = b.and(group, self.lanes_where(|lane| b.ne(self.read(lane, Word::Operand), 0)));
        b.repeat(lanes_in_warp(b, self.first), |lane| {
            b.when(in_group(lane), || {
                let state = self.read(lane, Word::State);
                let source = b.and(state, 31);
                let shuffled = b.select(in_group(source), self.read(source, Word::Operand), 0);
                let is_ballot = b.eq(b.and(state, KIND_BITS), BALLOT_KIND << KIND_SHIFT);
                b.store(self.word(lane, Word::Result), b.select(is_ballot, ballot, shuffled));
                b.store(self.word(lane, Word::State), Value::i32(RELEASED));
            });
        });
    }
}

//! The general fallback, for threads that may wait for others further on: a loop of rounds around two barriers.
//!
//! In a round, each thread that may go runs to its next sync point and publishes where it waits. Then the first
//! lane of each warp decides which of its lanes go next, and computes their results:
//!
//! 1. A lane that has yielded goes again.
//! 2. A masked operation goes once every living lane of its mask waits at one of the same kind and mask.
//! 3. If none can, the lanes at the earliest unmasked point go, unless one that polls may still come to it. They are
//!    what a GPU would run together, because points are ranked in program order and a loop's lanes meet at its end.
//! 4. A barrier opens once no thread waits for anything else. Threads that have returned are not waited for.

use super::{LOCKSTEP_POINT, Lanes, SCRATCH_HEADER, is_unmasked, plan, yields};
use crate::analysis::nest::Nest;
use crate::analysis::polls;
use crate::canonical::leave_ssa;
use crate::ir::*;
use crate::passes::Job;
use crate::{MAX_SCRATCH_PER_THREAD, Warps};

/// Four words a thread, and room for the header.
const SCRATCH_PER_THREAD: u32 = 17;
const _: () = assert!(SCRATCH_PER_THREAD <= MAX_SCRATCH_PER_THREAD);

/// The offsets in a thread's part of the scratch memory.
#[derive(Clone, Copy)]
enum Field {
    State = 0,
    Operand = 4,
    /// The operation's mask, or its [`poll_bits`] if it has none. Then its result.
    Lanes = 8,
}

// A state is one of these three, or has, from the lowest bit: a shuffle's source lane, the kind of operation,
// and the point's rank. Masked points rank after all the unmasked ones.
const RELEASED: i64 = 0;
const RETURNED: i64 = 1;
const AT_BARRIER: i64 = 2;
const KIND_SHIFT: i64 = 6;
const KIND_BITS: i64 = 7 << KIND_SHIFT;
const BALLOT: i64 = 4 << KIND_SHIFT;
const SYNC: i64 = 5 << KIND_SHIFT;
const YIELDED: i64 = 6 << KIND_SHIFT;
const RANK_SHIFT: i64 = 9;
const MASKED: i64 = 1 << 31;

// Warps add these up into the round's status, above the count of true predicates at a barrier.
const WARP_AT_BARRIER: i64 = 1 << 16;
const WARP_GOES_ON: i64 = 1 << 24;

fn field(b: &Builder, thread: impl Into<Value>, field: Field) -> Value {
    let record = b.offset(b.address(Object::Scratch), b.mul(b.cast(thread, Type::I64), 16));
    b.offset(record, SCRATCH_HEADER + field as i64)
}

/// Rounds take turns with two status words, so that one can be cleared while the other is read.
fn status_word(b: &Builder, turn: impl Into<Value>) -> Value {
    b.element(b.address(Object::Scratch), Type::I32, turn)
}

pub fn run(job: &mut Job) {
    if !job.kernel().has(Op::is_sync_point) || !plan::needs_scheduler(job) {
        return;
    }
    let (lanes, nest) = (Lanes(job.program.lanes), Nest::new(job.kernel()));
    if job.warps() == Warps::Hardware {
        let polls = polls::find(job.kernel(), &nest, lanes.0, job.launch.block);
        yields::add(job.kernel_mut(), &polls);
    }
    (job.is_scheduled, job.scratch_per_thread) = (true, SCRATCH_PER_THREAD);
    job.interface.gains_from_block_size = true;
    let is_vector = job.warps() == Warps::Vector;
    let function = job.kernel_mut();
    // Otherwise a lane could get a round ahead.
    for each in nest
        .loops
        .iter()
        .filter(|each| each.insts(function).any(|inst| is_unmasked(inst.op)))
        .collect::<Vec<_>>()
    {
        function.blocks[each.latch].insts.push(Inst::new(LOCKSTEP_POINT, &[], &[]));
    }
    if is_vector {
        super::spill::run(function, &nest);
    }
    schedule(function, lanes);
}

/// For each sync point: the bit of a yield, and for any other the bits of the yields earlier in the code from which a
/// lane may come to it. Yields share bits if there are many.
fn poll_bits(function: &Function) -> Vec<u32> {
    let (mut at_starts, mut all, mut next) = (vec![0; function.blocks.len()], Vec::new(), 1_u32);
    let mut bits_of_loops = vec![0; function.blocks.len()];
    for block in function.blocks.iter().filter(|block| block.has(|op| op == Op::Yield)) {
        block.terminator.targets().into_iter().for_each(|header| bits_of_loops[header] = next);
        next = next.rotate_left(1);
    }
    for (id, block) in function.blocks.iter().enumerate() {
        let mut bits = at_starts[id] | bits_of_loops[id];
        for inst in block.insts.iter().filter(|inst| inst.op.is_sync_point()) {
            all.push(if inst.op == Op::Yield { bits_of_loops[block.terminator.targets()[0]] } else { bits });
            bits = if inst.op.is_barrier() { 0 } else { bits };
        }
        for to in block.terminator.targets() {
            // A lane that goes round a loop may still leave it by any exit.
            let round =
                function.blocks.get(to..=id).into_iter().flatten().flat_map(|each| each.terminator.targets());
            round.chain([to]).for_each(|next| at_starts[next] |= bits);
        }
    }
    all
}

fn schedule(function: &mut Function, lanes: Lanes) {
    let poll_bits = poll_bits(function);
    let has_warp_ops = function.has(|op| matches!(op, Op::Warp { .. }));

    leave_ssa(function);
    let start = function.open_entry();
    let [resume_at, result] = [Type::I32, lanes.mask_type()].map(|ty| function.new_reg(ty));
    let (meet, returned) = function.build(|b| (b.new_block(), b.new_block()));
    for block in function.blocks[1..=start].iter_mut().filter(|block| block.terminator.targets().is_empty()) {
        block.terminator = Terminator::jump(returned);
    }

    let mut cases = Vec::new();
    function.rewrite_blocks([start].into_iter().chain(1..start), |b, inst| {
        if !inst.op.is_sync_point() {
            return Outcome::Keep;
        }
        let rank = cases.len() as i64 + 1;
        publish(b, lanes, inst, rank << RANK_SHIFT, poll_bits[cases.len()]);
        b.set(resume_at, rank);
        cases.push((rank as u64, b.leave(Terminator::jump(meet))));
        inst.result().map_or(Outcome::Remove, |reg| Outcome::Replace(b.cast(result, b.type_of(reg))))
    });

    function.build(|b| {
        let (goes, turn) = (b.variable(Value::TRUE), b.variable(Value::i32(0)));
        b.set(resume_at, 0);
        b.when(b.eq(b.thread_number(), 0), || b.store(status_word(b, turn), Value::i32(0)));
        b.do_while(|| {
            let dispatch = b.new_block();
            b.terminate(Terminator::Branch(goes.into(), [dispatch, meet]));
            b.move_to(dispatch);
            b.terminate(Terminator::Switch { value: resume_at.into(), cases, default: start });
            b.move_to(returned);
            b.store(field(b, b.thread_number(), Field::State), Value::i32(RETURNED));
            b.jump(meet);
            b.move_to(meet);
            end_round(b, lanes, [turn, goes, result], has_warp_ops)
        });
    });
}

fn publish(b: &Builder, lanes: Lanes, inst: &Inst, point: i64, poll_bits: u32) {
    let thread = b.thread_number();
    let operand = if inst.results.is_empty() { Value::i32(0) } else { b.cast(inst.args[0], Type::I32) };
    b.store(field(b, thread, Field::Operand), operand);
    let mut state = match inst.op {
        Op::Warp { op: WarpOp::Shuffle(mode), .. } => {
            b.or(lanes.source(b, mode, &inst.args), point | (mode as i64) << KIND_SHIFT)
        }
        Op::Warp { op: WarpOp::Ballot, .. } => Value::i32(point | BALLOT),
        Op::Warp { op: WarpOp::Sync, .. } => Value::i32(point | SYNC),
        Op::Yield => Value::i32(point | YIELDED),
        _ => Value::i32(AT_BARRIER),
    };
    if let Op::Warp { masked: true, .. } = inst.op {
        b.store(field(b, thread, Field::Lanes), inst.args[inst.args.len() - 1]);
        state = b.or(state, MASKED);
    } else {
        b.store(field(b, thread, Field::Lanes), Value::Const(lanes.mask_type(), poll_bits.into()));
    }
    b.store(field(b, thread, Field::State), state);
}

/// Appends the rest of the round, and returns whether another follows.
fn end_round(b: &Builder, lanes: Lanes, [turn, goes, result]: [Reg; 3], has_warp_ops: bool) -> Value {
    b.effect(Op::Barrier, &[]);
    let thread = b.thread_number();
    b.when(b.eq(b.and(thread, lanes.last()), 0), || {
        let status = Warp { b, lanes, first: thread }.decide(has_warp_ops);
        b.atomic(AtomicOp::Add, Scope::Block, status_word(b, turn), &[status]);
        b.when(b.eq(thread, 0), || b.store(status_word(b, b.xor(turn, 1)), Value::i32(0)));
    });
    b.effect(Op::Barrier, &[]);

    let thread = b.thread_number();
    let (status, state) =
        (b.load(Type::I32, status_word(b, turn)), b.load(Type::I32, field(b, thread, Field::State)));
    let passes_barrier = b.and(b.eq(state, AT_BARRIER), b.ult(status, WARP_GOES_ON));
    b.set(goes, b.or(passes_barrier, b.or(b.eq(state, RELEASED), has_yielded(b, state))));
    let count = b.cast(b.and(status, WARP_AT_BARRIER - 1), lanes.mask_type());
    b.set(result, b.select(passes_barrier, count, b.load(lanes.mask_type(), field(b, thread, Field::Lanes))));
    b.set(turn, b.xor(turn, 1));
    b.ne(status, 0)
}

fn has_yielded(b: &Builder, state: Value) -> Value {
    b.eq(b.and(state, KIND_BITS), YIELDED)
}

/// One warp, as its first lane sees it. Sets of lanes are masks.
struct Warp<'a> {
    b: &'a Builder,
    lanes: Lanes,
    first: Value,
}

impl Warp<'_> {
    fn field(&self, lane: Value, which: Field) -> Value {
        field(self.b, self.b.add(self.first, lane), which)
    }

    fn read(&self, lane: Value, which: Field) -> Value {
        let ty = if let Field::Lanes = which { self.lanes.mask_type() } else { Type::I32 };
        self.b.load(ty, self.field(lane, which))
    }

    /// The lanes for which `test` holds.
    fn lanes_where(&self, test: impl FnOnce(Value) -> Value) -> Value {
        let b = self.b;
        let found = b.variable(Value::Const(self.lanes.mask_type(), 0));
        b.repeat(self.lanes.count_from(b, self.first), |lane| {
            b.set(found, b.or(found, b.select(test(lane), self.lanes.only(b, lane), 0)))
        });
        found.into()
    }

    /// Releases the lanes that may go, and returns the warp's share of the status.
    fn decide(&self, has_warp_ops: bool) -> Value {
        let b = self.b;
        let (status, polls) =
            (b.variable(Value::i32(0)), b.variable(Value::Const(self.lanes.mask_type(), 0)));
        let is_at_point = |state| b.ult(Value::i32(AT_BARRIER), state);
        let living = self.lanes_where(|lane| {
            let state = self.read(lane, Field::State);
            let counted = b.add(b.or(status, WARP_AT_BARRIER), self.read(lane, Field::Operand));
            b.set_if(b.eq(state, AT_BARRIER), status, counted);
            b.set_if(is_at_point(state), status, b.or(status, WARP_GOES_ON));
            b.set_if(has_yielded(b, state), polls, b.or(polls, self.read(lane, Field::Lanes)));
            b.ne(state, RETURNED)
        });
        let release_earliest = || {
            let earliest = b.variable(Value::i32(-1));
            b.repeat(self.lanes.count_from(b, self.first), |lane| {
                let state = self.read(lane, Field::State);
                // A masked operation goes without all its lanes only if nothing else can happen.
                let awaited = b.select(b.slt(state, 0), self.lanes.all(), self.read(lane, Field::Lanes));
                let may_go = b.and(is_at_point(state), b.eq(b.and(awaited, polls), 0));
                b.set_if(may_go, earliest, b.min(Compare::ULt, state, earliest.into()));
            });
            let rank = |state: Value| b.lshr(state, RANK_SHIFT);
            b.when(b.ne(earliest, -1), || {
                self.release(
                    self.lanes_where(|lane| b.eq(rank(self.read(lane, Field::State)), rank(earliest.into()))),
                );
            });
        };
        if has_warp_ops {
            b.when(b.ule(Value::i32(WARP_GOES_ON), status), || {
                b.when(b.not(self.release_masked(living)), release_earliest)
            });
        }
        status.into()
    }

    /// Releases each masked operation that has all its lanes, and returns whether there was one.
    fn release_masked(&self, living: Value) -> Value {
        let b = self.b;
        let any = b.variable(Value::FALSE);
        let pending = b.variable(self.lanes_where(|lane| b.slt(self.read(lane, Field::State), 0)));
        b.when(b.ne(pending, 0), || {
            b.do_while(|| {
                let kind = |lane| b.and(self.read(lane, Field::State), KIND_BITS);
                let leader = b.cast(b.trailing_zeros(pending.into()), Type::I32);
                let (its_mask, its_kind) = (self.read(leader, Field::Lanes), kind(leader));
                let alike = self.lanes_where(|lane| {
                    b.and(b.eq(self.read(lane, Field::Lanes), its_mask), b.eq(kind(lane), its_kind))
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
        let in_group = |lane| b.ne(b.and(group, self.lanes.only(b, lane)), 0);
        let ballot = b.and(group, self.lanes_where(|lane| b.ne(self.read(lane, Field::Operand), 0)));
        b.repeat(self.lanes.count_from(b, self.first), |lane| {
            b.when(in_group(lane), || {
                let state = self.read(lane, Field::State);
                let source = b.and(state, self.lanes.last());
                let shuffled = b.select(in_group(source), self.read(source, Field::Operand), 0);
                let is_ballot = b.eq(b.and(state, KIND_BITS), BALLOT);
                b.store(
                    self.field(lane, Field::Lanes),
                    b.select(is_ballot, ballot, b.cast(shuffled, self.lanes.mask_type())),
                );
                b.store(self.field(lane, Field::State), Value::i32(RELEASED));
            });
        });
    }
}

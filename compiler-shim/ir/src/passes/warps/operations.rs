//! Spells sync points for the device: as the hardware's warp instructions, or through scratch memory between barriers.

use std::collections::BTreeSet;

use super::{Lanes, SCRATCH_HEADER, sub_groups};
use crate::Warps;
use crate::analysis::nest::Nest;
use crate::analysis::polls;
use crate::faults::Fault;
use crate::ir::*;
use crate::passes::Job;

/// Two words a thread, and room for the header.
const SCRATCH_PER_THREAD: u32 = 9;

pub fn run(job: &mut Job) {
    let lanes = Lanes(job.program.lanes);
    let has_sub_groups = job.has_sub_groups();
    match job.warps() {
        Warps::Vector => name_sources(job.kernel_mut(), lanes),
        Warps::Hardware => {
            fence_releases(job);
            name_lanes(job.kernel_mut(), lanes);
        }
        Warps::Emulated | Warps::SubGroups { .. } => {
            job.scratch_per_thread = job.scratch_per_thread.max(SCRATCH_PER_THREAD);
            emulate(job.kernel_mut(), lanes, has_sub_groups);
            if has_sub_groups {
                sub_groups::spell(job.kernel_mut(), lanes);
            }
        }
    }
    // The hardware's own numbers are of no use where its warps are not the kernel's.
    if job.warps() == Warps::Emulated && !has_sub_groups {
        job.kernel_mut().rewrite(|b, inst| match inst.op {
            Op::Intrinsic(Intrinsic::LaneId) => Outcome::Replace(b.and(b.thread_number(), lanes.last())),
            _ => Outcome::Keep,
        });
    }
}

/// Leaves shuffles that name the lane to read, and no masks: a vector has the lanes that are active.
fn name_sources(function: &mut Function, lanes: Lanes) {
    function.rewrite(|b, inst| {
        let unmasked =
            |op, args: &[Value]| b.emit(Op::Warp { op, masked: false }, b.type_of(inst.results[0]), args);
        Outcome::Replace(match inst.op {
            Op::Warp { op: WarpOp::Ballot, masked: true } => {
                b.and(unmasked(WarpOp::Ballot, &inst.args[..1]), inst.args[1])
            }
            Op::Warp { op: WarpOp::Shuffle(mode), .. } => {
                let is_whole = mode == Shuffle::Index && inst.args[2] == Value::i32(lanes.0.into());
                let source = if is_whole { inst.args[1] } else { lanes.source(b, mode, &inst.args) };
                unmasked(WarpOp::Shuffle(Shuffle::Index), &[inst.args[0], source, Value::i32(lanes.0.into())])
            }
            _ => return Outcome::Keep,
        })
    });
}

/// Keeps a later wait for the whole warp behind each write for which other lanes of it may be polling.
fn fence_releases(job: &mut Job) {
    let function = job.kernel();
    if !job.target.has_fault(Fault::EarlyRejoin) || !function.has(Op::is_sync_point) {
        return;
    }
    let polls = polls::find(function, &Nest::new(function), job.program.lanes, job.launch.block);
    let releases: BTreeSet<_> =
        polls.into_iter().filter(|poll| poll.splits_warp).flat_map(|poll| poll.further).collect();
    for (id, index) in releases.into_iter().rev() {
        job.kernel_mut().blocks[id].insts.insert(index + 1, Inst::new(Op::Fence(Scope::Block), &[], &[]));
    }
}

/// The earlier passes have brought the whole warp to each operation that names no lanes.
fn name_lanes(function: &mut Function, lanes: Lanes) {
    function.rewrite(|_, inst| {
        if let Op::Warp { op, masked: false } = inst.op {
            inst.args.push(lanes.all());
            inst.op = Op::Warp { op, masked: true };
        }
        Outcome::Keep
    });
}

/// Every thread of the block must reach each sync point together.
fn emulate(function: &mut Function, lanes: Lanes, keeps_warp_operations: bool) {
    if !function.has(|op| op.is_sync_point() && op != Op::Barrier) {
        return;
    }
    let start = function.open_entry();
    let exchanges = function.build(|b| {
        b.jump(start);
        Exchanges { lanes, turn: b.variable(Value::i32(0)) }
    });
    function.rewrite(|b, inst| match inst.op {
        Op::Warp { .. } if keeps_warp_operations => Outcome::Keep,
        Op::BarrierCount => Outcome::Replace(count(b, inst.args[0])),
        Op::Warp { op: WarpOp::Sync, .. } | Op::Yield => {
            b.effect(Op::Barrier, &[]);
            Outcome::Remove
        }
        Op::Warp { op: WarpOp::Ballot, masked } => {
            let ballot = exchanges.ballot(b, inst.args[0]);
            Outcome::Replace(if masked { b.and(ballot, inst.args[1]) } else { ballot })
        }
        Op::Warp { op: WarpOp::Shuffle(mode), .. } => {
            let (warp, count) = exchanges.publish(b, inst.args[0]);
            let source = lanes.source(b, mode, &inst.args);
            Outcome::Replace(b.select(
                b.ult(source, count),
                b.load(Type::I32, b.element(warp, Type::I32, source)),
                0,
            ))
        }
        _ => Outcome::Keep,
    });
}

/// They take turns with two buffers, so that each needs only the barrier between its stores and its loads.
struct Exchanges {
    lanes: Lanes,
    /// The offset of the latest one's buffer.
    turn: Reg,
}

impl Exchanges {
    /// Shows `value` to the others. Returns the array of the warp's values, and how many lanes it has.
    fn publish(&self, b: &Builder, value: Value) -> (Value, Value) {
        let last = self.lanes.last();
        let buffer_size = b.shl(b.and(b.add(b.thread_count(), last), !last), 2);
        b.set(self.turn, b.xor(self.turn, buffer_size));
        let buffer = || b.offset(b.address(Object::Scratch), b.add(self.turn, SCRATCH_HEADER));
        b.store(b.element(buffer(), b.type_of(value), b.thread_number()), value);
        b.effect(Op::Barrier, &[]);
        let first = b.and(b.thread_number(), !last);
        (b.element(buffer(), b.type_of(value), first), self.lanes.count_from(b, first))
    }

    fn ballot(&self, b: &Builder, predicate: Value) -> Value {
        let (ty, lanes) = (self.lanes.mask_type(), i64::from(self.lanes.0));
        let (warp, count) = self.publish(b, b.cast(predicate, Type::I8));
        let ballot = (0..lanes).step_by(8).fold(Value::Const(ty, 0), |ballot, first| {
            let bytes = b.and(b.load(Type::I64, b.offset(warp, first)), 0x0101_0101_0101_0101);
            // The product gathers the low bit of each byte in its top byte.
            let bits = b.lshr(b.mul(bytes, 0x0102_0408_1020_4080), 56);
            b.or(ballot, b.shl(b.cast(bits, ty), first))
        });
        b.and(ballot, b.lshr(self.lanes.all(), b.cast(b.sub(Value::i32(lanes), count), ty)))
    }
}

/// Whether `predicate` holds for any thread. `votes` counts these calls, and marks each one's word of the header.
///
/// What an earlier block left there may pass for a mark, but then all threads get the same wrong "yes".
pub(super) fn any_in_block(b: &Builder, votes: Reg, predicate: Value) -> Value {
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

//! Lowers barriers and warp operations, with CUDA's meaning, to what the target has.
//!
//! An OpenCL barrier must be reached by every thread of the block. Where that provably holds for all of a
//! kernel's sync points, or a [`walk`] can make it hold, each becomes barriers in place ([`together`]). Otherwise a
//! [`scheduler`] runs them.

mod fences;
mod flags;
mod lockstep;
mod native;
mod rejoin;
mod scheduler;
mod together;
mod turns;
mod waits;
mod walk;

use crate::analysis::joins::Joins;
use crate::analysis::uniformity::Divergence;
use crate::ir::{Builder, Function, Object, Op, Shuffle, Value, WarpOp};
use crate::{Result, Target};
use waits::may_hold_locks;

const UNMASKED_SYNC: Op = Op::Warp { op: WarpOp::Sync, masked: false };

/// The scratch memory starts with words for the whole block. Each thread's follow.
const SCRATCH_HEADER: i64 = 16;

/// Returns how many bytes of scratch memory each thread needs.
pub fn lower(function: &mut Function, target: &Target) -> Result<u32> {
    fences::drop_redundant(function);
    if target.ptx().is_some() {
        rejoin::run(function)?;
        // The hardware mostly keeps lockstep by itself, so only a kernel that has nothing else pays for more.
        if !function.insts().any(|inst| inst.op.is_barrier()) {
            lockstep::sync_plain(function)?;
        }
        native::lower(function);
        return Ok(0);
    }
    fences::sync_warps(function)?;
    lockstep::sync_volatile(function);
    lockstep::sync_plain(function)?;
    waits::give_way(function)?;
    flags::mark(function)?;
    if !function.insts().any(|inst| inst.op.is_sync_point()) {
        return Ok(0);
    }
    if may_be_skipped(function, target) {
        let Some(aligned) = walk::align(function, target)? else {
            scheduler::lower(function)?;
            return Ok(scheduler::SCRATCH_PER_THREAD);
        };
        *function = aligned;
    }
    together::lower(function);
    Ok(together::SCRATCH_PER_THREAD)
}

/// Whether some sync point is on too few threads' paths to become a barrier where it is.
fn may_be_skipped(function: &Function, target: &Target) -> bool {
    let (divergent, mut on_every_path) =
        (Divergence::new(function).blocks, vec![false; function.blocks.len()]);
    let joins = Joins::new(function);
    for id in
        std::iter::successors(Some(0), |&id| Some(joins.after[id]).filter(|&next| next < divergent.len()))
    {
        on_every_path[id] = true;
    }
    let mut sync_points = (0..divergent.len()).filter(|&id| function.blocks[id].has(Op::is_sync_point));
    sync_points.any(|id| divergent[id] || !(target.barriers_in_branches || on_every_path[id]))
}

fn uses_shared_memory(function: &Function) -> bool {
    function.insts().any(|inst| matches!(inst.op, Op::Address(Object::Shared(_) | Object::DynamicShared)))
}

/// The lane from which `lane` reads in a shuffle with these arguments.
fn source_lane(b: &Builder, mode: Shuffle, lane: Value, args: &[Value]) -> Value {
    let (operand, last) = (b.and(args[1], 31), b.and(b.sub(args[2], 1), 31));
    let (position, first) = (b.and(lane, last), b.and(lane, b.not(last)));
    match mode {
        Shuffle::Index => b.or(first, b.and(operand, last)),
        Shuffle::Up => b.select(b.ule(operand, position), b.sub(lane, operand), lane),
        Shuffle::Down => b.select(b.ule(b.add(position, operand), last), b.add(lane, operand), lane),
        Shuffle::Xor => b.select(b.ule(b.xor(lane, operand), b.or(first, last)), b.xor(lane, operand), lane),
    }
}

/// How many lanes the warp that starts at thread `first` has.
fn lanes_in_warp(b: &Builder, first: Value) -> Value {
    b.min(crate::ir::Compare::ULt, b.sub(b.thread_count(), first), Value::i32(32))
}

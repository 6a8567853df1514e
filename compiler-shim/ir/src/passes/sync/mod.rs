//! Lowers barriers and warp operations, with CUDA's meaning, to what the target has.
//!
//! An OpenCL barrier must be reached by every thread of the block. Where that provably holds for all of a
//! kernel's sync points, each becomes barriers in place ([`together`]). Otherwise a [`scheduler`] runs them.

mod fences;
mod native;
mod rejoin;
mod scheduler;
mod together;
mod turns;
mod waits;

use crate::analysis::origins::Origins;
use crate::analysis::uniformity::divergent_blocks;
use crate::ir::{AtomicOp, Builder, Function, Inst, Object, Op, Shuffle, Space, Value, WarpOp};
use crate::{Result, Target};

const UNMASKED_SYNC: Op = Op::Warp { op: WarpOp::Sync, masked: false };

/// The scratch memory starts with words for the whole block. Each thread's follow.
const SCRATCH_HEADER: i64 = 16;

/// Returns how many bytes of scratch memory each thread needs.
pub fn lower(function: &mut Function, target: &Target) -> Result<u32> {
    fences::drop_redundant(function);
    if target.ptx().is_none() {
        fences::sync_warps(function);
        sync_volatile_shared(function);
        waits::give_way(function)?;
    } else {
        rejoin::run(function)?;
    }
    if !function.insts().any(|inst| inst.op.is_sync_point()) {
        return Ok(0);
    }
    let divergent = divergent_blocks(function);
    let mut blocks = function.blocks.iter().zip(&divergent);
    if target.ptx().is_some() {
        native::lower(function, &divergent);
        Ok(0)
    } else if blocks
        .any(|(block, &divergent)| divergent && block.insts.iter().any(|inst| inst.op.is_sync_point()))
    {
        scheduler::lower(function)?;
        Ok(scheduler::SCRATCH_PER_THREAD)
    } else {
        together::lower(function);
        Ok(together::SCRATCH_PER_THREAD)
    }
}

fn uses_shared_memory(function: &Function) -> bool {
    function.insts().any(|inst| matches!(inst.op, Op::Address(Object::Shared(_) | Object::DynamicShared)))
}

/// A lane that holds a lock must not wait for the lanes that spin on it.
fn may_hold_locks(function: &Function) -> bool {
    function.insts().any(|inst| {
        matches!(inst.op, Op::Atomic(AtomicOp::CompareExchange | AtomicOp::Exchange | AtomicOp::Load, _))
    })
}

/// Older code counts on a warp's lanes taking each step through `volatile` shared memory together.
fn sync_volatile_shared(function: &mut Function) {
    if !uses_shared_memory(function) {
        return;
    }
    let origins = Origins::new(function);
    for block in &mut function.blocks {
        // What may follow the last sync point without another: anything, only loads, or nothing.
        let (mut may_load, mut may_store) = (false, false);
        for inst in std::mem::take(&mut block.insts) {
            match inst.op {
                Op::Load(access) | Op::Store(access)
                    if access.volatile
                        && matches!(origins.space(inst.args[0]), Space::Shared | Space::Generic) =>
                {
                    let loads = matches!(inst.op, Op::Load(_));
                    if !(if loads { may_load } else { may_store }) {
                        block.insts.push(Inst {
                            op: UNMASKED_SYNC,
                            results: Default::default(),
                            args: Default::default(),
                        });
                    }
                    (may_load, may_store) = (loads, false);
                }
                Op::Store(_) | Op::Atomic(..) => (may_load, may_store) = (false, false),
                Op::Load(_) => may_store = false,
                Op::Barrier | Op::BarrierCount => (may_load, may_store) = (true, true),
                _ => {}
            }
            block.insts.push(inst);
        }
    }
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

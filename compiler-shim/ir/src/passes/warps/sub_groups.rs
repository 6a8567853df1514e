//! Warps as the sub-groups of Intel's GPUs, or the waves of AMD's.
//!
//! The plan is that of emulated warps, except that a whole warp, and not the whole block, passes each warp operation
//! together. No instruction then depends on where the driver lets lanes rejoin. What is left for the writer is a
//! ballot, a sync, and a shuffle from a given lane, none of them masked.

use super::{Lanes, lane_id};
use crate::ir::*;
use crate::passes::Job;

/// Leaves only the warp operations that the hardware has.
pub(super) fn spell(function: &mut Function, lanes: Lanes) {
    function.rewrite(|b, inst| {
        let Op::Warp { op, masked } = inst.op else { return Outcome::Keep };
        let unmasked = |op| Op::Warp { op, masked: false };
        match op {
            WarpOp::Sync => {
                b.effect(unmasked(op), &[]);
                Outcome::Remove
            }
            WarpOp::Ballot => {
                let ballot = b.emit(unmasked(op), lanes.mask_type(), &inst.args[..1]);
                Outcome::Replace(if masked { b.and(ballot, inst.args[1]) } else { ballot })
            }
            WarpOp::Shuffle(mode) => {
                let source = lanes.source(b, mode, &inst.args);
                let args = [inst.args[0], source, Value::i32(lanes.0.into())];
                let value = b.emit(unmasked(WarpOp::Shuffle(Shuffle::Index)), Type::I32, &args);
                // The block's last warp may be short.
                let exists = b.ult(b.add(b.sub(b.thread_number(), lane_id(b)), source), b.thread_count());
                Outcome::Replace(b.select(exists, value, 0))
            }
        }
    });
}

/// Has the driver run the block as one row of threads, since only then are its sub-groups sure to be the warps.
pub fn flatten(job: &mut Job) {
    let needs_lanes = |op| matches!(op, Op::Warp { .. } | Op::Intrinsic(Intrinsic::LaneId));
    if !job.has_sub_groups() || !job.kernel().has(needs_lanes) {
        return;
    }
    job.interface.flat_block = true;
    let (lanes, block) = (Lanes(job.program.lanes), job.launch.block);
    let function = job.kernel_mut();
    let start = function.open_entry();
    let (thread, sizes, indexes) = function.build(|b| {
        let thread = b.geometry(Geometry::ThreadIdx)[0];
        let sizes = block.map_or_else(|| given_sizes(b), |sizes| sizes.map(|size| Value::i32(size.into())));
        let indexes = [thread, Value::i32(0), Value::i32(0)].map(|index| b.variable(index));
        let has_rows = block.map_or_else(
            || b.ne(b.mul(sizes[1], sizes[2]), 1),
            |[_, y, z]| Value::bits(Type::Bool, (y * z != 1).into()),
        );
        b.when(has_rows, || {
            let row = b.binary(Op::Int(IntOp::UDiv), thread, sizes[0]);
            let plane = b.binary(Op::Int(IntOp::UDiv), row, sizes[1]);
            b.set(indexes[0], b.sub(thread, b.mul(row, sizes[0])));
            b.set(indexes[1], b.sub(row, b.mul(plane, sizes[1])));
            b.set(indexes[2], plane);
        });
        b.jump(start);
        (thread, sizes, indexes)
    });
    function.rewrite_blocks(1..=start, |b, inst| match inst.op {
        Op::Geometry(Geometry::ThreadIdx, axis) => Outcome::Replace(indexes[usize::from(axis)].into()),
        Op::Geometry(Geometry::BlockDim, axis) => Outcome::Replace(sizes[usize::from(axis)]),
        Op::Intrinsic(Intrinsic::LaneId) => Outcome::Replace(b.and(thread, lanes.last())),
        _ => Outcome::Keep,
    });
}

/// The block's sizes, from a [`crate::Slot::BlockSize`].
fn given_sizes(b: &Builder) -> [Value; 3] {
    let packed = b.emit(Op::Argument(BLOCK_SIZE_ARGUMENT), Type::I64, &[]);
    [0_i64, 16, 32].map(|shift| b.and(b.cast(b.lshr(packed, shift), Type::I32), 0xffff))
}

//! Finds the active lanes on NVIDIA by voting, where the hardware's own idea of them cannot be trusted.
//!
//! As in the [`super::scheduler`], sync points are ranked in program order, with barriers last. At each, a lane
//! waits for all the living lanes of its warp to be at one, and those of the lowest rank go together.

use super::scheduler::meet_at_loop_ends;
use crate::Result;
use crate::ir::{Builder, Function, Op, Outcome, Type, Value, WarpOp};
use crate::passes::simplify;

/// The kernel must have no masked operations: lanes that wait at one would never vote.
pub fn lower(function: &mut Function) -> Result<()> {
    meet_at_loop_ends(function)?;
    simplify::order_blocks(function)?;
    let last_rank = function.insts().filter(|inst| inst.op.is_sync_point()).count() as u32;
    let mut rank = 0;
    function.rewrite(|b, inst| {
        match &mut inst.op {
            Op::Barrier | Op::BarrierCount => _ = await_turn(b, last_rank, last_rank),
            Op::Warp { masked, .. } => {
                inst.args.push(await_turn(b, rank, last_rank));
                (*masked, rank) = (true, rank + 1);
            }
            _ => {}
        }
        Outcome::Keep
    });
    Ok(())
}

/// Waits until no lane has a lower rank, and returns the lanes that have this one.
fn await_turn(b: &Builder, rank: u32, last_rank: u32) -> Value {
    let ballot = |vote: Value| {
        b.emit(Op::Warp { op: WarpOp::Ballot, masked: true }, Type::I32, &[vote, Value::i32(-1)])
    };
    let group = b.new_reg(Type::I32);
    b.do_while(|| {
        // From the highest bit down, a lane with a 1 drops out if one that is still in has a 0.
        let lowest = (0..=last_rank.ilog2()).rev().fold(Value::TRUE, |lowest, bit| {
            if rank >> bit & 1 == 0 {
                ballot(lowest);
                lowest
            } else {
                b.and(lowest, b.eq(ballot(Value::FALSE), 0))
            }
        });
        b.set(group, ballot(lowest));
        b.not(lowest)
    });
    group.into()
}

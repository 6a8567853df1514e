//! Fences of block scope, which code written for AMD's lockstep waves uses in place of `__syncwarp`.

use super::{UNMASKED_SYNC, may_hold_locks, uses_shared_memory};
use crate::Result;
use crate::ir::{Function, Inst, Op, Outcome, Scope};

const BLOCK_FENCE: Op = Op::Fence(Scope::Block);

/// Drops the fences that stand next to a barrier, which orders memory itself.
pub fn drop_redundant(function: &mut Function) {
    for block in &mut function.blocks {
        // Once for the fences after a barrier, and once backwards.
        for _ in 0..2 {
            let mut beside_barrier = false;
            block.insts.retain(|&Inst { op, .. }| {
                if op == BLOCK_FENCE {
                    return !beside_barrier;
                }
                if op.has_effects() || matches!(op, Op::Load(_)) {
                    beside_barrier = op.is_barrier();
                }
                true
            });
            block.insts.reverse();
        }
    }
}

/// Makes each fence a sync point of the warp too, in a kernel that has shared memory.
///
/// A kernel that may take locks is left alone: a thread that waited here with one would never get to release it.
pub fn sync_warps(function: &mut Function) -> Result<()> {
    if !uses_shared_memory(function) || may_hold_locks(function)? {
        return Ok(());
    }
    function.rewrite(|b, inst| {
        if inst.op == BLOCK_FENCE {
            b.effect(UNMASKED_SYNC, &[]);
        }
        Outcome::Keep
    });
    Ok(())
}

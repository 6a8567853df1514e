//! Decides whether a walk in program order lets threads meet as they would on a GPU.

use crate::analysis::loops::Loop;
use crate::analysis::reach::{reaching, reaching_before};
use crate::analysis::uniformity::Divergence;
use crate::ir::{BlockId, Function, Op};

fn is_masked(op: Op) -> bool {
    matches!(op, Op::Warp { masked: true, .. })
}

/// If it does, the edges by which a thread sets out to return while others will wait for that.
///
/// Each sync point must be a block of its own.
pub fn early_exits(function: &Function, loops: &[Loop]) -> Option<Vec<(BlockId, BlockId)>> {
    let to_barrier = reaching(function, Op::is_barrier);
    let to_wait = reaching(function, |op| op.is_barrier() || is_masked(op));
    let to_masked = reaching_before(function, is_masked, Op::is_barrier);
    let before_barriers = Divergence::among(function, loops, &to_barrier, None);
    let before_waits = Divergence::among(function, loops, &to_wait, None);
    let before_masked = Divergence::among(function, loops, &to_masked, Some(&before_waits));
    if may_wait_apart(function, loops, &before_barriers, Op::is_barrier)
        || may_wait_apart(function, loops, &before_masked, is_masked)
    {
        return None;
    }

    let to_sync_point = reaching(function, Op::is_sync_point);
    let mut exits = Vec::new();
    for (from, block) in function.blocks.iter().enumerate().filter(|&(from, _)| to_wait[from]) {
        let parts = |divergence: &Divergence| divergence.blocks[from] || divergence.parts_at(block);
        let targets = block.terminator.targets();
        let leaves = |to: BlockId, goal: &[bool]| !goal[to] && targets.iter().any(|&other| goal[other]);
        for &to in &targets {
            if !to_sync_point[to] {
                exits.extend((leaves(to, &to_wait) && parts(&before_waits)).then_some((from, to)));
            } else if leaves(to, &to_barrier) && parts(&before_barriers) {
                return None;
            }
        }
    }
    Some(exits)
}

/// Whether threads may wait for one another at two such operations, or in two rounds of a loop.
fn may_wait_apart(function: &Function, loops: &[Loop], apart: &Divergence, waits: fn(Op) -> bool) -> bool {
    function.blocks.iter().zip(&apart.blocks).any(|(block, &apart)| apart && block.has(waits))
        || loops.iter().any(|each| apart.blocks[each.entries[0]] && each.has(function, waits))
}

//! Lets a thread that sets out to return finish at once, so that what it stores is there when a barrier opens.
//!
//! In program order its last blocks could come after the barrier. So they are copied to where it leaves.

use rustc_hash::FxHashMap;

use super::{is_masked, plan};
use crate::Warps;
use crate::analysis::divergence::{Divergence, Group};
use crate::analysis::nest::Nest;
use crate::analysis::polls::writes;
use crate::analysis::reach::{Flow, reaching};
use crate::canonical::leave_ssa;
use crate::ir::{Block, BlockId, Function, Op, Terminator};
use crate::passes::Job;

/// How many times its own size a kernel may grow by these copies.
const MOST_GROWTH: u64 = 4;

/// A block from which threads set out to return, and the blocks that they can then run, from the first.
type Tail = (BlockId, Vec<BlockId>);

pub fn run(job: &mut Job) {
    if job.warps() == Warps::Hardware && !plan::needs_explicit_masks(job, &Nest::new(job.kernel())) {
        return;
    }
    let Some(tails) = find(job, &Nest::new(job.kernel())).filter(|tails| !tails.is_empty()) else { return };
    let function = job.kernel_mut();
    leave_ssa(function);
    for (from, blocks) in tails {
        let first = function.blocks.len();
        let (rejoin, gone) = (first + blocks.len(), first + blocks.len() + 1);
        let copies: FxHashMap<_, _> = blocks.iter().copied().zip(first..).collect();
        for &id in &blocks {
            let mut copy = function.blocks[id].clone();
            copy.terminator.retarget(|to| copies[&to]);
            if copy.terminator.targets().is_empty() {
                copy.terminator = Terminator::jump(rejoin);
            }
            function.blocks.push(copy);
        }
        // The same choice is made twice: whether to run the copy, and then whether to go on.
        let mut again = function.blocks[from].terminator.clone();
        function.blocks[from].terminator.retarget(|to| if to == blocks[0] { first } else { rejoin });
        again.retarget(|to| if to == blocks[0] { gone } else { to });
        function.blocks.extend([Block { terminator: again, ..Block::default() }, Block::default()]);
    }
}

pub(super) fn are_too_large(job: &Job, nest: &Nest) -> bool {
    find(job, nest).is_none()
}

fn find(job: &Job, nest: &Nest) -> Option<Vec<Tail>> {
    let function = job.kernel();
    let waits = |op: Op| op.is_barrier() || is_masked(op);
    if !function.has(waits) {
        return Some(Vec::new());
    }
    let (to_wait, to_sync_point) =
        (reaching(function, nest, waits), reaching(function, nest, Op::is_sync_point));
    let to_write = Flow::backward(function, nest, |_, inst, later| later || writes(inst)).at_starts();
    let group = if job.warps() == Warps::Emulated { Group::Block } else { job.warp_group() };
    let divergence = Divergence::assuming(function, nest, group, []).among(&to_wait);

    let (mut tails, mut room) = (Vec::new(), MOST_GROWTH * function.size());
    for (from, block) in function.blocks.iter().enumerate() {
        let targets = block.terminator.targets();
        if targets.iter().any(|&to| to_wait[to])
            && (divergence.is_divergent(from) || divergence.branches_apart(from))
        {
            let mut starts: Vec<_> =
                targets.into_iter().filter(|&to| !to_sync_point[to] && to_write[to]).collect();
            starts.sort_unstable();
            starts.dedup();
            // A switch with several ways out is left to the scheduler.
            if let Some(start) = starts.pop() {
                let blocks = Some(reachable_from(function, start)).filter(|_| starts.is_empty())?;
                room = room
                    .checked_sub(blocks.iter().map(|&id| function.blocks[id].insts.len() as u64 + 1).sum())?;
                tails.push((from, blocks));
            }
        }
    }
    Some(tails)
}

fn reachable_from(function: &Function, start: BlockId) -> Vec<BlockId> {
    let (mut seen, mut blocks, mut next) = (rustc_hash::FxHashSet::from_iter([start]), vec![start], 0);
    while let Some(&id) = blocks.get(next) {
        blocks.extend(function.blocks[id].terminator.targets().into_iter().filter(|&to| seen.insert(to)));
        next += 1;
    }
    blocks
}

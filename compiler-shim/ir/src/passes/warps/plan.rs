//! Whether program order is a right order to run a kernel's threads in, or it needs the scheduler.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::{LOCKSTEP_POINT, early_exits, is_masked, is_unmasked};
use crate::Warps;
use crate::analysis::divergence::{Divergence, Group};
use crate::analysis::nest::Nest;
use crate::analysis::origins::Origins;
use crate::analysis::polls::{self, writes};
use crate::analysis::reach::{Flow, Intervals, positions, reaching};
use crate::ir::{Function, Op, Reg, Space, WarpOp};
use crate::passes::Job;

/// The driver takes a minute to build a scheduled kernel with a few times as many masked operations.
const MOST_MASKED_TO_SCHEDULE: usize = 64;

pub fn needs_scheduler(job: &Job) -> bool {
    let function = job.kernel();
    let nest = &Nest::new(function);
    match job.warps() {
        Warps::Vector => lanes_overtake(job, nest) || early_exits::are_too_large(job, nest),
        Warps::Hardware if is_left_to_hardware(function) => false,
        // Waiting for the whole warp could hang where a lane waits at a masked operation for one that is further on.
        Warps::Hardware if function.has(|op| op == LOCKSTEP_POINT) && masks_meet_apart(job, nest) => true,
        Warps::Hardware => {
            function.has(is_unmasked) && lanes_overtake(job, nest) && {
                let divergence = among_waiting(function, nest, job.warp_group());
                positions(function).any(|(at, inst)| is_unmasked(inst.op) && divergence.is_divergent(at.0))
            }
        }
        Warps::Emulated | Warps::SubGroups { .. } => {
            polls::find(function, nest, job.program.lanes, job.launch.block)
                .iter()
                .any(|poll| poll.is_overtaken)
                || masks_meet_apart(job, nest)
                || barriers_meet_apart(function, nest)
                || early_exits::are_too_large(job, nest)
        }
    }
}

/// A kernel that calls `__syncwarp` says itself where its lanes meet. If it is also too large to schedule, as CUB's radix
/// sort is, it gets the hardware's guarantees and no more.
fn is_left_to_hardware(function: &Function) -> bool {
    function.has(|op| op == Op::Warp { op: WarpOp::Sync, masked: true })
        && function.insts().filter(|inst| is_masked(inst.op)).count() > MOST_MASKED_TO_SCHEDULE
}

/// Whether a lane may wait for one that is further on in program order.
pub fn lanes_overtake(job: &Job, nest: &Nest) -> bool {
    polls::find(job.kernel(), nest, job.program.lanes, job.launch.block).iter().any(|poll| poll.splits_warp)
        || masks_meet_apart(job, nest)
}

/// Divergence among the threads that still have a sync point ahead. The others are on their way out.
pub fn among_waiting<'a>(function: &'a Function, nest: &'a Nest, group: Group) -> Divergence<'a> {
    Divergence::assuming(function, nest, group, []).among(&reaching(function, nest, Op::is_sync_point))
}

/// Whether the hardware's lanes may be apart where an operation needs all that are active.
pub fn needs_explicit_masks(job: &Job, nest: &Nest) -> bool {
    let function = job.kernel();
    function.has(is_unmasked) && {
        let divergence = among_waiting(function, nest, job.warp_group());
        let waits = |op: Op| is_unmasked(op) || op.is_barrier();
        function.blocks.iter().enumerate().any(|(id, block)| block.has(waits) && divergence.is_divergent(id))
    }
}

/// Whether lanes may meet from two masked operations of one kind, or from two rounds of a loop.
pub fn masks_meet_apart(job: &Job, nest: &Nest) -> bool {
    let function = job.kernel();
    let kinds: FxHashSet<_> = function.insts().map(|inst| inst.op).filter(|&op| is_masked(op)).collect();
    let waiting = std::cell::LazyCell::new(|| among_waiting(function, nest, job.warp_group()));
    kinds.into_iter().any(|kind| {
        let next = Flow::backward(function, nest, |_, inst, later| {
            inst.op == kind || later && !inst.op.is_barrier()
        });
        let divergence = waiting.clone().among(&next.at_starts());
        function
            .blocks
            .iter()
            .enumerate()
            .any(|(id, block)| divergence.is_divergent(id) && block.has(|op| op == kind))
    })
}

/// Whether threads may wait at two barriers, or at one while others have sync points to pass on their way out.
fn barriers_meet_apart(function: &Function, nest: &Nest) -> bool {
    if !function.has(Op::is_barrier) {
        return false;
    }
    let (to_barrier, to_sync_point) =
        (reaching(function, nest, Op::is_barrier), reaching(function, nest, Op::is_sync_point));
    let divergence = Divergence::assuming(function, nest, Group::Block, []).among(&to_barrier);
    function.blocks.iter().enumerate().any(|(id, block)| {
        let targets = block.terminator.targets();
        let leaves = targets.iter().any(|&to| to_barrier[to])
            && targets.iter().any(|&to| to_sync_point[to] && !to_barrier[to]);
        divergence.is_divergent(id) && (leaves || block.has(Op::is_barrier))
            || leaves && divergence.branches_apart(id)
    })
}

/// Plain loads of what another thread may set at any moment, such as a flag that says "found it, stop".
///
/// All threads load the same address, but not the same value, so a barrier of ours must not depend on one.
pub fn racing_loads(function: &Function) -> Vec<Reg> {
    let (origins, intervals) = (Origins::new(function), Intervals::new(function));
    // Barriers keep a block's own loads and stores apart. Other blocks store at any time.
    let place = |at, address| {
        let object = origins.of(address).object();
        (object, (origins.space(address) == Space::Shared).then(|| intervals.of(at)))
    };
    let changed: BTreeSet<_> = positions(function)
        .filter(|(_, inst)| writes(inst))
        .map(|(at, inst)| place(at, inst.args[0]))
        .collect();
    let loads = positions(function)
        .filter(|(at, inst)| matches!(inst.op, Op::Load(_)) && changed.contains(&place(*at, inst.args[0])));
    loads.map(|(_, inst)| inst.results[0]).collect()
}

//! Where program order is a right order to run a kernel's threads in, and where they need the scheduler.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::regions::{self, Region};
use super::{LOCKSTEP_POINT, early_exits, is_masked, is_unmasked};
use crate::Warps;
use crate::analysis::divergence::{Divergence, Group};
use crate::analysis::nest::Nest;
use crate::analysis::origins::Origins;
use crate::analysis::polls::{self, Poll, writes};
use crate::analysis::reach::{Flow, Intervals, positions, reaching};
use crate::ir::{Function, Inst, Op, Reg, Space};
use crate::passes::Job;

/// Where the kernel needs the scheduler.
pub fn to_schedule(job: &Job, nest: &Nest) -> Vec<Region> {
    let function = job.kernel();
    match job.warps() {
        Warps::Hardware | Warps::Vector if has_barriers_on_both_sides(job, nest) => {
            vec![Region::whole(function)]
        }
        Warps::Hardware if !function.has(is_unmasked) => Vec::new(),
        Warps::Hardware => {
            let (regions, apart) = (overtaking(job, nest), meeting_apart(job, nest));
            let divergence = std::cell::LazyCell::new(|| among_waiting(function, nest, job.warp_group()));
            let mut inside = regions.iter().flat_map(|region| region.insts(function));
            // Waiting for the whole warp could hang where a lane waits at a masked operation for one that is further on.
            let may_hang =
                apart.iter().flat_map(|span| span.insts(function)).any(|(_, inst)| inst.op == LOCKSTEP_POINT);
            let is_needed =
                may_hang || inside.any(|(id, inst)| is_unmasked(inst.op) && divergence.is_divergent(id));
            if is_needed { regions } else { Vec::new() }
        }
        Warps::Emulated if barriers_meet_apart(function, nest) => vec![Region::whole(function)],
        _ if early_exits::are_too_large(job, nest) => vec![Region::whole(function)],
        _ => overtaking(job, nest),
    }
}

/// Where a thread may wait for one that is further on in program order. With real warps, only its own lanes count.
pub fn overtaking(job: &Job, nest: &Nest) -> Vec<Region> {
    let (function, is_emulated) = (job.kernel(), job.warps() == Warps::Emulated);
    let polls = polls::find(function, nest, job.program.lanes, job.launch.block);
    let overtaken =
        polls.iter().filter(|poll| if is_emulated { !poll.further.is_empty() } else { poll.splits_warp });
    let mut spans = meeting_apart(job, nest);
    spans.extend(overtaken.map(|poll| up_to_releases(function, nest, poll)));
    if spans.is_empty() {
        return spans;
    }
    let divergence = match is_emulated {
        true => Divergence::assuming(function, nest, Group::Block, racing_loads(function))
            .among(&vec![true; function.blocks.len()]),
        false => Divergence::new(function, nest, job.warp_group()),
    };
    regions::cover(function, nest, &divergence, spans)
}

/// A loop that polls, with the way from it to each write that could end it.
fn up_to_releases(function: &Function, nest: &Nest, poll: &Poll) -> Region {
    let (after, ahead) = (poll.onward(function, nest), poll.ahead_of(function, nest, &poll.further));
    let spin = Region { after: poll.spin.preheader, end: (poll.spin.latch + 1, 0) };
    let releases = poll.further.iter().map(|&at| Region::up_to(at));
    between(function, &after, &ahead).chain(releases).fold(spin, Region::union)
}

/// The edges that lie on the way from one set of places to another.
fn between(function: &Function, after: &Flow, ahead: &Flow) -> impl Iterator<Item = Region> {
    let ends = after.positions().filter(|&(id, index)| index == function.blocks[id].insts.len());
    ends.filter(|&end| ahead.before(end)).map(|(id, _)| Region { after: id, end: (id + 1, 0) })
}

/// Divergence among the threads that still have a sync point ahead. The others are on their way out.
fn among_waiting<'a>(function: &'a Function, nest: &'a Nest, group: Group) -> Divergence<'a> {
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

/// Where lanes may meet from two masked operations of one kind, or from two rounds of a loop, and the way between.
fn meeting_apart(job: &Job, nest: &Nest) -> Vec<Region> {
    let function = job.kernel();
    // A mask that is not constant may equal any other.
    let kind = |inst: &Inst| (inst.op, inst.args.last().and_then(|mask| mask.constant()));
    let kinds: FxHashSet<_> = function.insts().filter(|inst| is_masked(inst.op)).map(kind).collect();
    let waiting = std::cell::LazyCell::new(|| among_waiting(function, nest, job.warp_group()));
    let mut spans = Vec::new();
    for (op, mask) in kinds {
        let may_meet = |inst: &Inst| inst.op == op && mask.zip(kind(inst).1).is_none_or(|(x, y)| x == y);
        let ahead =
            Flow::backward(function, nest, |_, inst, later| may_meet(inst) || later && !inst.op.is_barrier());
        let divergence = waiting.clone().among(&ahead.at_starts());
        let waits = |(id, _), inst: &Inst| kind(inst) == (op, mask) && divergence.is_divergent(id);
        let after =
            Flow::forward(function, |at, inst, before| waits(at, inst) || before && !inst.op.is_barrier());
        let meetings =
            positions(function).filter(|&(at, inst)| waits(at, inst) || may_meet(inst) && after.before(at));
        spans.extend(meetings.map(|(at, _)| Region::up_to(at)).chain(between(function, &after, &ahead)));
    }
    spans
}

/// Whether threads may wait at two barriers, or at one while others have sync points to pass on their way out.
pub fn barriers_meet_apart(function: &Function, nest: &Nest) -> bool {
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

/// Whether lanes of one warp may wait at a barrier on each side of a branch.
fn has_barriers_on_both_sides(job: &Job, nest: &Nest) -> bool {
    let function = job.kernel();
    let mut leads_to_barrier = Vec::from_iter(function.blocks.iter().map(|block| block.has(Op::is_barrier)));
    for id in (1..function.blocks.len()).rev() {
        leads_to_barrier[nest.dominators.immediate[id]] |= leads_to_barrier[id];
    }
    let divergence = std::cell::LazyCell::new(|| among_waiting(function, nest, job.warp_group()));
    function.blocks.iter().enumerate().any(|(id, block)| {
        let mut sides = block.terminator.targets();
        sides.retain(|&mut to| to > id && nest.loop_of[to] == nest.loop_of[id] && leads_to_barrier[to]);
        sides.iter().any(|&side| side != sides[0]) && divergence.branches_apart(id)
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

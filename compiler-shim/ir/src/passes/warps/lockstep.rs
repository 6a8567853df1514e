//! Makes a warp's lanes wait for one another wherever running ahead could change what they load or store.
//!
//! That is between two accesses to shared or `volatile` memory, unless they provably never pass data between lanes.
//! It is also after some lanes have waited for a flag or a lock, and before they set or release one.

use std::collections::{BTreeMap, BTreeSet};

use super::conflicts::{Conflicts, Role, Touch};
use super::{LOCKSTEP_POINT, plan};
use crate::Warps;
use crate::analysis::definitions::Definitions;
use crate::analysis::divergence::Divergence;
use crate::analysis::nest::{Nest, Part};
use crate::analysis::origins::Origins;
use crate::analysis::polls::{self, Poll, writes};
use crate::analysis::reach::{Flow, Intervals, Position, positions};
use crate::ir::*;
use crate::passes::Job;

/// The lanes meet after this many accesses in any case, which bounds the pairs to compare.
const MOST_PENDING: usize = 512;

const BLOCK_FENCE: Op = Op::Fence(Scope::Block);

pub fn run(job: &mut Job) {
    drop_fences_at_barriers(job.kernel_mut());
    // A vector's lanes are in step anyway, unless the scheduler takes them apart.
    if job.warps() == Warps::Vector && plan::to_schedule(job, &Nest::new(job.kernel())).is_empty() {
        return;
    }
    let points = find_points(job);
    job.interface.gains_from_block_size |=
        !points.is_empty() && job.warps() == Warps::Emulated && !job.has_sub_groups();
    for &(id, index) in points.iter().rev() {
        job.kernel_mut().blocks[id].insts.insert(index, Inst::new(LOCKSTEP_POINT, &[], &[]));
    }
}

/// A barrier orders memory itself.
fn drop_fences_at_barriers(function: &mut Function) {
    for block in &mut function.blocks {
        // Once for the fences after a barrier, and once backwards.
        for _ in 0..2 {
            let mut beside_barrier = false;
            block.insts.retain(|&Inst { op, .. }| {
                if op != BLOCK_FENCE && !op.is_pure() {
                    beside_barrier = op.is_barrier();
                }
                op != BLOCK_FENCE || !beside_barrier
            });
            block.insts.reverse();
        }
    }
}

/// The accesses whose order among the lanes may matter.
fn roles<'a>(function: &'a Function, origins: &Origins, polls: &[Poll]) -> Vec<(Position, &'a Inst, Role)> {
    let has_shared = function.has(|op| matches!(op, Op::Address(object) if object.space() == Space::Shared));
    // Code for AMD's waves has a fence where CUDA's has `__syncwarp`, which covers plain global memory too.
    let intervals = Intervals::new(function);
    let fences = positions(function).filter(|(_, inst)| inst.op == BLOCK_FENCE);
    let fenced: BTreeSet<_> = fences.map(|(at, _)| intervals.of(at)).collect();
    let after_fence = Flow::forward(function, |_, inst, before| {
        matches!(inst.op, Op::Fence(_)) || before && !inst.op.is_barrier()
    });
    let watchers = polls.iter().flat_map(|poll| poll.watchers.iter().map(|&at| (at, poll.spin.preheader)));
    let (watchers, signals): (BTreeMap<_, _>, BTreeSet<_>) =
        (watchers.collect(), polls.iter().flat_map(|poll| &poll.releases).collect());
    let with_role = |(at, inst): (Position, &'a Inst)| {
        let is_visible = match inst.op {
            Op::Load(access) | Op::Store(access) => access.volatile,
            Op::Atomic(..) => true,
            _ => return None,
        };
        let carries_data = match origins.space(inst.args[0]) {
            Space::Private => return None,
            space => is_visible || fenced.contains(&intervals.of(at)) || has_shared && space != Space::Global,
        };
        let acquires_after = watchers.get(&at).copied();
        let releases = is_visible && writes(inst) && after_fence.before(at) || signals.contains(&at);
        Some((at, inst, Role { carries_data, acquires_after, releases }))
    };
    let mut roles: Vec<_> = positions(function).filter_map(with_role).collect();
    if !roles.iter().any(|(_, _, role)| role.releases || role.acquires_after.is_some()) {
        roles.retain(|(_, _, role)| role.carries_data);
        let is_atomic = |inst: &Inst| matches!(inst.op, Op::Atomic(..)) && !has_shared;
        if !roles.iter().any(|each| writes(each.1)) || roles.iter().all(|each| is_atomic(each.1)) {
            roles.clear();
        }
    }
    roles
}

fn find_points(job: &Job) -> BTreeSet<Position> {
    let (function, lanes, block) = (job.kernel(), job.program.lanes, job.launch.block);
    let (nest, origins) = (&Nest::new(function), Origins::new(function));
    let polls = polls::find(function, nest, lanes, block);
    let accesses = roles(function, &origins, &polls);
    if accesses.is_empty() {
        return BTreeSet::new();
    }

    let (definitions, divergence) =
        (&Definitions::new(function), &Divergence::new(function, nest, job.warp_group()));
    let critical = polls
        .iter()
        .filter(|poll| poll.lets_lanes_ahead)
        .flat_map(|poll| poll.critical_section(function, nest))
        .collect();
    let conflicts = Conflicts::new(function, nest, definitions, divergence, &origins, lanes, block);
    let mut placer = Placer {
        function,
        nest,
        divergence,
        unconditional: nest.post_dominates_anchor(function, |_| true),
        critical,
        any_operation_orders: job.warps() != Warps::Hardware && !job.has_sub_groups(),
        touches: accesses
            .iter()
            .map(|&(position, inst, role)| (position, conflicts.touch(position, inst, role)))
            .collect(),
        conflicts,
        points: BTreeSet::new(),
        at_latches: BTreeMap::new(),
    };
    while placer.sweep() {}
    placer.points
}

/// An access, and the header of a loop that has gone round since, if any has.
type Past = (Position, Option<BlockId>);

/// The accesses that some lanes may not have made yet. A block with one says that the lanes there have met since.
type Pending = BTreeMap<Past, Option<BlockId>>;

struct Placer<'a> {
    function: &'a Function,
    nest: &'a Nest,
    divergence: &'a Divergence<'a>,
    unconditional: Vec<bool>,
    /// Where a lane may hold a lock for which others of its warp wait. The lock keeps them apart.
    critical: BTreeSet<Position>,
    /// Shuffles and votes order memory too.
    any_operation_orders: bool,
    touches: BTreeMap<Position, Touch>,
    conflicts: Conflicts<'a>,
    points: BTreeSet<Position>,
    /// By each loop's header, what has been pending at its latch.
    at_latches: BTreeMap<BlockId, BTreeSet<Past>>,
}

impl Placer<'_> {
    /// Goes through the function once, and returns whether more came round a loop than before.
    fn sweep(&mut self) -> bool {
        let (mut entries, mut grew) = (vec![Pending::new(); self.function.blocks.len()], false);
        for (id, block) in self.function.blocks.iter().enumerate() {
            let mut pending = std::mem::take(&mut entries[id]);
            pending.extend(self.at_latches.get(&id).into_iter().flatten().map(|&past| (past, None)));
            if self.divergence.is_divergent_join(id) {
                let anchor = self.nest.anchors[id].block;
                pending.values_mut().for_each(|met_in| *met_in = met_in.filter(|&met_in| met_in < anchor));
            }
            for index in 0..=block.insts.len() {
                self.step((id, index), &mut pending);
            }
            for to in block.terminator.targets() {
                if to > id {
                    for (&past, &met_in) in &pending {
                        entries[to]
                            .entry(past)
                            .and_modify(|known| *known = known.zip(met_in).map(|(x, y)| x.max(y)))
                            .or_insert(met_in);
                    }
                    continue;
                }
                let inside =
                    pending.iter().filter(|((at, _), met_in)| (to..=id).contains(&at.0) && met_in.is_none());
                let known = self.at_latches.entry(to).or_default();
                inside.for_each(|(&(at, round_of), _)| {
                    grew |= known.insert((at, Some(round_of.map_or(to, |other| other.min(to)))))
                });
            }
        }
        grew
    }

    fn step(&mut self, at: Position, pending: &mut Pending) {
        let op = self.function.blocks[at.0].insts.get(at.1).map(|inst| inst.op);
        match op {
            Some(Op::Barrier | Op::BarrierCount) => pending.clear(),
            Some(Op::Warp { op, .. }) if op == WarpOp::Sync || self.any_operation_orders => {
                self.meet(at.0, pending, |_| true)
            }
            _ if self.points.contains(&at) => self.meet(at.0, pending, |_| true),
            _ => {}
        }
        let Some(touch) = self.touches.get(&at).filter(|_| !self.critical.contains(&at)) else { return };
        let is_full = pending.len() >= MOST_PENDING;
        // For an access in an earlier round, the start of the loop is as far as a point can move up.
        let since = |&(at, round_of): &Past| {
            round_of.filter(|&header| header <= touch.position.0).map_or(at, |header| (header, 0))
        };
        let unmet = pending.iter().filter(|(_, met_in)| met_in.is_none()).map(|(past, _)| past);
        let conflicting =
            unmet.filter(|past| is_full || self.conflicts.between(&self.touches[&past.0], past.1, touch));
        if let Some(latest) =
            conflicting.map(|past| since(past).max(if past.0 < at { past.0 } else { (0, 0) })).max()
        {
            let point = if is_full { at } else { self.hoisted(at, latest.0) };
            self.points.insert(point);
            self.meet(point.0, pending, |&(earlier, round_of)| {
                point == at || earlier < point && round_of.is_none_or(|header| header <= point.0)
            });
            if is_full {
                pending.clear();
            }
        }
        pending.insert((at, None), None);
    }

    /// Notes that the lanes which run `block` have met there, after the accesses that are `covered`.
    fn meet(&self, block: BlockId, pending: &mut Pending, covered: impl Fn(&Past) -> bool) {
        let is_everyone = !self.divergence.is_divergent(block);
        pending.retain(|past, met_in| {
            *met_in = met_in.or(covered(past).then_some(block));
            !(is_everyone && covered(past))
        });
    }

    /// A point costs least outside loops and branches. It stays after the end of block `earliest`.
    fn hoisted(&self, mut point: Position, earliest: BlockId) -> Position {
        let mut id = point.0;
        while id != 0 {
            let anchor = self.nest.anchors[id];
            let after_loop = self.nest.headed_by(anchor.block).filter(|_| anchor.part == Part::Loop);
            let before = after_loop.map_or(anchor.block, |each| each.preheader);
            let end = (before, self.function.blocks[before].insts.len());
            let escapes = self.nest.headed_by(id).is_some()
                || !self.unconditional[id] && self.divergence.is_divergent(id);
            if before < earliest || self.critical.contains(&end) {
                break;
            }
            (point, id) = (if escapes { end } else { point }, before);
        }
        point
    }
}

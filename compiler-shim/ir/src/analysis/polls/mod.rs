//! Loops that may go round until another thread writes to memory, and the writes that could end them.

mod releases;
mod watchers;

use std::cell::LazyCell;

use rustc_hash::FxHashSet;

use crate::analysis::addresses::{Addresses, Sum};
use crate::analysis::definitions::Definitions;
use crate::analysis::divergence::{Divergence, Group};
use crate::analysis::nest::{Loop, Nest};
use crate::analysis::origins::Origins;
use crate::analysis::reach::{Flow, Intervals, Position, positions};
use crate::analysis::threads::{ThreadSet, Threads};
use crate::ir::*;

pub struct Poll {
    pub spin: Loop,
    /// It tries to take something, and does not just read.
    pub is_lock: bool,
    /// Several lanes of a warp may wait in it, each for itself.
    pub is_per_lane: bool,
    /// The overtaking writer may be a lane of the same warp.
    pub splits_warp: bool,
    /// Lanes that have left it, or got through within it, must not wait for those that still poll.
    pub lets_lanes_ahead: bool,
    /// The reads on which it waits.
    pub watchers: Vec<Position>,
    /// The writes by which a thread of the block may end it. Without any, it waits for another block or the host.
    pub releases: FxHashSet<Position>,
    /// Those that lie further on than the loop, so that the writer must be able to overtake.
    pub further: FxHashSet<Position>,
}

impl Poll {
    fn is_watched(&self, function: &Function, position: Position) -> bool {
        let address = |(id, index): Position| function.blocks[id].insts[index].args[0];
        self.watchers.iter().any(|&watcher| address(watcher) == address(position))
    }

    /// Whether it takes something that another write gives back.
    pub fn has_unlock(&self, function: &Function) -> bool {
        self.is_lock
            && self.releases.iter().any(|at| !self.watchers.contains(at) && self.is_watched(function, *at))
    }

    /// A start for a flow over the loop, its releases and the ways between them.
    fn flow(&self, function: &Function, nest: &Nest) -> Flow {
        Flow::within(function, nest.hull(self.releases.iter().map(|at| at.0).chain([self.spin.header])))
    }

    /// Where a thread may still come to one of these releases before it passes a barrier.
    pub fn ahead_of(&self, function: &Function, nest: &Nest, releases: &FxHashSet<Position>) -> Flow {
        self.flow(function, nest).run_backward(function, nest, |at, inst, later| {
            releases.contains(&at) || later && !inst.op.is_barrier()
        })
    }

    /// Where a thread may be in the loop or have come from it, as far as its last release and with no barrier since.
    pub fn onward(&self, function: &Function, nest: &Nest) -> Flow {
        after_loop(function, self.flow(function, nest), self.spin)
    }

    /// Where a lane may be on its way from the loop to a write that others of its warp are waiting for. It must not
    /// wait for them there.
    pub fn critical_section(&self, function: &Function, nest: &Nest) -> Vec<Position> {
        let gives_back =
            |position: &Position| self.releases.contains(position) && self.is_watched(function, *position);
        // Whether a lane in the loop may have given back what it took there, since it last looked.
        let released = Flow::within(function, self.spin.header..self.spin.latch + 1).run_forward(
            function,
            [],
            |at, _, before| !self.watchers.contains(&at) && (before || gives_back(&at)),
        );
        let exits = self
            .spin
            .exits(function)
            .filter(|&(from, _)| !released.before((from, function.blocks[from].insts.len())));
        let entered =
            self.flow(function, nest).run_forward(function, exits.map(|(_, to)| to), |at, inst, before| {
                before && !inst.op.is_barrier() && !gives_back(&at)
            });
        let ahead = self.ahead_of(function, nest, &self.releases);
        ahead.positions().filter(|&at| self.spin.contains(at.0) || entered.before(at)).collect()
    }
}

fn after_loop(function: &Function, start: Flow, spin: Loop) -> Flow {
    start.run_forward(function, [], |at, inst, before| spin.contains(at.0) || before && !inst.op.is_barrier())
}

pub fn find(function: &Function, nest: &Nest, lanes: u32, block: Option<[u32; 3]>) -> Vec<Poll> {
    let may_poll = |inst: &Inst| watches(inst.op) || orders_loads(inst.op);
    if !nest.loops.iter().any(|&each| each.insts(function).any(may_poll) || only_looks(function, each)) {
        return Vec::new();
    }
    let definitions = &Definitions::new(function);
    let (threads, origins) = (Threads::new(function, definitions, lanes, block), Origins::new(function));
    let divergence = Divergence::new(function, nest, Group::Warp { lanes, block });
    let addresses = Addresses::new(function, nest, definitions, &divergence, &threads);
    let all_writes = positions(function)
        .filter(|(_, inst)| writes(inst))
        .map(|(at, inst)| (at, inst, addresses.of(inst.args[0])))
        .collect();
    let finder = Finder {
        function,
        nest,
        definitions,
        origins,
        addresses,
        threads: &threads.in_blocks,
        intervals: Intervals::new(function),
        unconditional: nest.post_dominates_anchor(function, |_| true),
        writes: all_writes,
    };

    // Where the block's shape is not known, a claim about lanes must hold for all of these.
    let widths = (1..=64).flat_map(|x| [[x, 1024 / x, 1], [x, 2, 512 / x]]);
    let shapes: Vec<_> = if threads.knows_indexes() { vec![block] } else { widths.map(Some).collect() };
    // Each takes a while, and the first usually refutes the claim.
    let in_blocks =
        |shape| LazyCell::new(move || Threads::new(function, definitions, lanes, shape).in_blocks);
    let sets = Vec::from_iter(shapes.into_iter().map(in_blocks));

    let poll = |Wait { spin, watchers, releases }| {
        let after = LazyCell::new(|| {
            after_loop(function, Flow::within(function, nest.hull([spin.header].into_iter())), spin)
        });
        let is_further = |at: &&Position| !spin.contains(at.0) && (at.0 > spin.latch || after.before(**at));
        let further: FxHashSet<_> = releases.iter().filter(is_further).copied().collect();
        let is_own = |(id, _): Position| nest.loop_of[id] == nest.loop_of[spin.header];
        let is_lock = watchers.iter().any(|&(at, inst)| is_own(at) && writes(inst));
        // Lanes need not overtake if only one of each warp is concerned, or if a flag is set for the whole warp by
        // one that has waited with the others.
        let is_for_warps = |sets: &Vec<ThreadSet>| {
            let among = |blocks: &mut dyn Iterator<Item = BlockId>| {
                blocks.fold(ThreadSet::default(), |all, id| all.union(sets[id])).warps(lanes)
            };
            let (setters, readers) = (
                among(&mut further.iter().map(|at| at.0)),
                among(&mut watchers.iter().map(|watcher| watcher.0.0)),
            );
            setters.zip(readers).zip(sets[spin.latch].warps(lanes)).all(|((setters, readers), waiting)| {
                waiting == 0
                    || (setters | readers).count_ones() <= 1
                    || !is_lock && setters.count_ones() == 1 && setters & readers != 0
            })
        };
        let is_per_lane = !releases.is_empty()
            && divergence.is_divergent(spin.header)
            && !sets.iter().all(|sets| is_for_warps(sets));
        // A loop that stores to the array which it reads is the lanes working together.
        let is_plain_store =
            |&(id, index): &Position| matches!(function.blocks[id].insts[index].op, Op::Store(_));
        let works_together = !is_lock && releases.iter().any(|at| spin.contains(at.0) && is_plain_store(at));
        Poll {
            spin,
            is_lock,
            is_per_lane,
            splits_warp: !further.is_empty() && is_per_lane,
            lets_lanes_ahead: is_per_lane && !works_together,
            watchers: watchers.iter().map(|watcher| watcher.0).collect(),
            releases,
            further,
        }
    };
    let mut polls: Vec<_> = finder.waits().into_iter().map(poll).collect();
    if !polls.iter().any(|poll| poll.splits_warp) {
        polls.iter_mut().for_each(|poll| poll.lets_lanes_ahead = false);
    }
    polls
}

/// Whether it reads memory that other threads are expected to change.
fn watches(op: Op) -> bool {
    matches!(op, Op::Load(Access { volatile: true, .. }))
        || matches!(op, Op::Atomic(op, _) if op != AtomicOp::Store)
}

/// Whether a plain load after it must read memory again.
fn orders_loads(op: Op) -> bool {
    matches!(op, Op::Fence(_) | Op::Warp { op: WarpOp::Sync, masked: true })
}

/// Whether each round of the loop is just like the last, so that only another thread can end it.
fn only_looks(function: &Function, each: Loop) -> bool {
    function.blocks[each.header].parameters.is_empty()
        && !each.insts(function).any(|inst| inst.op.has_effects())
}

/// Whether it may change memory. Programs read atomically by adding 0, and the like.
pub fn writes(inst: &Inst) -> bool {
    match inst.op {
        Op::Atomic(AtomicOp::Load, _) => false,
        Op::Atomic(AtomicOp::Add | AtomicOp::Or | AtomicOp::Xor | AtomicOp::UMax, _) => {
            inst.args[1].constant() != Some(0)
        }
        Op::Atomic(AtomicOp::CompareExchange, _) => inst.args[1] != inst.args[2],
        op => matches!(op, Op::Store(_) | Op::Atomic(..)),
    }
}

/// How many bytes a load, store or atomic reaches.
pub fn access_size(function: &Function, inst: &Inst) -> u32 {
    let stored = inst.args[1..].iter().filter(|_| inst.results.is_empty());
    inst.results
        .iter()
        .map(|&reg| reg.into())
        .chain(stored.copied())
        .map(|value: Value| function.type_of(value).size())
        .sum()
}

type Placed<'a> = (Position, &'a Inst);

/// A loop that polls, as far as it can be told without knowing which threads run it.
struct Wait<'a> {
    spin: Loop,
    watchers: Vec<Placed<'a>>,
    releases: FxHashSet<Position>,
}

struct Finder<'a> {
    function: &'a Function,
    nest: &'a Nest,
    definitions: &'a Definitions<'a>,
    origins: Origins,
    addresses: Addresses,
    /// For each block, the threads that may run it.
    threads: &'a [ThreadSet],
    intervals: Intervals,
    /// For each block, whether it post-dominates its anchor.
    unconditional: Vec<bool>,
    /// Each write, with its address.
    writes: Vec<(Position, &'a Inst, Sum)>,
}

//! Loops that may go round until another thread writes to memory, and the writes that could end them.

use rustc_hash::FxHashSet;

use super::addresses::{self, Addresses, Sum, Term};
use super::definitions::Definitions;
use super::divergence::{Divergence, Group};
use super::nest::{Loop, Nest};
use super::origins::{Origin, Origins};
use super::reach::{Flow, Intervals, Position, positions};
use super::threads::{ThreadSet, Threads};
use crate::ir::*;

pub struct Poll {
    pub spin: Loop,
    /// It tries to take something, and does not just read.
    pub is_lock: bool,
    /// A write that ends it may lie further on than the loop, so the writer must be able to overtake.
    pub is_overtaken: bool,
    /// That writer may be a lane of the same warp.
    pub splits_warp: bool,
    /// Lanes that have left it, or got through within it, must not wait for those that still poll.
    pub lets_lanes_ahead: bool,
    /// The reads on which it waits.
    pub watchers: Vec<Position>,
    /// The writes by which a thread of the block may end it. Without any, it waits for another block or the host.
    pub releases: FxHashSet<Position>,
}

impl Poll {
    fn is_watched(&self, function: &Function, position: Position) -> bool {
        let address = |(id, index): Position| function.blocks[id].insts[index].args[0];
        self.watchers.iter().any(|&watcher| address(watcher) == address(position))
    }

    /// Whether a lane at a position may be on its way from the loop to a write that others of its warp are waiting
    /// for. It must not wait for them there.
    pub fn critical_section(&self, function: &Function, nest: &Nest) -> impl Fn(Position) -> bool + use<> {
        let gives_back =
            |position: &Position| self.releases.contains(position) && self.is_watched(function, *position);
        let ends_inside = self
            .releases
            .iter()
            .any(|at| self.spin.contains(at.0) && gives_back(at) && !self.watchers.contains(at));
        let entered = Flow::forward(function, |position, inst, before| {
            !ends_inside
                && (self.spin.contains(position.0)
                    || before && !inst.op.is_barrier() && !gives_back(&position))
        });
        let releases = Flow::backward(function, nest, |position, inst, later| {
            self.releases.contains(&position) || later && !inst.op.is_barrier()
        });
        let spin = self.spin;
        move |position| (spin.contains(position.0) || entered.before(position)) && releases.before(position)
    }
}

pub fn find(function: &Function, nest: &Nest, lanes: u32, block: Option<[u32; 3]>) -> Vec<Poll> {
    let may_poll = |inst: &Inst| watches(inst.op) || orders_loads(inst.op);
    if !nest.loops.iter().any(|each| each.parent.is_none() && each.insts(function).any(may_poll)) {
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
        intervals: Intervals::new(function),
        writes: all_writes,
    };

    // Where the block's shape is not known, a claim about lanes must hold for all of these.
    let widths = (1..=64).flat_map(|x| [[x, 1024 / x, 1], [x, 2, 512 / x]]);
    let shapes: Vec<_> = if threads.knows_indexes() { vec![block] } else { widths.map(Some).collect() };
    let sets = std::cell::LazyCell::new(|| {
        Vec::from_iter(
            shapes.iter().map(|&shape| Threads::new(function, definitions, lanes, shape).in_blocks),
        )
    });

    let poll = |&spin: &Loop| {
        let watchers = finder.watchers(spin);
        let releases: FxHashSet<_> =
            watchers.iter().flat_map(|&watcher| finder.releases(spin, watcher)).collect();
        if watchers.is_empty() {
            return None;
        }
        let after = std::cell::LazyCell::new(|| {
            Flow::forward(function, |at, inst, before| spin.contains(at.0) || before && !inst.op.is_barrier())
        });
        let is_further = |at: &&Position| !spin.contains(at.0) && (at.0 > spin.latch || after.before(**at));
        let further: Vec<_> = releases.iter().filter(is_further).collect();
        let is_one_lane = |sets: &Vec<ThreadSet>| {
            let involved = further.iter().map(|at| at.0).chain(watchers.iter().map(|watcher| watcher.0.0));
            let threads = involved.fold(ThreadSet::default(), |all, id| all.union(sets[id]));
            threads
                .warps(lanes)
                .zip(sets[spin.latch].warps(lanes))
                .all(|(all, waiting)| waiting == 0 || all.count_ones() <= 1)
        };
        let is_per_lane =
            !releases.is_empty() && divergence.is_divergent(spin.header) && !sets.iter().all(is_one_lane);
        let is_lock = watchers.iter().any(|watcher| writes(watcher.1));
        // A loop that stores to the array which it reads is the lanes working together.
        let is_plain_store =
            |&(id, index): &Position| matches!(function.blocks[id].insts[index].op, Op::Store(_));
        let works_together = !is_lock && releases.iter().any(|at| spin.contains(at.0) && is_plain_store(at));
        Some(Poll {
            spin,
            is_lock,
            is_overtaken: !further.is_empty(),
            splits_warp: !further.is_empty() && is_per_lane,
            lets_lanes_ahead: is_per_lane && !works_together,
            watchers: watchers.iter().map(|watcher| watcher.0).collect(),
            releases,
        })
    };
    let mut polls: Vec<_> = nest.loops.iter().filter_map(poll).collect();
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

struct Finder<'a> {
    function: &'a Function,
    nest: &'a Nest,
    definitions: &'a Definitions<'a>,
    origins: Origins,
    addresses: Addresses,
    intervals: Intervals,
    /// Each write, with its address.
    writes: Vec<(Position, &'a Inst, Sum)>,
}

impl<'a> Finder<'a> {
    fn placed(&self, spin: Loop) -> impl Iterator<Item = Placed<'a>> + use<'a> {
        let function = self.function;
        spin.blocks().flat_map(move |id| {
            function.blocks[id].insts.iter().enumerate().map(move |(index, inst)| ((id, index), inst))
        })
    }

    /// The reads on which the loop may wait.
    fn watchers(&self, spin: Loop) -> Vec<Placed<'a>> {
        let in_every_round = |id| self.nest.dominators.dominates(id, spin.latch);
        if spin.blocks().any(|id| in_every_round(id) && self.function.blocks[id].has(Op::is_barrier)) {
            return Vec::new();
        }
        let rereads = spin.insts(self.function).any(|inst| orders_loads(inst.op));
        let is_candidate = |&(_, inst): &Placed| {
            (watches(inst.op) || rereads && matches!(inst.op, Op::Load(_)))
                && self.origins.space(inst.args[0]) != Space::Private
                && !self.moves_on(spin, inst.args[0], true)
                && !self.makes_progress(spin, inst)
        };
        let candidates: Vec<_> = self.placed(spin).filter(is_candidate).collect();
        // Asking for each one would take too long in a loop with very many.
        let groups = candidates.chunks(candidates.len().div_ceil(16).max(1));
        groups.filter(|group| self.decides_exit(spin, group)).flatten().copied().collect()
    }

    /// Whether each round has another `address`. With `for_good`, none comes again: it counts on, or follows links.
    fn moves_on(&self, spin: Loop, address: Value, for_good: bool) -> bool {
        let changes = |counter: Reg| {
            let next = self.definitions.incoming(counter)[1];
            addresses::step(self.definitions, counter).is_some()
                || self.definitions.inst(next).is_some_and(|inst| match inst.op {
                    Op::Load(_) | Op::Atomic(..) => self.inputs(spin, inst.args[0], false).contains(&counter),
                    Op::Int(IntOp::And | IntOp::URem | IntOp::SRem) => !for_good,
                    _ => false,
                })
        };
        let inputs = self.inputs(spin, address, for_good);
        self.function.blocks[spin.header].parameters.iter().any(|&reg| inputs.contains(&reg) && changes(reg))
    }

    /// The loop's registers from which `value` is computed within one round. `unwrapped` does not look past remainders.
    fn inputs(&self, spin: Loop, value: Value, unwrapped: bool) -> FxHashSet<Reg> {
        const MOST: usize = 64;
        let (mut inputs, mut pending) = (FxHashSet::default(), Vec::from_iter(value.reg()));
        while let Some(reg) = pending.pop().filter(|_| inputs.len() < MOST) {
            if spin.contains(self.definitions.block(reg)) && inputs.insert(reg) {
                let wraps = |inst: &&Inst| {
                    unwrapped && matches!(inst.op, Op::Int(IntOp::And | IntOp::URem | IntOp::SRem))
                };
                pending.extend(
                    self.definitions
                        .inst(reg)
                        .filter(|inst| !wraps(inst))
                        .into_iter()
                        .flat_map(Inst::used_regs),
                );
            }
        }
        inputs
    }

    /// Whether a round with this atomic always gets some thread further: it draws a number, or retries an update.
    fn makes_progress(&self, spin: Loop, inst: &Inst) -> bool {
        match inst.op {
            Op::Atomic(AtomicOp::Add | AtomicOp::FloatAdd | AtomicOp::WrappingIncrement, _) => {
                let undoes = |other: &Inst| {
                    !std::ptr::eq(other, inst) && writes(other) && other.args[0] == inst.args[0]
                };
                writes(inst) && !spin.insts(self.function).any(undoes)
            }
            _ => spin.insts(self.function).any(|exchange| {
                matches!(exchange.op, Op::Atomic(AtomicOp::CompareExchange, _))
                    && exchange.args[0] == inst.args[0]
                    && self.only_retries(spin, exchange)
            }),
        }
    }

    /// Whether the exchange expects what was last read at its address, and each round of the loop tries it.
    fn only_retries(&self, spin: Loop, exchange: &Inst) -> bool {
        let unconverted = |value: Value| {
            let source = |&value: &Value| {
                self.definitions
                    .inst(value)
                    .filter(|inst| matches!(inst.op, Op::Convert(_)))
                    .map(|inst| inst.args[0])
            };
            std::iter::successors(Some(value), source).last().unwrap_or(value)
        };
        let mut expected = unconverted(exchange.args[1]);
        if let Some(reg) =
            expected.reg().filter(|reg| self.function.blocks[spin.header].parameters.contains(reg))
        {
            expected = unconverted(self.definitions.incoming(reg)[1]);
        }
        let is_fresh =
            |read: &Inst| matches!(read.op, Op::Load(_) | Op::Atomic(..)) && read.args[0] == exchange.args[0];
        let home = self.definitions.block(exchange.results[0]);
        // With a second way round, or a second test, the loop may also wait for a value that suits it.
        let is_straight = self.nest.dominators.dominates(home, spin.latch)
            && self.nest.loop_of[home] == self.nest.loop_of[spin.latch];
        let fails = |&(from, _): &(BlockId, BlockId)| {
            let test = self.function.blocks[from]
                .terminator
                .args()
                .first()
                .and_then(|&test| self.definitions.inst(test));
            test.is_some_and(|test| self.tests_success(test, exchange, &unconverted))
        };
        is_straight
            && spin.contains(self.definitions.block(expected))
            && self.definitions.inst(expected).is_some_and(is_fresh)
            && spin.exits(self.function).any(|edge| fails(&edge))
    }

    fn tests_success(&self, test: &Inst, exchange: &Inst, unconverted: &impl Fn(Value) -> Value) -> bool {
        match test.op {
            Op::Compare(_) => {
                let compared = [test.args[0], test.args[1]].map(unconverted);
                compared.contains(&exchange.results[0].into())
                    && compared.contains(&unconverted(exchange.args[1]))
            }
            // The loop may end for other reasons too.
            Op::Int(IntOp::And | IntOp::Or | IntOp::Xor) | Op::Select => {
                let mut parts = test.args.iter().filter_map(|&arg| self.definitions.inst(arg));
                parts.any(|part| {
                    matches!(part.op, Op::Compare(_)) && self.tests_success(part, exchange, unconverted)
                })
            }
            _ => false,
        }
    }

    /// Whether what `reads` find can decide when the loop ends: through values, branches or memory.
    fn decides_exit(&self, spin: Loop, reads: &[Placed]) -> bool {
        let mut swayed: FxHashSet<_> = reads.iter().flat_map(|read| read.1.results.iter().copied()).collect();
        let mut stored = FxHashSet::default();
        loop {
            let before = swayed.len() + stored.len();
            let mut last_branch = None;
            for id in spin.blocks() {
                let block = &self.function.blocks[id];
                let is_chosen = id != spin.header && last_branch >= Some(self.nest.anchors[id].block);
                for &parameter in &block.parameters {
                    let mut incoming =
                        self.definitions.incoming(parameter).iter().filter_map(|value| value.reg());
                    if is_chosen || incoming.any(|reg| swayed.contains(&reg)) {
                        swayed.insert(parameter);
                    }
                }
                let is_optional = last_branch.is_some() && !self.nest.dominators.dominates(id, spin.latch);
                for inst in &block.insts {
                    let takes = inst.used_regs().any(|reg| swayed.contains(&reg));
                    let origin = || self.origins.of(inst.args[0]);
                    if writes(inst) && (takes || is_optional) {
                        stored.insert(origin());
                    }
                    if takes
                        || matches!(inst.op, Op::Load(_))
                            && stored.iter().any(|other: &Origin| other.may_equal(origin()))
                    {
                        swayed.extend(&inst.results);
                    }
                }
                let targets = block.terminator.targets();
                let turns =
                    targets.len() > 1 && block.terminator.used_regs().any(|reg| swayed.contains(&reg));
                if (turns || is_optional) && targets.iter().any(|&to| to > spin.latch) {
                    return true;
                }
                last_branch = if turns { Some(id) } else { last_branch };
            }
            if swayed.len() + stored.len() == before {
                return false;
            }
        }
    }

    /// The writes that may change what `watcher` reads while the loop runs.
    fn releases(&self, spin: Loop, (at, watcher): Placed) -> Vec<Position> {
        let (address, space) = (self.addresses.of(watcher.args[0]), self.origins.space(watcher.args[0]));
        let is_base = |term: &&Term| match term {
            Term::Object(_) => true,
            Term::Reg(reg) => self.function.type_of(*reg).is_pointer(),
            _ => false,
        };
        let object = self.origins.of(watcher.args[0]).object();
        // Writes to the same array are taken to be the ones meant. Others count if it has none.
        let (mut same_array, mut others) = (Vec::new(), Vec::new());
        for &(position, write, ref written) in &self.writes {
            if self.intervals.of(position) != self.intervals.of(at) {
                continue;
            }
            let its_object = self.origins.of(write.args[0]).object();
            let its_space = self.origins.space(write.args[0]);
            if position == at {
                // Threads that each go on to another slot do not wait for one another's attempts.
                same_array.extend((!self.moves_on(spin, watcher.args[0], false)).then_some(position));
            } else if address.terms.keys().filter(is_base).eq(written.terms.keys().filter(is_base)) {
                let indexes = address.terms.iter().chain(&written.terms).filter(|(term, _)| !is_base(term));
                let period = addresses::common_divisor(indexes.map(|(_, &factor)| factor));
                let sizes = [watcher, write].map(|inst| access_size(self.function, inst));
                let distance = written.constant.wrapping_sub(address.constant);
                same_array.extend(addresses::may_overlap(distance, period, sizes).then_some(position));
            } else if object.is_some() && object == its_object {
                same_array.push(position);
            } else if space == its_space || space == Space::Generic || its_space == Space::Generic {
                let is_signal = !matches!(write.op, Op::Store(Access { volatile: false, .. }));
                let unknown = object.is_none() || its_object.is_none();
                others.extend((unknown || is_signal && space == Space::Global).then_some(position));
            }
        }
        if same_array.iter().all(|&position| position == at) {
            same_array.extend(others);
        }
        // A lock or a turn is given back where it was taken, so only writes like that one can end the wait.
        let inst = |(id, index): Position| &self.function.blocks[id].insts[index];
        let is_taken = spin
            .insts(self.function)
            .any(|each| writes(each) && each.result().is_some() && each.args[0] == watcher.args[0]);
        let gives_back = |&&position: &&Position| {
            let write = inst(position);
            position != at
                && write.args[0] == watcher.args[0]
                && (is_taken || matches!(write.op, Op::Atomic(..)))
        };
        let kinds: Vec<_> = same_array.iter().filter(gives_back).map(|&position| inst(position)).collect();
        let is_alike = |write: &Inst, kind: &Inst| {
            write.args[0] == kind.args[0]
                || write.op == kind.op && write.args[1].constant() == kind.args[1].constant()
        };
        same_array
            .retain(|&position| kinds.is_empty() || kinds.iter().any(|kind| is_alike(inst(position), kind)));
        same_array
    }
}

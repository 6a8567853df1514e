//! Whether the order of two accesses by different threads can matter.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::analysis::addresses::{Addresses, Sum, Term, common_divisor, may_overlap};
use crate::analysis::definitions::Definitions;
use crate::analysis::divergence::Divergence;
use crate::analysis::nest::Nest;
use crate::analysis::origins::Origins;
use crate::analysis::polls::{access_size, writes};
use crate::analysis::reach::Position;
use crate::analysis::threads::{Table, ThreadSet, Threads, known_on_entry};
use crate::ir::*;

/// After this many comparisons of threads' addresses, the remaining pairs are taken to conflict.
const MOST_WORK: u64 = 1 << 26;

/// How many loads one store is compared with, to see whether it overtakes them.
const MOST_LOADS: usize = 64;

/// How many branches above an access are searched for a bound on the thread's index.
const MOST_GUARDS: usize = 8;

/// The part that an access plays in the lanes' order.
#[derive(Clone, Copy, Default)]
pub struct Role {
    /// Lanes may pass data to one another through it.
    pub carries_data: bool,
    /// It waits in the loop after this block, perhaps for the whole warp's sake.
    pub acquires_after: Option<BlockId>,
    /// It may tell other warps that what the whole warp did before is done.
    pub releases: bool,
}

pub struct Touch {
    pub position: Position,
    role: Role,
    writes: bool,
    atomic: Option<AtomicOp>,
    space: Space,
    object: Option<Object>,
    size: u32,
    /// The terms of its address that depend on the thread's index alone, and the others.
    by_thread: Vec<(Reg, i32)>,
    rest: Sum,
}

/// All that decides whether two accesses meet, once their other terms have cancelled or become a period.
#[derive(PartialEq, Eq, Hash)]
struct Case {
    sides: [(Vec<(Reg, i32)>, ThreadSet); 2],
    sizes: [u32; 2],
    distance: i32,
    period: u32,
}

pub struct Conflicts<'a> {
    function: &'a Function,
    nest: &'a Nest,
    definitions: &'a Definitions<'a>,
    divergence: &'a Divergence<'a>,
    origins: &'a Origins,
    threads: Threads<'a>,
    addresses: Addresses,
    lanes: u32,
    known: FxHashMap<Case, bool>,
    work: u64,
}

impl<'a> Conflicts<'a> {
    pub fn new(
        function: &'a Function,
        nest: &'a Nest,
        definitions: &'a Definitions<'a>,
        divergence: &'a Divergence<'a>,
        origins: &'a Origins,
        lanes: u32,
        block: Option<[u32; 3]>,
    ) -> Self {
        let threads = Threads::new(function, definitions, lanes, block);
        let addresses = Addresses::new(function, nest, definitions, divergence, &threads);
        Self {
            function,
            nest,
            definitions,
            divergence,
            origins,
            threads,
            addresses,
            lanes,
            known: FxHashMap::default(),
            work: 0,
        }
    }

    pub fn touch(&self, position: Position, inst: &Inst, role: Role) -> Touch {
        let (mut rest, mut by_thread) = (self.addresses.of(inst.args[0]), Vec::new());
        rest.terms.retain(|&term, &mut factor| match term {
            Term::Reg(reg) if self.threads.table(reg.into()).is_some() => {
                by_thread.push((reg, factor));
                false
            }
            _ => true,
        });
        Touch {
            position,
            role,
            writes: writes(inst),
            atomic: if let Op::Atomic(op, _) = inst.op { Some(op) } else { None },
            space: self.origins.space(inst.args[0]),
            object: self.origins.of(inst.args[0]).object(),
            size: access_size(self.function, inst),
            by_thread,
            rest,
        }
    }

    /// `round_of` is the header of a loop in an earlier round of which `first` ran.
    pub fn between(&mut self, first: &Touch, round_of: Option<BlockId>, second: &Touch) -> bool {
        self.speaks_for_others(first, second)
            || first.role.carries_data && second.role.carries_data && self.overlap(first, round_of, second)
    }

    /// Whether a warp is sure to store to a place from which a later warp makes one of the loads.
    pub fn overtakes<'t>(&self, store: &Touch, loads: impl Iterator<Item = &'t Touch>) -> bool {
        let first_warps = std::cell::LazyCell::new(|| {
            let mut first_warps = BTreeMap::new();
            self.places(store).for_each(|(warp, at)| _ = first_warps.entry(at).or_insert(warp));
            first_warps
        });
        let is_overtaken = |load: &Touch| {
            let [before, after] = [store.size, load.size].map(|size| i64::from(size) - 1);
            self.places(load)
                .any(|(warp, at)| first_warps.range(at - before..=at + after).any(|(_, &first)| first < warp))
        };
        let is_comparable = |load: &&Touch| {
            load.object == store.object && self.is_placed(load, store) && self.is_placed(store, load)
        };
        loads.filter(is_comparable).take(MOST_LOADS).any(is_overtaken)
    }

    /// Whether its address has no other terms than its array, the thread's, and the rounds of loops without `other`.
    fn is_placed(&self, touch: &Touch, other: &Touch) -> bool {
        let is_known = |term: &Term| match *term {
            Term::Object(_) => true,
            Term::Rounds(counter) | Term::Steps(counter, _) => self
                .nest
                .headed_by(self.definitions.block(counter))
                .is_some_and(|each| each.contains(touch.position.0) && !each.contains(other.position.0)),
            Term::Reg(_) => false,
        };
        touch.object.is_some() && touch.rest.terms.keys().all(is_known)
    }

    /// The warp and the offset of each thread that may make such an access, in the first round of its loops.
    fn places(&self, touch: &Touch) -> impl Iterator<Item = (usize, i64)> {
        let (tables, threads) = (self.tables(&touch.by_thread), self.threads.in_blocks[touch.position.0]);
        threads.members().map(move |thread| {
            (thread / self.lanes as usize, touch.rest.constant.wrapping_add(offset(&tables, thread)).into())
        })
    }

    fn tables(&self, terms: &[(Reg, i32)]) -> Vec<(Table, i32)> {
        terms.iter().filter_map(|&(reg, factor)| Some((self.threads.table(reg.into())?, factor))).collect()
    }

    /// Whether some lanes wait or signal by one of the accesses, and others make the other access.
    fn speaks_for_others(&self, first: &Touch, second: &Touch) -> bool {
        let (blocks, parted_at) = ([first.position.0, second.position.0], |id| self.divergence.parted_at(id));
        let waits = |before: BlockId| {
            parted_at(before).is_some() && !self.nest.dominators.dominates(before, blocks[1])
        };
        let signals = second.role.releases
            && parted_at(blocks[1]).is_some()
            && parted_at(blocks[0]) != parted_at(blocks[1]);
        let threads = || self.threads.in_blocks[blocks[0]].union(self.threads.in_blocks[blocks[1]]);
        (signals || first.role.acquires_after.is_some_and(waits))
            && threads().warps(self.lanes).any(|lanes| lanes.count_ones() > 1)
    }

    fn overlap(&mut self, first: &Touch, round_of: Option<BlockId>, second: &Touch) -> bool {
        // Atomics of one kind come out the same in any order. In global memory, other warps keep to none anyway.
        let commute =
            first.atomic.zip(second.atomic).is_some_and(|(x, y)| x == y || first.space == Space::Global);
        let in_other_spaces =
            first.space != second.space && first.space != Space::Generic && second.space != Space::Generic;
        let in_other_arrays =
            first.space == Space::Shared && first.object.zip(second.object).is_some_and(|(x, y)| x != y);
        if !(first.writes || second.writes) || commute || in_other_spaces || in_other_arrays {
            return false;
        }

        // A term cancels if both lanes have the same value in it. Any other may add any multiple of its factor.
        let (mut difference, mut open) = (BTreeMap::<_, i32>::new(), Vec::new());
        for (sign, touch) in [(-1, first), (1, second)] {
            for (&term, &factor) in &touch.rest.terms {
                if self.is_common(term, [first, second], round_of) {
                    let total = difference.entry(term).or_default();
                    *total = total.wrapping_add(factor.wrapping_mul(sign));
                } else {
                    open.push((term, factor));
                }
            }
        }
        open.extend(difference.into_iter().filter(|&(_, factor)| factor != 0));

        let case = Case {
            sides: [first, second]
                .map(|touch| (touch.by_thread.clone(), self.threads.in_blocks[touch.position.0])),
            sizes: [first.size, second.size],
            distance: second.rest.constant.wrapping_sub(first.rest.constant),
            period: common_divisor(open.iter().map(|&(_, factor)| factor)),
        };
        if self.are_strides_apart(&case, &open, [first, second], round_of) {
            return false;
        }
        if let Some(&known) = self.known.get(&case) {
            return known;
        }
        let conflicts = self.work > MOST_WORK || self.any_lanes_meet(&case);
        *self.known.entry(case).or_insert(conflicts)
    }

    fn is_common(&self, term: Term, touches: [&Touch; 2], round_of: Option<BlockId>) -> bool {
        let is_current = |reg: Reg| {
            let home = self.definitions.block(reg);
            let mut loops = self.nest.loops_around(home).map(|index| self.nest.loops[index]);
            loops.all(|each| {
                Some(each.header) != round_of && touches.iter().all(|touch| each.contains(touch.position.0))
            })
        };
        match term {
            Term::Object(_) => true,
            Term::Rounds(counter) => is_current(counter),
            Term::Steps(counter, step) => {
                is_current(counter) && self.is_common(Term::Reg(step), touches, round_of)
            }
            Term::Reg(reg) => is_current(reg) && !self.divergence.varies(reg),
        }
    }

    /// Whether both reach element `threadIdx.x`, but for multiples of a bound that this index is below: the block's
    /// width in a loop that strides over an array, or `d` under `if (threadIdx.x < d)`.
    fn are_strides_apart(
        &self,
        case: &Case,
        open: &[(Term, i32)],
        touches: [&Touch; 2],
        round_of: Option<BlockId>,
    ) -> bool {
        let ([(index, element)], [(other_index, other_element)]) =
            (&case.sides[0].0[..], &case.sides[1].0[..])
        else {
            return false;
        };
        let is_x = |value: Value| self.op_of(value) == Some(Op::Geometry(Geometry::ThreadIdx, 0));
        let stays_in_element = (0..=element.saturating_sub_unsigned(case.sizes[1])).contains(&case.distance)
            && case.sizes[0] <= element.unsigned_abs();
        if !(is_x((*index).into())
            && is_x((*other_index).into())
            && element == other_element
            && stays_in_element
            && self.threads.lanes_differ_in_x())
        {
            return false;
        }
        let stride = |&(term, factor): &(Term, i32)| match term {
            Term::Reg(reg) | Term::Steps(_, reg) if factor.wrapping_rem(*element) == 0 => {
                Some(self.unextended(reg.into()))
            }
            _ => None,
        };
        let Some(strides) = open.iter().map(stride).collect::<Option<Vec<_>>>() else { return false };
        let is_width = |value: Value| self.op_of(value) == Some(Op::Geometry(Geometry::BlockDim, 0));
        let has_width = |&stride: &Value| {
            let product = self
                .definitions
                .inst(stride)
                .filter(|inst| matches!(inst.op, Op::Int(IntOp::Mul) | Op::NoWrap(IntOp::Mul)));
            is_width(stride) || product.is_some_and(|inst| inst.args.iter().any(|&arg| is_width(arg)))
        };
        let bounds_x = |bound: Value, touch: &&Touch| {
            self.guards(touch.position.0)
                .any(|(less, greater)| is_x(less) && self.unextended(greater) == bound)
        };
        strides.iter().all(has_width)
            || matches!(strides[..], [bound @ Value::Reg(reg)]
                if self.is_common(Term::Reg(reg), touches, round_of) && touches.iter().all(|touch| bounds_x(bound, touch)))
    }

    fn unextended(&self, value: Value) -> Value {
        let widens = |inst: &&Inst| {
            matches!(inst.op, Op::Convert(Convert::Resize | Convert::SignExtend))
                && self.function.type_of(inst.args[0]) == Type::I32
                && self.function.type_of(value) == Type::I64
        };
        self.definitions.inst(value).filter(widens).map_or(value, |inst| inst.args[0])
    }

    fn op_of(&self, value: Value) -> Option<Op> {
        self.definitions.inst(self.unextended(value)).map(|inst| inst.op)
    }

    /// Pairs of values of which the first is less than the second wherever `block` runs.
    fn guards(&self, block: BlockId) -> impl Iterator<Item = (Value, Value)> {
        let above = self.nest.dominators.of(block).take(MOST_GUARDS);
        let conditions = above.flat_map(|id| known_on_entry(self.function, self.nest, self.definitions, id));
        conditions.filter_map(|(condition, holds)| {
            let inst = self.definitions.inst(condition)?;
            match (inst.op, holds) {
                (Op::Compare(Compare::ULt | Compare::SLt), true) => Some((inst.args[0], inst.args[1])),
                (Op::Compare(Compare::ULe | Compare::SLe), false) => Some((inst.args[1], inst.args[0])),
                _ => None,
            }
        })
    }

    fn any_lanes_meet(&mut self, case: &Case) -> bool {
        let tables = case.sides.each_ref().map(|side| self.tables(&side.0));
        let warps = case.sides[0].1.warps(self.lanes).zip(case.sides[1].1.warps(self.lanes));
        for (warp, (ones, others)) in
            warps.enumerate().filter(|(_, (ones, others))| *ones != 0 && *others != 0)
        {
            let [ones, others] = [(ones, &tables[0]), (others, &tables[1])].map(|(mask, tables)| {
                let place = |lane: usize| (lane, offset(tables, warp * self.lanes as usize + lane));
                Vec::from_iter((0..self.lanes as usize).filter(|lane| mask >> lane & 1 != 0).map(place))
            });
            self.work += (ones.len() * others.len()) as u64;
            let meets = |&(lane, at): &(usize, i32)| {
                let overlaps = |other: i32| {
                    may_overlap(other.wrapping_sub(at).wrapping_add(case.distance), case.period, case.sizes)
                };
                others.iter().any(|&(other_lane, other)| lane != other_lane && overlaps(other))
            };
            if ones.iter().any(meets) {
                return true;
            }
        }
        false
    }
}

/// The sum of a thread's entries in the tables, each times its factor.
fn offset(tables: &[(Table, i32)], thread: usize) -> i32 {
    tables
        .iter()
        .map(|(table, factor)| (table[thread] as i32).wrapping_mul(*factor))
        .fold(0, i32::wrapping_add)
}

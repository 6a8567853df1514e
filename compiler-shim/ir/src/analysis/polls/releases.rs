//! The writes that could end a loop's wait.

use super::{Finder, Placed, Wait, access_size, writes};
use crate::analysis::addresses::{self, Term};
use crate::analysis::nest::Loop;
use crate::analysis::reach::Position;
use crate::ir::{Access, AtomicOp, Inst, Op, Space};

impl<'a> Finder<'a> {
    pub fn waits(&self) -> Vec<Wait<'a>> {
        let wait = |&spin: &Loop| {
            let watchers = self.watchers(spin);
            let releases = watchers.iter().flat_map(|&watcher| self.releases(spin, watcher)).collect();
            (!watchers.is_empty()).then_some(Wait { spin, watchers, releases })
        };
        let mut waits: Vec<_> = self.nest.loops.iter().filter_map(wait).collect();
        let relays: Vec<_> = waits.iter().map(|wait| self.relays(wait, &waits)).collect();
        waits.iter_mut().zip(relays).for_each(|(wait, relays)| wait.releases.extend(relays));
        waits
    }

    /// The thread that would end a wait may first wait for a flag itself. These writes, further on, set such flags.
    fn relays(&self, wait: &Wait, all: &[Wait]) -> Vec<Position> {
        // A lock or a turn is given back by a thread that has just taken it, and so has passed all before that.
        let gives_back = |wait: &Wait, at: Position| {
            let write = &self.function.blocks[at.0].insts[at.1];
            let is_turn = |watcher: &Inst| {
                watcher.args[0] == write.args[0] && matches!(write.op, Op::Atomic(AtomicOp::Add, _))
            };
            self.nest.dominators.dominates(wait.spin.header, at.0)
                || wait.watchers.iter().any(|watcher| writes(watcher.1) || is_turn(watcher.1))
                    && all.iter().any(|taker| {
                        taker.releases.contains(&at)
                            && self.threads[taker.spin.header].meets(self.threads[at.0])
                    })
        };
        let taken_at = |at: Position| {
            let takers = all.iter().filter(|taker| taker.spin.header <= at.0 && taker.releases.contains(&at));
            takers.map(|taker| taker.spin.latch).max().unwrap_or(at.0)
        };
        let start = |&at: &Position| (if gives_back(wait, at) { taken_at(at) } else { 0 }, at);
        let mut ways: Vec<_> = wait.releases.iter().map(start).collect();
        let mut flags = Vec::from_iter(all.iter().filter(|other| other.spin.header != wait.spin.header));
        let mut relays = Vec::new();
        while let Some((from, to)) = ways.pop() {
            let is_on_way = |flag: &mut &Wait| {
                (from..to.0).contains(&flag.spin.header)
                    && self.intervals.of((flag.spin.header, 0)) == self.intervals.of(to)
            };
            for flag in flags.extract_if(.., is_on_way) {
                for &at in flag.releases.iter().filter(|&&at| !gives_back(flag, at)) {
                    ways.push((0, at));
                    relays.extend((at.0 > wait.spin.latch).then_some(at));
                }
            }
        }
        relays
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

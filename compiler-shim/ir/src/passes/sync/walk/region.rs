//! Lays out one region of divergent blocks as a path that every thread takes.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Tails;
use crate::analysis::loops::Nest;
use crate::ir::{BlockId, Builder, Function, Inst, Op, Reg, Terminator};
use crate::passes::sync::together;

/// The position of a thread that has returned.
const RETURNED: i64 = -1;

pub struct Region {
    /// By position. The blocks that the region leads to come after its own.
    blocks: Vec<BlockId>,
    positions: FxHashMap<BlockId, usize>,
    /// The path's steps, in order: a sync point, or blocks that a thread runs through by itself.
    steps: Vec<Range<usize>>,
    /// The loops that have sync points, outer ones first.
    loops: Vec<Range<usize>>,
    /// Holds each thread's position.
    position: Reg,
}

impl Region {
    pub fn new(function: &Function, nest: Nest, tails: &Tails, position: Reg) -> Self {
        let tail = |id: &BlockId| tails.get(id).map_or(&[][..], Vec::as_slice);
        let mut blocks: Vec<_> =
            nest.order.iter().flat_map(|id| [id].into_iter().chain(tail(id))).copied().collect();
        let mut positions: FxHashMap<_, _> = blocks.iter().copied().zip(0..).collect();
        let span = |id: &BlockId| positions[id]..positions[id] + 1 + tail(id).len();
        let syncs = |id: &&BlockId| function.blocks[**id].has(Op::is_sync_point);
        let loops: Vec<_> = (nest.loops.iter().filter(|each| each.has(function, Op::is_sync_point)))
            .filter_map(|each| {
                each.blocks.iter().map(span).reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))
            })
            .collect();
        let spans = blocks.iter().filter(syncs).map(span).chain(loops.clone());
        let cuts: BTreeSet<_> =
            spans.flat_map(|span| [span.start, span.end]).chain([0, blocks.len()]).collect();
        let steps = cuts.iter().zip(cuts.iter().skip(1)).map(|(&start, &end)| start..end).collect();

        for to in blocks.clone().into_iter().flat_map(|id| function.blocks[id].terminator.targets()) {
            positions.entry(to).or_insert_with(|| {
                blocks.push(to);
                blocks.len() - 1
            });
        }
        Self { blocks, positions, steps, loops, position }
    }

    pub fn straighten(&self, function: &mut Function, predecessors: &[Vec<BlockId>], votes: Reg) {
        let own = self.steps.last().map_or(0, |step| step.end);
        let outsiders = self.blocks[..own].iter().flat_map(|&id| &predecessors[id]);
        let is_own = |id: &BlockId| self.positions.get(id).is_some_and(|&position| position < own);
        let outsiders: BTreeSet<_> = outsiders.copied().filter(|id| !is_own(id)).collect();
        let headers: FxHashSet<_> = self.loops.iter().map(|each| each.start).collect();
        // Going round a loop that has sync points leaves the step, even if it starts there.
        let stays = |step: &Range<usize>, to| step.contains(&to) && !headers.contains(&to);

        function.build(|b| {
            let starts: Vec<_> = (0..=self.steps.len()).map(|_| b.new_block()).collect();
            let ends: Vec<_> = self.steps.iter().map(|_| b.new_block()).collect();
            let (mut resumed, mut may_return) = (BTreeSet::new(), false);
            for from in outsiders {
                resumed.extend(self.divert(b, from, starts[0], |to| to < own));
            }
            for (step, &end) in self.steps.iter().zip(&ends) {
                for &from in &self.blocks[step.clone()] {
                    resumed.extend(self.divert(b, from, end, |to| !stays(step, to)));
                    if b.edit(|function| function.blocks[from].terminator.targets().is_empty()) {
                        b.move_to(from);
                        b.set(self.position, RETURNED);
                        b.jump(end);
                        may_return = true;
                    }
                }
            }

            let mut loops_by_end = BTreeMap::<_, Vec<_>>::new();
            self.loops.iter().rev().for_each(|each| loops_by_end.entry(each.end).or_default().push(each));
            let mut rounds = FxHashMap::default();
            for (number, step) in self.steps.iter().enumerate() {
                b.move_to(starts[number]);
                rounds.insert(step.start, starts[number]);
                self.hoist_sync_point(b, step.start);
                self.resume(b, resumed.range(step.clone()), ends[number]);
                b.move_to(ends[number]);
                for each in loops_by_end.get(&step.end).into_iter().flatten() {
                    let inside = b.ult(b.sub(self.position, each.start as i64), each.len() as i64);
                    let (again, after) = (together::any(b, votes, inside), b.new_block());
                    b.terminate(Terminator::Branch(again, [rounds[&each.start], after]));
                    b.move_to(after);
                }
                b.jump(starts[number + 1]);
            }

            // All threads leave the same way.
            let mut exits = resumed.range(own..);
            let last = if may_return { None } else { exits.next_back() };
            b.move_to(starts[self.steps.len()]);
            self.resume(b, exits, last.map_or_else(|| b.new_block(), |&exit| self.blocks[exit]));
        });
    }

    /// Makes the edges from a block to the positions that are `chosen` note them and go `via` another. Returns them.
    fn divert(&self, b: &Builder, from: BlockId, via: BlockId, chosen: impl Fn(usize) -> bool) -> Vec<usize> {
        let mut terminator = b.edit(|function| function.blocks[from].terminator.clone());
        let mut diverted = Vec::new();
        terminator.retarget(|to| {
            let Some(&position) = self.positions.get(&to).filter(|&&position| chosen(position)) else {
                return to;
            };
            diverted.push(position);
            b.move_to(b.new_block());
            b.set(self.position, position as i64);
            b.jump(via);
            b.current_block()
        });
        b.move_to(from);
        b.terminate(terminator);
        diverted
    }

    /// If a block is a sync point, runs it for every thread, and leaves the block only its result to take.
    fn hoist_sync_point(&self, b: &Builder, position: usize) {
        let id = self.blocks[position];
        let taken = b.edit(|function| function.blocks[id].insts.pop_if(|inst| inst.op.is_sync_point()));
        let Some(mut inst) = taken else { return };
        let is_there = b.eq(self.position, position as i64);
        for (index, arg) in inst.args.iter_mut().enumerate() {
            if index == 0 || arg.reg().is_some() {
                *arg = b.select(is_there, *arg, 0);
            }
        }
        if let Some(result) = inst.results.first_mut() {
            let for_all = b.new_reg(b.type_of(*result));
            let take = Inst::copy(std::mem::replace(result, for_all), for_all.into());
            b.edit(|function| function.blocks[id].insts.push(take));
        }
        b.push(inst);
    }

    /// Sends the threads that are at one of `positions` there, and the others to `default`.
    fn resume<'a>(&self, b: &Builder, positions: impl Iterator<Item = &'a usize>, default: BlockId) {
        let cases = positions.map(|&position| (position as u64, self.blocks[position])).collect();
        b.terminate(Terminator::Switch { value: self.position.into(), cases, default });
    }
}

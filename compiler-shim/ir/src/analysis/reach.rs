//! What can run before or after what.

use std::ops::Range;

use super::nest::Nest;
use crate::ir::{BlockId, Function, Inst, Op};

/// An instruction's block, and its index there. The index past the last stands for the terminator.
pub type Position = (BlockId, usize);

/// Each instruction with its position.
pub fn positions(function: &Function) -> impl Iterator<Item = (Position, &Inst)> {
    let blocks = function.blocks.iter().enumerate();
    blocks
        .flat_map(|(id, block)| block.insts.iter().enumerate().map(move |(index, inst)| ((id, index), inst)))
}

/// A fact that holds at a position if it holds on any path through it.
pub struct Flow {
    /// The blocks that it has followed paths through. Elsewhere the fact is taken not to hold.
    window: Range<BlockId>,
    facts: Vec<Vec<bool>>,
}

impl Flow {
    /// `step` gives the fact after an instruction from the fact before it.
    pub fn forward(function: &Function, step: impl Fn(Position, &Inst, bool) -> bool) -> Self {
        Self::within(function, 0..function.blocks.len()).run_forward(function, [], step)
    }

    /// `step` gives the fact before an instruction from the fact after it.
    pub fn backward(function: &Function, nest: &Nest, step: impl Fn(Position, &Inst, bool) -> bool) -> Self {
        Self::within(function, 0..function.blocks.len()).run_backward(function, nest, step)
    }

    /// A start for a flow that keeps to these blocks.
    pub fn within(function: &Function, window: Range<BlockId>) -> Self {
        let facts = function.blocks[window.clone()].iter().map(|block| vec![false; block.insts.len() + 1]);
        Self { window, facts: facts.collect() }
    }

    /// A start at which the fact holds at this position.
    pub fn holding_at(mut self, position: Position) -> Self {
        self.set(position);
        self
    }

    /// As [`Self::forward`], where the fact also holds at the start of the blocks in `starts`.
    pub fn run_forward(
        mut self,
        function: &Function,
        starts: impl IntoIterator<Item = BlockId>,
        step: impl Fn(Position, &Inst, bool) -> bool,
    ) -> Self {
        starts.into_iter().for_each(|id| _ = self.set((id, 0)));
        let mut pending = Vec::from_iter(self.window.clone().rev());
        while let Some(id) = pending.pop() {
            let (block, facts) = (&function.blocks[id], &mut self.facts[id - self.window.start]);
            for (index, inst) in block.insts.iter().enumerate() {
                facts[index + 1] = step((id, index), inst, facts[index]);
            }
            if facts[block.insts.len()] {
                pending.extend(block.terminator.targets().into_iter().filter(|&to| self.set((to, 0))));
            }
        }
        self
    }

    pub fn run_backward(
        mut self,
        function: &Function,
        nest: &Nest,
        step: impl Fn(Position, &Inst, bool) -> bool,
    ) -> Self {
        let mut pending = Vec::from_iter(self.window.clone());
        while let Some(id) = pending.pop() {
            let facts = &mut self.facts[id - self.window.start];
            for (index, inst) in function.blocks[id].insts.iter().enumerate().rev() {
                facts[index] = step((id, index), inst, facts[index + 1]);
            }
            if facts[0] {
                let is_new = |&from: &BlockId| self.set((from, function.blocks[from].insts.len()));
                pending.extend(nest.predecessors[id].iter().copied().filter(is_new));
            }
        }
        self
    }

    /// Returns whether that is news.
    fn set(&mut self, (block, index): Position) -> bool {
        self.window.contains(&block)
            && !std::mem::replace(&mut self.facts[block - self.window.start][index], true)
    }

    pub fn before(&self, (block, index): Position) -> bool {
        self.window.contains(&block) && self.facts[block - self.window.start][index]
    }

    /// The positions at which it holds.
    pub fn positions(&self) -> impl Iterator<Item = Position> {
        let blocks = self.window.clone().zip(&self.facts);
        blocks.flat_map(|(id, facts)| {
            (0..facts.len()).filter(|&index| facts[index]).map(move |index| (id, index))
        })
    }

    /// For each block of its window, whether it holds at the start.
    pub fn at_starts(&self) -> Vec<bool> {
        self.facts.iter().map(|block| block[0]).collect()
    }
}

/// For each block, whether an operation that is `wanted` can run in it or after it.
pub fn reaching(function: &Function, nest: &Nest, wanted: impl Fn(Op) -> bool) -> Vec<bool> {
    Flow::backward(function, nest, |_, inst, later| later || wanted(inst.op)).at_starts()
}

/// The stretches of code between barriers. Threads in different intervals never run at the same time.
pub struct Intervals(Vec<Vec<usize>>);

impl Intervals {
    pub fn new(function: &Function) -> Self {
        let (mut numbers, mut count) = (Vec::new(), 0);
        for block in &function.blocks {
            let mut within = vec![count];
            for inst in &block.insts {
                count += usize::from(inst.op.is_barrier());
                within.push(count);
            }
            count += 1;
            numbers.push(within);
        }
        let mut connected = petgraph::unionfind::UnionFind::new(count);
        for (block, within) in function.blocks.iter().zip(&numbers) {
            let targets = block.terminator.targets().into_iter();
            targets.for_each(|to| _ = connected.union(within[block.insts.len()], numbers[to][0]));
        }
        numbers.iter_mut().flatten().for_each(|number| *number = connected.find_mut(*number));
        Self(numbers)
    }

    pub fn of(&self, (block, index): Position) -> usize {
        self.0[block][index]
    }
}

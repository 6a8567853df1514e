//! What can run before or after what.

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
pub struct Flow(Vec<Vec<bool>>);

impl Flow {
    /// `step` gives the fact after an instruction from the fact before it.
    pub fn forward(function: &Function, step: impl Fn(Position, &Inst, bool) -> bool) -> Self {
        Self::forward_from(function, [], step)
    }

    /// The same, where the fact also holds at the start of these blocks.
    pub fn forward_from(
        function: &Function,
        starts: impl IntoIterator<Item = BlockId>,
        step: impl Fn(Position, &Inst, bool) -> bool,
    ) -> Self {
        let mut flow = Self::nowhere(function);
        starts.into_iter().for_each(|id| flow.0[id][0] = true);
        let mut pending = Vec::from_iter((0..function.blocks.len()).rev());
        while let Some(id) = pending.pop() {
            let block = &function.blocks[id];
            for (index, inst) in block.insts.iter().enumerate() {
                flow.0[id][index + 1] = step((id, index), inst, flow.0[id][index]);
            }
            if flow.0[id][block.insts.len()] {
                let targets = block.terminator.targets().into_iter();
                pending.extend(targets.filter(|&to| !std::mem::replace(&mut flow.0[to][0], true)));
            }
        }
        flow
    }

    /// `step` gives the fact before an instruction from the fact after it.
    pub fn backward(function: &Function, nest: &Nest, step: impl Fn(Position, &Inst, bool) -> bool) -> Self {
        let mut flow = Self::nowhere(function);
        let mut pending = Vec::from_iter(0..function.blocks.len());
        while let Some(id) = pending.pop() {
            for (index, inst) in function.blocks[id].insts.iter().enumerate().rev() {
                flow.0[id][index] = step((id, index), inst, flow.0[id][index + 1]);
            }
            if flow.0[id][0] {
                let is_new = |&from: &BlockId| {
                    !std::mem::replace(&mut flow.0[from][function.blocks[from].insts.len()], true)
                };
                pending.extend(nest.predecessors[id].iter().copied().filter(is_new));
            }
        }
        flow
    }

    fn nowhere(function: &Function) -> Self {
        Self(function.blocks.iter().map(|block| vec![false; block.insts.len() + 1]).collect())
    }

    pub fn before(&self, (block, index): Position) -> bool {
        self.0[block][index]
    }

    /// For each block, whether it holds at the start.
    pub fn at_starts(&self) -> Vec<bool> {
        self.0.iter().map(|block| block[0]).collect()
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

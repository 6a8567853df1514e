//! How a function's blocks nest: its loops, and under which branch or after which loop each block stands.

use std::ops::{Range, RangeInclusive};

use smallvec::SmallVec;

use super::dominators::Dominators;
use crate::ir::{BlockId, Function, Inst, Terminator};
use crate::{Result, limits};

#[derive(Clone, Copy, Debug)]
pub struct Loop {
    /// The one block outside it that leads to its header.
    pub preheader: BlockId,
    pub header: BlockId,
    /// The one block inside it that leads to its header.
    pub latch: BlockId,
    /// The index of the loop around it.
    pub parent: Option<usize>,
}

impl Loop {
    pub fn blocks(&self) -> RangeInclusive<BlockId> {
        self.header..=self.latch
    }

    pub fn contains(&self, block: BlockId) -> bool {
        self.blocks().contains(&block)
    }

    pub fn insts<'a>(&self, function: &'a Function) -> impl Iterator<Item = &'a Inst> + use<'a> {
        function.blocks[self.blocks()].iter().flat_map(|block| &block.insts)
    }

    /// The edges that leave it.
    pub fn exits(self, function: &Function) -> impl Iterator<Item = (BlockId, BlockId)> {
        let edges =
            |from: BlockId| function.blocks[from].terminator.targets().into_iter().map(move |to| (from, to));
        self.blocks().flat_map(edges).filter(move |&(_, to)| to > self.latch)
    }
}

/// A block's parent in the nest. Anchors on one path from the entry sort from the outermost to the innermost.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Anchor {
    pub block: BlockId,
    pub part: Part,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    /// The loop that the anchor's block heads: the outermost that holds the immediate dominator, and not the child.
    Loop,
    /// The anchor's block is the immediate dominator.
    Terminator,
}

pub struct Nest {
    pub predecessors: Vec<SmallVec<[BlockId; 2]>>,
    pub dominators: Dominators,
    /// In the order of their headers, so outer loops come before inner ones.
    pub loops: Vec<Loop>,
    /// For each block, the index of the innermost loop that holds it.
    pub loop_of: Vec<Option<usize>>,
    /// The entry's is itself.
    pub anchors: Vec<Anchor>,
}

impl Nest {
    /// Of a function whose blocks are as canonical form has them.
    pub fn new(function: &Function) -> Self {
        Self::within_limits(function).expect("canonical form checks the depth of loops")
    }

    /// It is enough here that loops have their preheaders and latches, and that only latches lead backwards.
    pub fn within_limits(function: &Function) -> Result<Self> {
        let predecessors = function.predecessors();
        let dominators = Dominators::new(&predecessors);
        let (mut loops, mut loop_of) = (Vec::new(), vec![None; predecessors.len()]);
        for (header, from) in predecessors.iter().enumerate() {
            if let [preheader, latch] = from[..]
                && latch >= header
            {
                loop_of[header] = Some(loops.len());
                loops.push(Loop { preheader, header, latch, parent: None });
            }
        }
        // A loop holds what reaches its latch without passing its header. Inner loops are found first.
        let mut heights = vec![1; loops.len()];
        for index in (0..loops.len()).rev() {
            let mut pending = vec![loops[index].latch];
            while let Some(block) = pending.pop() {
                match std::iter::successors(loop_of[block], |&inner| loops[inner].parent).last() {
                    None => {
                        loop_of[block] = Some(index);
                        pending.extend(&predecessors[block]);
                    }
                    Some(inner) if inner != index => {
                        loops[inner].parent = Some(index);
                        heights[index] = heights[index].max(heights[inner] + 1);
                        pending.push(loops[inner].preheader);
                    }
                    Some(_) => {}
                }
            }
            limits::NESTING.check(heights[index])?;
        }

        let mut nest = Self { predecessors, dominators, loops, loop_of, anchors: Vec::new() };
        nest.anchors = (0..function.blocks.len()).map(|id| nest.find_anchor(id)).collect();
        Ok(nest)
    }

    fn find_anchor(&self, block: BlockId) -> Anchor {
        let dominator = self.dominators.immediate[block];
        let left = self.loops_around(dominator).take_while(|&index| Some(index) != self.loop_of[block]);
        match left.last().filter(|_| self.headed_by(block).is_none()) {
            Some(index) => Anchor { block: self.loops[index].header, part: Part::Loop },
            None => Anchor { block: dominator, part: Part::Terminator },
        }
    }

    /// The indexes of the loops that hold `block`, from the innermost.
    pub fn loops_around(&self, block: BlockId) -> impl Iterator<Item = usize> {
        std::iter::successors(self.loop_of[block], |&inner| self.loops[inner].parent)
    }

    /// The fewest consecutive blocks that hold these, and every path from one of them to another.
    pub fn hull(&self, blocks: impl Iterator<Item = BlockId>) -> Range<BlockId> {
        let with_loops =
            blocks.map(|id| self.loops_around(id).last().map_or(id..=id, |index| self.loops[index].blocks()));
        let (first, last) = with_loops
            .fold((BlockId::MAX, 0), |(first, last), each| (first.min(*each.start()), last.max(*each.end())));
        first..last + 1
    }

    /// Whether `block` can use a value that is set in `home`. One that outlived its loop would have to be kept apart for
    /// each lane.
    pub fn is_in_scope(&self, home: BlockId, block: BlockId) -> bool {
        self.loop_of[home].is_none_or(|index| self.loops[index].contains(block))
            && self.dominators.dominates(home, block)
    }

    /// The loop whose header is `block`.
    pub fn headed_by(&self, block: BlockId) -> Option<&Loop> {
        self.loop_of[block].map(|index| &self.loops[index]).filter(|each| each.header == block)
    }

    /// Each block before those anchored at it, and those after a loop behind all of the loop's own.
    pub fn program_order(&self) -> Vec<BlockId> {
        let mut children = vec![SmallVec::<[BlockId; 2]>::new(); self.anchors.len()];
        for part in [Part::Terminator, Part::Loop] {
            let anchored = self.anchors.iter().enumerate().skip(1).filter(|(_, anchor)| anchor.part == part);
            anchored.for_each(|(id, anchor)| children[anchor.block].push(id));
        }
        let (mut order, mut pending) = (Vec::new(), vec![0]);
        while let Some(id) = pending.pop() {
            order.push(id);
            pending.extend(children[id].iter().rev());
        }
        order
    }

    /// For each block, whether every thread runs it, and in a loop does so in every round.
    pub fn on_every_path(&self, function: &Function) -> Vec<bool> {
        let mut always = self.post_dominates_anchor(function, |_| true);
        (1..always.len()).for_each(|id| always[id] &= always[self.anchors[id].block]);
        always
    }

    /// For each block, whether it post-dominates its anchor within one round of their loop: every thread that passes
    /// the anchor comes to it. Threads that leave the blocks that `count` are ignored.
    pub fn post_dominates_anchor(&self, function: &Function, count: impl Fn(BlockId) -> bool) -> Vec<bool> {
        // The furthest target of the edges from each block, and then from its whole subtree, which is contiguous.
        let furthest = |(id, block): (BlockId, &crate::ir::Block)| match block.terminator {
            Terminator::Return(_) | Terminator::Exit if count(id) => BlockId::MAX,
            _ => block.terminator.targets().into_iter().filter(|&to| count(to)).max().unwrap_or(0),
        };
        let mut so_far: Vec<_> = function.blocks.iter().enumerate().map(furthest).collect();
        let mut from_subtree = so_far.clone();
        for (id, anchor) in self.anchors.iter().enumerate().rev() {
            from_subtree[anchor.block] = from_subtree[anchor.block].max(from_subtree[id]);
        }
        let mut passed = vec![true];
        for (id, anchor) in self.anchors.iter().enumerate().skip(1) {
            passed.push(so_far[anchor.block] <= id);
            so_far[anchor.block] = so_far[anchor.block].max(from_subtree[id]);
        }
        passed
    }
}

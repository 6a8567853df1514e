//! The smallest stretches of code that hold every place where a thread may have to overtake one that waits for it.

use std::ops::Range;

use crate::analysis::divergence::Divergence;
use crate::analysis::nest::Nest;
use crate::analysis::reach::Position;
use crate::ir::{Block, BlockId, Function, Inst, Terminator};

/// The code from the terminator of block `after` up to, but not including, `end`.
///
/// Once [`cover`] has widened it, the whole group comes in at that terminator, and leaves at `end` or by returning.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Region {
    pub after: BlockId,
    /// Past the last block if threads return inside it.
    pub end: Position,
}

impl Region {
    pub fn whole(function: &Function) -> Self {
        Self { after: 0, end: (function.blocks.len(), 0) }
    }

    /// One block up to the instruction at `position`, and with that.
    pub fn up_to((id, index): Position) -> Self {
        Self { after: id.saturating_sub(1), end: (id, index + 1) }
    }

    pub fn union(self, other: Self) -> Self {
        Self { after: self.after.min(other.after), end: self.end.max(other.end) }
    }

    /// The blocks that lie wholly in it.
    pub fn blocks(self) -> Range<BlockId> {
        self.after + 1..self.end.0
    }

    pub fn insts(self, function: &Function) -> impl Iterator<Item = (BlockId, &Inst)> {
        let blocks = function.blocks.iter().enumerate().take(self.end.0 + 1).skip(self.after + 1);
        blocks.flat_map(move |(id, block)| {
            let count = if id == self.end.0 { self.end.1 } else { block.insts.len() };
            block.insts.iter().take(count).map(move |inst| (id, inst))
        })
    }

    /// Grows until it has one way in and one way out, at which no thread is apart from its group.
    fn widened(mut self, function: &Function, nest: &Nest, divergence: &Divergence) -> Self {
        let count = function.blocks.len();
        // The blocks whose edges to the next have been looked at.
        let mut seen = self.after..self.after;
        loop {
            let id = match () {
                () if seen.end < self.end.0 => {
                    seen.end += 1;
                    seen.end - 1
                }
                () if seen.start > self.after => {
                    seen.start -= 1;
                    seen.start
                }
                () if self.after > 0 && divergence.is_divergent(self.after) => {
                    self.after -= 1;
                    continue;
                }
                () if self.end.0 < count && divergence.is_divergent(self.end.0) => {
                    self.end = (self.end.0 + 1, 0);
                    continue;
                }
                () => return self,
            };
            let targets = function.blocks[id].terminator.targets();
            let returns = targets.is_empty().then_some(count);
            let sources = nest.predecessors.get(id + 1).into_iter().flatten();
            for to in targets.into_iter().chain(returns).chain(sources.map(|from| from + 1)) {
                self = self.union(Self { after: to - 1, end: (to, 0) });
            }
        }
    }
}

/// Regions that do not overlap, in program order, which between them hold each of the `spans`.
pub fn cover(
    function: &Function,
    nest: &Nest,
    divergence: &Divergence,
    mut spans: Vec<Region>,
) -> Vec<Region> {
    spans.sort_unstable();
    let mut regions = Vec::<Region>::new();
    for span in spans {
        if regions.last().is_some_and(|&last| last.union(span) == last) {
            continue;
        }
        let mut region = span.widened(function, nest, divergence);
        while let Some(earlier) = regions.pop_if(|earlier| earlier.end.0 > region.after) {
            region = region.union(earlier);
        }
        regions.push(region);
    }
    regions
}

/// Splits blocks so that each region is a range of whole ones, which is entered at its first and left to the block after
/// its last. The blocks stay in program order.
pub fn isolate(function: &mut Function, regions: &[Region]) -> Vec<Range<BlockId>> {
    let count = function.blocks.len();
    let mut cuts = vec![Vec::new(); count + 1];
    for region in regions {
        cuts[region.after].push(function.blocks[region.after].insts.len());
        cuts[region.end.0].push(region.end.1);
    }
    let (mut order, mut bounds) = (Vec::new(), Vec::new());
    for (id, cuts) in cuts[..count].iter().enumerate() {
        order.push(id);
        let mut done = 0;
        for &cut in cuts {
            let (head, tail) = (order[order.len() - 1], function.blocks.len());
            let block = &mut function.blocks[head];
            let insts = block.insts.split_off((cut - done).min(block.insts.len()));
            let terminator = std::mem::replace(&mut block.terminator, Terminator::jump(tail));
            function.blocks.push(Block { parameters: Vec::new(), insts, terminator });
            bounds.push(order.len());
            order.push(tail);
            done = cut;
        }
    }
    function.reorder(&order);
    bounds.push(order.len());
    bounds.as_chunks().0.iter().map(|&[first, end]| first..end).collect()
}

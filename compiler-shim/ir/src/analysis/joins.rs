//! Where the paths from a block meet again: the post-dominator tree.

use petgraph::algo::dominators::simple_fast;
use petgraph::graph::{DiGraph, NodeIndex};

use super::loops::Loop;
use crate::ir::{BlockId, Function};

/// The root, one past the last block, is the end of the kernel.
pub struct Joins {
    /// The first block that every path from this one reaches.
    pub after: Vec<BlockId>,
    pub depth: Vec<usize>,
}

impl Joins {
    pub fn new(function: &Function) -> Self {
        Self::among(function, &[], &vec![true; function.blocks.len()])
    }

    /// Follows only the edges to blocks that `count`.
    pub fn among(function: &Function, loops: &[Loop], count: &[bool]) -> Self {
        // No exit of a last loop counts, yet its paths need an end to meet before.
        let is_last = |each: &&Loop| each.exits(function).iter().all(|&(_, to)| !count[to]);
        let end = function.blocks.len();
        let last_headers = loops.iter().filter(is_last).map(|each| each.entries[0]);
        let mut edges: Vec<_> = last_headers.chain([end]).map(|id| (end as u32, id as u32)).collect();
        for (id, block) in function.blocks.iter().enumerate() {
            let mut targets = block.terminator.targets();
            targets.retain(|&mut target| count[target]);
            edges.extend(
                targets.iter().chain(targets.is_empty().then_some(&end)).map(|&to| (to as u32, id as u32)),
            );
        }
        let tree = simple_fast(&DiGraph::<(), ()>::from_edges(edges), NodeIndex::new(end));
        let after: Vec<_> = (0..end)
            .map(|id| tree.immediate_dominator(NodeIndex::new(id)).map_or(end, NodeIndex::index))
            .collect();

        let mut children = vec![Vec::new(); end + 1];
        after.iter().enumerate().for_each(|(id, &parent)| children[parent].push(id));
        let (mut depth, mut pending) = (vec![0; end + 1], vec![end]);
        while let Some(parent) = pending.pop() {
            children[parent].iter().for_each(|&child| depth[child] = depth[parent] + 1);
            pending.extend(&children[parent]);
        }
        Self { after, depth }
    }

    /// Whether every path from `block` reaches `join`.
    pub fn leads_to(&self, mut block: BlockId, join: BlockId) -> bool {
        while self.depth[block] > self.depth[join] {
            block = self.after[block];
        }
        block == join
    }
}

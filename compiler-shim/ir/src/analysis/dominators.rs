//! The dominator tree: a block dominates those that cannot be reached without passing it.

use smallvec::SmallVec;

use crate::ir::BlockId;

pub struct Dominators {
    /// Each block's immediate dominator. The entry is its own.
    pub immediate: Vec<BlockId>,
    /// The numbers of each block's subtree in a preorder walk.
    subtree: Vec<std::ops::Range<usize>>,
}

impl Dominators {
    /// Only loops' back edges may lead to an earlier block, and every block must be reachable.
    pub fn new(predecessors: &[SmallVec<[BlockId; 2]>]) -> Self {
        let count = predecessors.len();
        let mut immediate = vec![0; count];
        for id in 1..count {
            // Taking the latest first climbs a long chain only once.
            let forward = predecessors[id].iter().rev().copied().filter(|&from| from < id);
            let common = forward.reduce(|mut one, mut other| {
                while one != other {
                    (one, other) = (one.min(other), immediate[one.max(other)]);
                }
                one
            });
            immediate[id] = common.unwrap_or(0);
        }

        let mut sizes = vec![1; count];
        (1..count).rev().for_each(|id| sizes[immediate[id]] += sizes[id]);
        let (mut subtree, mut next) = (vec![0..count; count], vec![1; count]);
        for id in 1..count {
            let start = next[immediate[id]];
            next[immediate[id]] += sizes[id];
            (subtree[id], next[id]) = (start..start + sizes[id], start + 1);
        }
        Self { immediate, subtree }
    }

    /// A block dominates itself.
    pub fn dominates(&self, one: BlockId, other: BlockId) -> bool {
        self.subtree[one].contains(&self.subtree[other].start)
    }

    /// The block, and then its dominators from the nearest to the entry.
    pub fn of(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        std::iter::successors(Some(block), |&id| (id != 0).then(|| self.immediate[id]))
    }
}

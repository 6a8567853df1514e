//! A function's loops, and an order of its blocks that follows them.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{BlockId, Function, Inst, Op};
use crate::{Result, limits};

pub struct Loop {
    pub blocks: Vec<BlockId>,
    /// Where it is entered from outside: one header, unless it is irreducible.
    pub entries: Vec<BlockId>,
}

impl Loop {
    pub fn insts<'a>(&'a self, function: &'a Function) -> impl Iterator<Item = &'a Inst> {
        self.blocks.iter().flat_map(|&id| &function.blocks[id].insts)
    }

    pub fn has(&self, function: &Function, wanted: impl Fn(Op) -> bool) -> bool {
        self.insts(function).any(|inst| wanted(inst.op))
    }

    /// The edges that leave it.
    pub fn exits(&self, function: &Function) -> Vec<(BlockId, BlockId)> {
        let inside: FxHashSet<_> = self.blocks.iter().collect();
        let edges = |&from: &BlockId| {
            function.blocks[from].terminator.targets().into_iter().map(move |to| (from, to))
        };
        self.blocks.iter().flat_map(edges).filter(|(_, to)| !inside.contains(to)).collect()
    }
}

pub struct Nest {
    /// Only back edges go against this order, and each loop's blocks stand together, its header first.
    pub order: Vec<BlockId>,
    /// Outer loops before inner ones.
    pub loops: Vec<Loop>,
}

impl Nest {
    /// The function must have no unreachable blocks.
    pub fn new(function: &Function) -> Result<Self> {
        Self::among(&function.predecessors(), &Vec::from_iter(0..function.blocks.len()))
    }

    /// Of these blocks, and the edges between them.
    pub fn among(predecessors: &[Vec<BlockId>], blocks: &[BlockId]) -> Result<Self> {
        let mut nest = Self { order: Vec::new(), loops: Vec::new() };
        nest.decompose(predecessors, blocks, &FxHashSet::default(), 0)?;
        Ok(nest)
    }

    /// Without the edges to its `entries`, the cycles left in a loop are its inner loops.
    fn decompose(
        &mut self,
        predecessors: &[Vec<BlockId>],
        blocks: &[BlockId],
        entries: &FxHashSet<BlockId>,
        depth: u64,
    ) -> Result<()> {
        limits::NESTING.check(depth)?;
        let mut graph = DiGraph::<BlockId, ()>::new();
        let nodes: FxHashMap<_, _> = blocks.iter().map(|&block| (block, graph.add_node(block))).collect();
        for block in blocks.iter().filter(|block| !entries.contains(block)) {
            for &from in predecessors[*block].iter().filter_map(|from| nodes.get(from)) {
                graph.add_edge(from, nodes[block], ());
            }
        }
        for component in kosaraju_scc(&graph).into_iter().rev() {
            let members: Vec<_> = component.iter().map(|&node| graph[node]).collect();
            if members.len() == 1 && !graph.contains_edge(component[0], component[0]) {
                self.order.push(members[0]);
                continue;
            }
            let inside: FxHashSet<_> = members.iter().collect();
            let is_entry = |block: &BlockId| predecessors[*block].iter().any(|from| !inside.contains(from));
            let entries: Vec<_> = members.iter().copied().filter(is_entry).collect();
            let entry_set = entries.iter().copied().collect();
            self.loops.push(Loop { blocks: members.clone(), entries });
            self.decompose(predecessors, &members, &entry_set, depth + 1)?;
        }
        Ok(())
    }
}

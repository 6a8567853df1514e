//! What leads to what: blocks through their edges, and registers through the instructions that read them.

use crate::ir::{Function, Op, Reg};

/// For each block, whether a path from the entry leads to it.
pub fn reachable(function: &Function) -> Vec<bool> {
    let (mut reached, mut pending) = (vec![false; function.blocks.len()], vec![0]);
    while let Some(block) = pending.pop() {
        if !std::mem::replace(&mut reached[block], true) {
            pending.extend(function.blocks[block].terminator.targets());
        }
    }
    reached
}

/// For each block, whether an operation that is `wanted` can run in it or after it.
pub fn reaching(function: &Function, wanted: impl Fn(Op) -> bool) -> Vec<bool> {
    reaching_before(function, wanted, |_| false)
}

/// The same, by paths that pass no block with an operation that `stops` them.
pub fn reaching_before(
    function: &Function,
    wanted: impl Fn(Op) -> bool,
    stops: impl Fn(Op) -> bool,
) -> Vec<bool> {
    let predecessors = function.predecessors();
    let mut reaches = vec![false; function.blocks.len()];
    let open: Vec<_> = function.blocks.iter().map(|block| !block.has(&stops)).collect();
    let mut pending: Vec<_> = (0..reaches.len()).filter(|&id| function.blocks[id].has(&wanted)).collect();
    while let Some(block) = pending.pop() {
        if open[block] && !std::mem::replace(&mut reaches[block], true) {
            pending.extend(&predecessors[block]);
        }
    }
    reaches
}

/// For each register, whether it is one of `sources` or is computed from one.
pub fn computed_from(function: &Function, sources: impl Iterator<Item = Reg>) -> Vec<bool> {
    let readers = function.readers();
    let (mut computed, mut pending) = (vec![false; function.types.len()], Vec::from_iter(sources));
    while let Some(reg) = pending.pop() {
        if !std::mem::replace(&mut computed[reg.index()], true) {
            pending.extend(readers[reg.index()].iter().filter_map(|reader| reader.1.result()));
        }
    }
    computed
}

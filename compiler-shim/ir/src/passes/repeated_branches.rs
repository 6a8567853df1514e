//! Joins `if (c) a; if (c) b;` into one branch, as the parts of a fused kernel and unrolled rounds often allow.

use crate::analysis::dominators::Dominators;
use crate::ir::{Function, Op, Terminator};

pub fn run(function: &mut Function) {
    // Lanes would no longer rejoin between the two.
    if function.has(Op::is_sync_point) {
        return;
    }
    let predecessors = function.predecessors();
    let dominators = Dominators::new(&predecessors);
    let mut shortcuts = Vec::new();
    for (id, block) in function.blocks.iter().enumerate() {
        if let ([], [], [_, _, ..]) = (&block.parameters[..], &block.insts[..], &predecessors[id][..])
            && let Terminator::Branch(condition, targets) = block.terminator
            && let Terminator::Branch(earlier, arms) = function.blocks[dominators.immediate[id]].terminator
            && earlier == condition
            && predecessors[id].iter().all(|&from| from < id)
        {
            let side = |from| arms.iter().position(|&arm| dominators.dominates(arm, from));
            shortcuts.extend(predecessors[id].iter().filter_map(|&from| Some((from, targets[side(from)?]))));
        }
    }
    shortcuts.into_iter().for_each(|(from, to)| function.blocks[from].terminator = Terminator::jump(to));
}

//! Removes what cannot run or is never used, and joins blocks that always follow one another.

use crate::Result;
use crate::analysis::loops::Nest;
use crate::analysis::reach::reachable;
use crate::ir::{BlockId, Function, Inst, Terminator, Value};

pub fn run(function: &mut Function) {
    fold_branches(function);
    remove_unreachable(function);
    join_blocks(function);
    remove_unreachable(function);
    remove_unused(function);
}

/// Puts each block after those that dominate it, as SPIR-V requires and as reads best in C.
pub fn order_blocks(function: &mut Function) -> Result<()> {
    let order = Nest::new(function)?.order;
    keep_blocks(function, &order);
    Ok(())
}

fn fold_branches(function: &mut Function) {
    for block in &mut function.blocks {
        block.terminator = Terminator::Jump(match block.terminator {
            Terminator::Branch(Value::Const(_, bits), targets) => targets[usize::from(bits == 0)],
            Terminator::Branch(_, [one, other]) if one == other => one,
            Terminator::Switch { ref cases, default, .. } if cases.is_empty() => default,
            _ => continue,
        });
    }
}

pub fn remove_unreachable(function: &mut Function) {
    let reached = reachable(function);
    keep_blocks(function, &(0..reached.len()).filter(|&block| reached[block]).collect::<Vec<_>>());
}

fn keep_blocks(function: &mut Function, order: &[BlockId]) {
    let mut renumbered = vec![0; function.blocks.len()];
    order.iter().enumerate().for_each(|(new, &old)| renumbered[old] = new);
    function.blocks = order.iter().map(|&old| std::mem::take(&mut function.blocks[old])).collect();
    function.blocks.iter_mut().for_each(|block| block.terminator.retarget(|old| renumbered[old]));
}

fn join_blocks(function: &mut Function) {
    let predecessors = function.predecessors();
    let follows = |function: &Function, id: BlockId| matches!(predecessors[id][..], [only] if matches!(function.blocks[only].terminator, Terminator::Jump(_)));
    let heads: Vec<_> = (0..function.blocks.len()).filter(|&id| !follows(function, id)).collect();
    for head in heads {
        while let Terminator::Jump(next) = function.blocks[head].terminator
            && predecessors[next].len() == 1
        {
            let next = std::mem::take(&mut function.blocks[next]);
            function.blocks[head].insts.extend(next.insts);
            function.blocks[head].terminator = next.terminator;
        }
    }
}

fn remove_unused(function: &mut Function) {
    let writers = function.writers();
    let mut pending: Vec<_> =
        function.insts().filter(|inst| inst.op.has_effects()).flat_map(Inst::used_regs).collect();
    pending.extend(function.blocks.iter().flat_map(|block| block.terminator.used_regs()));
    let mut used = vec![false; function.types.len()];
    while let Some(reg) = pending.pop() {
        if !std::mem::replace(&mut used[reg.index()], true) {
            pending.extend(writers[reg.index()].iter().flat_map(|inst| inst.used_regs()));
        }
    }
    for block in &mut function.blocks {
        block.insts.retain(|inst| inst.op.has_effects() || inst.results.iter().any(|reg| used[reg.index()]));
    }
}

//! Gives a function's blocks and edges their canonical shape and order. It must have no block parameters.

use rustc_hash::FxHashMap;

use super::reducible;
use crate::Result;
use crate::analysis::dominators::Dominators;
use crate::analysis::nest::Nest;
use crate::ir::{Block, BlockId, Function, Terminator};

pub fn arrange(function: &mut Function) -> Result<()> {
    function.blocks.iter_mut().for_each(|block| drop_pointless_choice(&mut block.terminator));
    sort(function);
    if !is_reducible(function) {
        reducible::run(function)?;
        sort(function);
    }
    join_chains(function);
    sort(function);
    add_preheaders_and_latches(function);
    split_critical_edges(function);
    sort(function);
    let order = Nest::within_limits(function)?.program_order();
    function.reorder(&order);
    Ok(())
}

fn drop_pointless_choice(terminator: &mut Terminator) {
    if let [first, rest @ ..] = &terminator.targets()[..]
        && rest.iter().all(|other| other == first)
    {
        *terminator = Terminator::jump(*first);
    }
}

/// Keeps the reachable blocks, in reverse postorder.
fn sort(function: &mut Function) {
    let (mut seen, mut order) = (vec![false; function.blocks.len()], Vec::new());
    let mut path = vec![(0, function.blocks[0].terminator.targets())];
    while let Some((id, targets)) = path.last_mut() {
        match targets.pop() {
            Some(to) if std::mem::replace(&mut seen[to], true) => {}
            Some(to) => path.push((to, function.blocks[to].terminator.targets())),
            None => {
                order.push(*id);
                path.pop();
            }
        }
    }
    order.reverse();
    function.reorder(&order);
}

fn is_reducible(function: &Function) -> bool {
    let predecessors = function.predecessors();
    let dominators = Dominators::new(&predecessors);
    let mut edges =
        predecessors.iter().enumerate().flat_map(|(to, all)| all.iter().map(move |&from| (from, to)));
    edges.all(|(from, to)| from < to || dominators.dominates(to, from))
}

/// Joins the blocks that always follow one another.
fn join_chains(function: &mut Function) {
    let predecessors = function.predecessors();
    for head in 0..function.blocks.len() {
        while let Terminator::Jump(next, _) = function.blocks[head].terminator
            && predecessors[next].len() == 1
        {
            let next = std::mem::take(&mut function.blocks[next]);
            function.blocks[head].insts.extend(next.insts);
            function.blocks[head].terminator = next.terminator;
        }
    }
}

fn add_preheaders_and_latches(function: &mut Function) {
    let mut detours = FxHashMap::default();
    for (header, all) in function.predecessors().into_iter().enumerate() {
        let (before, inside) = all.split_at(all.partition_point(|&from| from < header));
        for sources in [before, inside].into_iter().filter(|sources| sources.len() > 1 && !inside.is_empty())
        {
            let via = add_jump(function, header);
            detours.extend(sources.iter().map(|&from| ((from, header), via)));
        }
    }
    for (from, block) in function.blocks.iter_mut().enumerate() {
        block.terminator.retarget(|to| detours.get(&(from, to)).copied().unwrap_or(to));
    }
}

fn split_critical_edges(function: &mut Function) {
    let predecessors = function.predecessors();
    for from in 0..function.blocks.len() {
        if !matches!(function.blocks[from].terminator, Terminator::Jump(..)) {
            let mut terminator = std::mem::take(&mut function.blocks[from].terminator);
            let mut detours = FxHashMap::default();
            terminator.retarget(|to| match predecessors[to].len() {
                1 => to,
                _ => *detours.entry(to).or_insert_with(|| add_jump(function, to)),
            });
            function.blocks[from].terminator = terminator;
        }
    }
}

fn add_jump(function: &mut Function, target: BlockId) -> BlockId {
    function.blocks.push(Block { terminator: Terminator::jump(target), ..Block::default() });
    function.blocks.len() - 1
}

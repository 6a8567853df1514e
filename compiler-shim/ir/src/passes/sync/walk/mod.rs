//! Sync points that only some threads reach, but in program order: all threads walk past them together.
//!
//! Each thread keeps the position of the block that it runs next, and skips the others. It joins in every sync
//! point, with zeros where it is not there. A loop goes round while any thread is still in it.

mod admit;
mod region;

use std::collections::BTreeMap;

use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashMap;

use super::waits;
use crate::analysis::loops::Nest;
use crate::analysis::reach::reachable;
use crate::analysis::uniformity::Divergence;
use crate::ir::{Access, Allocation, Block, BlockId, Function, Op, Outcome, Reg, Terminator, Type, Value};
use crate::passes::simplify;
use crate::{Result, Target};
use region::Region;

/// How many times its own size a kernel may grow by copies of the code before its returns.
const MOST_GROWTH: u64 = 4;

/// For a block that threads leave in order to return, its own copy of the blocks that they still run.
type Tails = BTreeMap<BlockId, Vec<BlockId>>;

/// The kernel with every sync point on every thread's path, if a walk is right for it.
pub fn align(kernel: &Function, target: &Target) -> Result<Option<Function>> {
    let mut function = kernel.clone();
    isolate_sync_points_and_branches(&mut function);
    let loops = Nest::new(&function)?.loops;
    // A walk would never get to the code that the loop waits for.
    let early_exits = admit::early_exits(&function, &loops).filter(|_| !waits::may_poll(&function, loops));
    let originals = function.blocks.len();
    let Some(tails) = early_exits.and_then(|exits| copy_tails(&mut function, exits)) else { return Ok(None) };

    // A region is divergent blocks that hang together, with the branches that lead to them.
    let (mut divergent, predecessors) = (Divergence::new(&function).blocks, function.predecessors());
    if !target.barriers_in_branches {
        divergent[1..].fill(true);
    }
    let mut connected = UnionFind::new(divergent.len());
    for (to, all) in predecessors.iter().enumerate().filter(|&(to, _)| divergent[to]) {
        let belongs =
            |&&from: &&BlockId| divergent[from] || function.blocks[from].terminator.targets().len() > 1;
        all.iter().filter(belongs).for_each(|&from| _ = connected.union(from, to));
    }
    let mut regions = BTreeMap::<_, Vec<_>>::new();
    (0..originals).for_each(|id| regions.entry(connected.find(id)).or_default().push(id));

    let [position, votes] = [(); 2].map(|()| function.build(|b| b.variable(Value::i32(0))));
    for blocks in regions.into_values() {
        if blocks.iter().any(|&id| divergent[id] && function.blocks[id].has(Op::is_sync_point)) {
            let region = Region::new(&function, Nest::among(&predecessors, &blocks)?, &tails, position);
            region.straighten(&mut function, &predecessors, votes);
        }
    }
    if !target.barriers_in_branches {
        hide(&mut function, position);
    }
    simplify::remove_unreachable(&mut function);
    Ok(Some(function))
}

/// Passes `position` through `volatile` memory before each switch on it. Otherwise LLVM makes short cuts from one
/// switch to the next, which PoCL miscompiles.
fn hide(function: &mut Function, position: Reg) {
    let is_switch = |&id: &BlockId| function.blocks[id].terminator.args() == [position.into()];
    let switches: Vec<_> = (0..function.blocks.len()).filter(is_switch).collect();
    function.build(|b| {
        let (word, access) =
            (b.private(Allocation { size: 4, align: 4 }), Access { align: 4, volatile: true });
        for id in switches {
            b.move_to(id);
            b.store_with(word, position.into(), access);
            b.set(position, b.load_with(Type::I32, word, access));
        }
    });
}

/// Gives each of them a block of its own, and empties the entry block.
fn isolate_sync_points_and_branches(function: &mut Function) {
    let start = function.open_entry();
    function.blocks[0].terminator = Terminator::Jump(start);
    function.rewrite(|b, inst| {
        if !inst.op.is_sync_point() {
            return Outcome::Keep;
        }
        b.go_on();
        b.push(inst.clone());
        b.go_on();
        Outcome::Remove
    });
    for id in 0..function.blocks.len() {
        if function.blocks[id].terminator.targets().len() > 1 {
            let jump = Terminator::Jump(function.blocks.len());
            let terminator = std::mem::replace(&mut function.blocks[id].terminator, jump);
            function.blocks.push(Block { insts: Vec::new(), terminator });
        }
    }
}

/// A thread must have returned before a barrier lets the others go, so its last blocks run as soon as it sets out.
fn copy_tails(function: &mut Function, exits: Vec<(BlockId, BlockId)>) -> Option<Tails> {
    let (mut tails, mut room) = (Tails::new(), MOST_GROWTH * function.size());
    for (from, start) in exits {
        let (mut copies, mut pending) = (FxHashMap::default(), vec![start]);
        let first = function.blocks.len();
        while let Some(id) = pending.pop() {
            copies.entry(id).or_insert_with(|| {
                pending.extend(function.blocks[id].terminator.targets());
                function.blocks.push(function.blocks[id].clone());
                function.blocks.len() - 1
            });
        }
        for block in &mut function.blocks[first..] {
            room = room.checked_sub(block.insts.len() as u64 + 1)?;
            block.terminator.retarget(|to| copies[&to]);
        }
        function.blocks[from].terminator.retarget(|to| if to == start { first } else { to });
        tails.entry(from).or_default().extend(first..function.blocks.len());
    }
    // Blocks keep their numbers, so those that only had copies made are emptied.
    for (id, _) in reachable(function).into_iter().enumerate().filter(|&(_, reached)| !reached) {
        function.blocks[id] = Block::default();
    }
    Some(tails)
}

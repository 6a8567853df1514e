//! Brings a warp together again on NVIDIA after a branch in which some lanes may return.
//!
//! The hardware rejoins lanes only where all paths meet, and after a `return` that is the kernel's end. An
//! operation on the active lanes would then see each side apart. Such a kernel takes [`turns`] if it can, which is
//! exact. Otherwise, where the paths meet but for the returns, the lanes that set out together wait for one another.

use std::collections::BTreeSet;

use petgraph::algo::dominators::simple_fast;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashSet;

use super::{may_hold_locks, turns};
use crate::Result;
use crate::analysis::joins::Joins;
use crate::analysis::loops::Nest;
use crate::analysis::reach::reaching;
use crate::analysis::uniformity::Divergence;
use crate::ir::{BlockId, Function, Inst, Intrinsic, Op, Type, Value, WarpOp};

pub fn run(function: &mut Function) -> Result<()> {
    let is_unmasked = |op| matches!(op, Op::Warp { masked: false, .. });
    if !function.insts().any(|inst| is_unmasked(inst.op)) {
        return Ok(());
    }
    separate_loop_edges(function)?;
    let (goes_on, needs_lanes) = (reaching(function, Op::is_sync_point), reaching(function, is_unmasked));
    let loops = Nest::new(function)?.loops;
    let (hardware, wanted) = (Joins::new(function), Joins::among(function, &loops, &goes_on));
    let divergent = Divergence::new(function).blocks;
    let splits = |&id: &BlockId| {
        let targets = function.blocks[id].terminator.targets();
        targets.iter().filter(|&&to| goes_on[to]).count() > 1 && targets.iter().any(|&to| divergent[to])
    };
    let missed =
        (0..function.blocks.len()).filter(splits).filter(|&id| wanted.after[id] != hardware.after[id]);
    let joins: BTreeSet<_> =
        missed.map(|id| wanted.after[id]).filter(|&join| needs_lanes.get(join) == Some(&true)).collect();

    let has_masks = function.insts().any(|inst| matches!(inst.op, Op::Warp { masked: true, .. }));
    if !joins.is_empty() && !has_masks && !may_hold_locks(function)? {
        return turns::lower(function);
    }

    let predecessors = function.predecessors();
    let edges = predecessors
        .iter()
        .enumerate()
        .flat_map(|(to, all)| all.iter().map(move |&from| (from as u32, to as u32)));
    let tree = simple_fast(&DiGraph::<(), ()>::from_edges(edges.chain([(0, 0)])), NodeIndex::new(0));
    let dominators =
        |block| tree.dominators(NodeIndex::new(block)).into_iter().flatten().map(NodeIndex::index);
    let mut innermost_header = vec![None; function.blocks.len()];
    for each in &loops {
        each.blocks.iter().for_each(|&block| innermost_header[block] = Some(each.entries[0]));
    }

    for join in joins {
        // The lanes must be noted once for each time that they get to the join, or they would wait for good.
        let header = innermost_header[join];
        let in_every_round = header.is_none_or(|header| {
            let mut latches =
                predecessors[header].iter().filter(|&&from| innermost_header[from] == Some(header));
            latches.all(|&latch| dominators(latch).any(|block| block == join))
        });
        let start = dominators(join).skip(1).find(|&block| innermost_header[block] == header);
        let Some(start) = start.filter(|&start| in_every_round && wanted.leads_to(start, join)) else {
            continue;
        };
        let lanes = function.new_reg(Type::I32);
        let note = Inst {
            op: Op::Intrinsic(Intrinsic::ActiveMask),
            results: [lanes].into(),
            args: Default::default(),
        };
        let wait = Inst {
            op: Op::Warp { op: WarpOp::Sync, masked: true },
            results: Default::default(),
            args: [Value::Reg(lanes)][..].into(),
        };
        function.blocks[start].insts.push(note);
        function.blocks[join].insts.insert(0, wait);
    }
    Ok(())
}

/// Gives each loop one block before it and one that all its rounds end in, so that no join is a loop's header.
fn separate_loop_edges(function: &mut Function) -> Result<()> {
    let predecessors = function.predecessors();
    for each in Nest::new(function)?.loops {
        let header = each.entries[0];
        let [before, latch] = function.build(|b| {
            [(); 2].map(|()| {
                b.move_to(b.new_block());
                b.jump(header);
                b.current_block()
            })
        });
        let inside: FxHashSet<_> = each.blocks.into_iter().collect();
        for &from in &predecessors[header] {
            let via = if inside.contains(&from) { latch } else { before };
            function.blocks[from].terminator.retarget(|to| if to == header { via } else { to });
        }
    }
    Ok(())
}

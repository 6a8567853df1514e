//! Loops in which a thread waits for another of its block, which a CPU runs only once this one gives way.

use crate::Result;
use crate::analysis::loops::Nest;
use crate::analysis::origins::Origins;
use crate::ir::{AtomicOp, Function, Inst, Op, Outcome, Space, Value, WarpOp};

/// Makes a thread give way before each attempt, by a sync point for its own lane alone.
pub fn give_way(function: &mut Function) -> Result<()> {
    if !function.insts().any(|inst| matches!(inst.op, Op::Atomic(..))) {
        return Ok(());
    }
    let (origins, readers) = (Origins::new(function), function.readers());
    // With no warp operation, a thread runs on from taking a lock to releasing it.
    let may_stop_with_lock = function.insts().any(|inst| matches!(inst.op, Op::Warp { .. }));
    let mut attempts = vec![false; function.types.len()];
    for each in Nest::new(function)?.loops {
        let insts = each.blocks.iter().flat_map(|&block| &function.blocks[block].insts);
        let writes: Vec<_> = insts.filter(|inst| matches!(inst.op, Op::Store(_) | Op::Atomic(..))).collect();
        for inst in &writes {
            let Some(result) = inst.result().filter(|result| !readers[result.index()].is_empty()) else {
                continue;
            };
            attempts[result.index()] |= may_stop_with_lock && takes_lock(inst)
                || writes.len() == 1 && only_reads(inst) && origins.space(inst.args[0]) == Space::Shared;
        }
    }
    function.rewrite(|b, inst| {
        if matches!(inst.op, Op::Atomic(..)) && inst.result().is_some_and(|result| attempts[result.index()]) {
            let own_lane = b.shl(Value::i32(1), b.and(b.thread_number(), 31));
            b.effect(Op::Warp { op: WarpOp::Sync, masked: true }, &[own_lane]);
        }
        Outcome::Keep
    });
    Ok(())
}

/// A lock has fixed values, unlike the exchange in a loop that updates a number.
fn takes_lock(inst: &Inst) -> bool {
    matches!(inst.op, Op::Atomic(AtomicOp::CompareExchange | AtomicOp::Exchange, _))
        && inst.args[1..].iter().all(|arg| arg.constant().is_some())
}

fn only_reads(inst: &Inst) -> bool {
    match inst.op {
        Op::Atomic(AtomicOp::Load, _) => true,
        Op::Atomic(AtomicOp::Add | AtomicOp::Or, _) => inst.args[1].constant() == Some(0),
        Op::Atomic(AtomicOp::CompareExchange, _) => inst.args[1] == inst.args[2],
        _ => false,
    }
}

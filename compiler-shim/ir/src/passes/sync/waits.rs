//! Loops in which a thread waits for another of its block, which a CPU runs only once this one gives way.

use crate::Result;
use crate::analysis::loops::{Loop, Nest};
use crate::analysis::origins::Origins;
use crate::analysis::reach::computed_from;
use crate::ir::{AtomicOp, BlockId, Function, Inst, Op, Outcome, Space, Value, WarpOp};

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
        let writes: Vec<_> =
            each.insts(function).filter(|inst| matches!(inst.op, Op::Store(_) | Op::Atomic(..))).collect();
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

/// A lane that holds a lock must not wait for the lanes that spin on it.
pub fn may_hold_locks(function: &Function) -> Result<bool> {
    let locks =
        |op| matches!(op, Op::Atomic(AtomicOp::CompareExchange | AtomicOp::Exchange | AtomicOp::Load, _));
    let mut spins = Nest::new(function)?.loops;
    spins.retain(|each| {
        each.has(function, watches)
            && !each.has(function, |op| matches!(op, Op::Store(_)) || op.is_sync_point())
    });
    let watched = read_in(function, &spins, watches);
    Ok(function.insts().any(|inst| locks(inst.op))
        || spins.iter().any(|each| ends_on(function, each, &watched)))
}

/// Whether a warp may go round a loop that has a warp operation until another warp writes to memory.
pub fn may_poll(function: &Function, mut loops: Vec<Loop>) -> bool {
    loops.retain(|each| each.has(function, Op::is_sync_point) && !each.has(function, Op::is_barrier));
    let read = read_in(function, &loops, |op| matches!(op, Op::Load(_) | Op::Atomic(..)));
    let branches = |&id: &BlockId| function.blocks[id].terminator.used_regs().any(|reg| read[reg.index()]);
    // What is watched may get to the loop's end through memory, or through a variable that a branch sets.
    loops.iter().any(|each| {
        ends_on(function, each, &read) || each.has(function, watches) && each.blocks.iter().any(branches)
    })
}

/// Whether it reads memory that other threads are expected to change.
fn watches(op: Op) -> bool {
    matches!(op, Op::Load(_) | Op::Atomic(..)) && op.has_effects()
}

/// For each register, whether it comes from an operation in `loops` that `reads`.
fn read_in(function: &Function, loops: &[Loop], reads: fn(Op) -> bool) -> Vec<bool> {
    let insts = loops.iter().flat_map(|each| each.insts(function));
    computed_from(function, insts.filter(|inst| reads(inst.op)).filter_map(Inst::result))
}

fn ends_on(function: &Function, each: &Loop, regs: &[bool]) -> bool {
    let exits = each.exits(function);
    exits
        .iter()
        .flat_map(|&(from, _)| function.blocks[from].terminator.used_regs())
        .any(|reg| regs[reg.index()])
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

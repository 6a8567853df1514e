//! The loads that are spared the search for races, since they have none, or none that the source is to blame for.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::nest::Nest;
use crate::analysis::origins::{Origin, Origins};
use crate::analysis::polls::writes;
use crate::analysis::reach::{Intervals, positions};
use crate::ir::*;

/// The optimiser moves at most this many instructions out of a branch along with a load.
const MOST_SPECULATED: u32 = 4;

/// The loads of a shared array that nothing writes between the same barriers.
pub fn unrivalled(function: &Function, origins: &Origins) -> FxHashSet<Reg> {
    let intervals = Intervals::new(function);
    let may_be_shared = |inst: &Inst| matches!(origins.space(inst.args[0]), Space::Shared | Space::Generic);
    let stores = positions(function).filter(|(_, inst)| writes(inst) && may_be_shared(inst));
    let written: FxHashSet<_> =
        stores.map(|(at, inst)| (intervals.of(at), origins.of(inst.args[0]).object())).collect();
    let loads = positions(function).filter(|&(at, inst)| {
        let is_left_alone = |object: Object| {
            object.space() == Space::Shared
                && [Some(object), None].iter().all(|&it| !written.contains(&(intervals.of(at), it)))
        };
        matches!(inst.op, Op::Load(_)) && origins.of(inst.args[0]).object().is_some_and(is_left_alone)
    });
    loads.map(|(_, inst)| inst.results[0]).collect()
}

/// The plain loads from which an atomic update of the same place starts, as in a loop around `atomicCAS`. A stale value
/// does no harm there.
pub fn first_guesses(function: &Function) -> FxHashSet<Reg> {
    let mut updates = FxHashMap::<Value, Vec<_>>::default();
    for (at, inst) in positions(function) {
        if matches!(inst.op, Op::Atomic(op, _) if !matches!(op, AtomicOp::Add | AtomicOp::FloatAdd)) {
            updates.entry(inst.args[0]).or_default().push(at);
        }
    }
    let dominators = Nest::new(function).dominators;
    let loads = positions(function).filter(|&(at, inst)| {
        let follows = |update: &(BlockId, usize)| *update > at && dominators.dominates(at.0, update.0);
        matches!(inst.op, Op::Load(_))
            && updates.get(&inst.args[0]).is_some_and(|all| all.iter().any(follows))
    });
    loads.map(|(_, inst)| inst.results[0]).collect()
}

/// The loads that the optimiser may have taken out of a branch, as it does where an address is fixed and so cannot
/// fault. Their values are then only chosen from, or used inside a loop.
pub fn speculated(function: &Function, origins: &Origins) -> FxHashSet<Reg> {
    let (readers, nest) = (function.readers(), Nest::new(function));
    let in_terminators: FxHashSet<_> =
        function.blocks.iter().flat_map(|block| block.terminator.used_regs()).collect();
    let is_optional = |home: BlockId, first: Reg| {
        let mut pending = vec![(first, 0)];
        while let Some((reg, depth)) = pending.pop() {
            if in_terminators.contains(&reg) || depth > MOST_SPECULATED {
                return false;
            }
            for &(id, reader) in &readers[reg.index()] {
                match reader.op {
                    _ if nest.loops_around(id).count() > nest.loops_around(home).count() => {}
                    Op::Select if reader.args[0] != reg.into() => {}
                    Op::Int(IntOp::And | IntOp::Or) if function.type_of(reg) == Type::Bool => {}
                    op if op.is_pure() => pending.push((reader.results[0], depth + 1)),
                    _ => return false,
                }
            }
        }
        true
    };
    let loads = positions(function).filter(|&((id, _), inst)| {
        matches!(inst.op, Op::Load(Access { volatile: false, .. }))
            && matches!(
                origins.of(inst.args[0]),
                Origin::Object(Object::Shared(_) | Object::Hidden(crate::Hidden::Variables), Some(_))
            )
            && inst.results.iter().all(|&result| is_optional(id, result))
    });
    loads.map(|(_, inst)| inst.results[0]).collect()
}

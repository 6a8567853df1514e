//! Decides which pointers may be `restrict`: among those that the source marks, and for variants.
//!
//! A driver moves accesses through such a pointer past barriers and fences, so no data may pass through one.

use std::collections::BTreeMap;

use super::Job;
use crate::analysis::origins::Origins;
use crate::ir::{AtomicOp, Function, Object, Op, Scope, Space, WarpOp};
use crate::{PointerUse, Warps};

pub fn run(job: &mut Job) {
    let function = &mut job.program.functions[0];
    let origins = Origins::new(function);
    job.interface.opportunities.pointers = pointer_uses(function, &origins);
    if !communicates(function) {
        return;
    }
    // NVIDIA's own compiler takes the source's word for what is only read, and that is worth much there.
    let (usages, trusts_source) =
        (origins.usages(function), job.target.ptx().is_some() && job.target.warps == Warps::Hardware);
    for inst in function.blocks.iter_mut().flat_map(|block| &mut block.insts) {
        let Op::Address(object) = &mut inst.op else { continue };
        let read_only = usages.get(object).is_none_or(|usage| !usage.written && !usage.escapes);
        if let Object::Pointee { restrict, .. } = object {
            *restrict &= trusts_source && read_only;
        }
    }
}

/// Whether threads may pass data to one another through memory.
fn communicates(function: &Function) -> bool {
    function.has(|op| match op {
        Op::Load(access) | Op::Store(access) => access.volatile,
        _ => {
            op.is_barrier()
                || matches!(
                    op,
                    Op::Fence(_) | Op::Atomic(AtomicOp::Load, _) | Op::Warp { op: WarpOp::Sync, .. }
                )
        }
    })
}

/// Whether it may learn that the host or another kernel has changed memory.
fn listens(function: &Function, origins: &Origins) -> bool {
    let readers = function.readers();
    function.insts().any(|inst| match inst.op {
        Op::Fence(scope) => scope != Scope::Block,
        Op::Load(_) | Op::Atomic(..)
            if inst.op.has_effects() && origins.space(inst.args[0]) != Space::Shared =>
        {
            inst.result().is_some_and(|result| !readers[result.index()].is_empty())
        }
        _ => false,
    })
}

fn pointer_uses(function: &Function, origins: &Origins) -> Vec<PointerUse> {
    let mut pointers = BTreeMap::new();
    // Whether global memory is read, or written, through pointers that may come from anywhere.
    let (mut reads_anywhere, mut writes_anywhere) = (false, false);
    for inst in function.insts() {
        let (writes, plain) = match inst.op {
            Op::Load(access) => (false, !access.volatile),
            Op::Store(access) => (true, !access.volatile),
            Op::Atomic(..) => (true, false),
            _ => continue,
        };
        match origins.of(inst.args[0]).object() {
            Some(Object::Pointee { index, .. }) => {
                let usage =
                    pointers.entry(index).or_insert(PointerUse { index, written: false, may_restrict: true });
                usage.written |= writes;
                usage.may_restrict &= plain;
            }
            None if matches!(origins.space(inst.args[0]), Space::Global | Space::Generic) => {
                reads_anywhere = true;
                writes_anywhere |= writes;
            }
            _ => {}
        }
    }
    let (writes_are_watched, anything_changes) =
        (reads_anywhere || communicates(function), writes_anywhere || listens(function, origins));
    let judge = |usage: PointerUse| PointerUse {
        may_restrict: usage.may_restrict && !(anything_changes || usage.written && writes_are_watched),
        ..usage
    };
    pointers.into_values().map(judge).collect()
}

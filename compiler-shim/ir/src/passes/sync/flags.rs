//! Plain loads of a flag that another thread may set at any moment, such as "found it, stop".
//!
//! All threads load the same address, but not the same value. A branch on it is no place to add a barrier behind.

use std::collections::BTreeSet;

use crate::Result;
use crate::analysis::lanes::{Slot, Slots};
use crate::analysis::loops::Nest;
use crate::analysis::origins::Origins;
use crate::ir::{BlockId, Function, Op, Space};
use crate::passes::simplify;

/// Makes them `volatile`, in a kernel whose warp operations will become barriers.
pub fn mark(function: &mut Function) -> Result<()> {
    if !function.insts().any(|inst| matches!(inst.op, Op::Warp { .. })) {
        return Ok(());
    }
    simplify::order_blocks(function)?;
    let (origins, slots) = (Origins::new(function), Slots::new(function));
    let everywhere = Vec::from_iter(0..function.blocks.len());
    let loops = Nest::new(function)?.loops;
    for blocks in loops.iter().map(|each| &each.blocks).chain([&everywhere]) {
        let insts = || blocks.iter().flat_map(|&id: &BlockId| &function.blocks[id].insts);
        // Barriers are taken to keep a block's own loads and stores apart. Other blocks store at any time.
        let has_barrier = insts().any(|inst| inst.op.is_barrier());
        let changed: BTreeSet<_> = (insts().filter(|inst| matches!(inst.op, Op::Store(_) | Op::Atomic(..))))
            .filter_map(|inst| origins.of(inst.args[0]).object())
            .filter(|object| {
                object.space() == Space::Global || object.space() == Space::Shared && !has_barrier
            })
            .collect();
        for &id in blocks {
            for inst in &mut function.blocks[id].insts {
                if let Op::Load(access) = &mut inst.op {
                    let changes =
                        origins.of(inst.args[0]).object().is_some_and(|object| changed.contains(&object));
                    access.volatile |= changes && slots.of(inst.args[0]) == Slot::Common;
                }
            }
        }
    }
    Ok(())
}

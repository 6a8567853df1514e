//! Which registers hold a value that is still needed after a call.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use crate::ir::{BlockId, Function, Op, Reg};
use crate::{Result, limits};

/// For each call, in the order of [`Function::insts`], the registers that must survive it.
pub fn across_calls(function: &Function) -> Result<Vec<Vec<Reg>>> {
    let mut written = FxHashSet::<(BlockId, Reg)>::default();
    let mut needed_on_entry = Vec::new();
    for (id, block) in function.blocks.iter().enumerate() {
        for inst in &block.insts {
            needed_on_entry
                .extend(inst.used_regs().map(|reg| (id, reg)).filter(|key| !written.contains(key)));
            written.extend(inst.results.iter().map(|&reg| (id, reg)));
        }
        needed_on_entry
            .extend(block.terminator.used_regs().map(|reg| (id, reg)).filter(|key| !written.contains(key)));
    }

    let predecessors = function.predecessors();
    let (mut live_out, mut work) = (vec![BTreeSet::new(); function.blocks.len()], 0);
    while let Some((block, reg)) = needed_on_entry.pop() {
        work += 1;
        limits::INSTRUCTIONS.check(work / 8)?;
        for &from in &predecessors[block] {
            if live_out[from].insert(reg) && !written.contains(&(from, reg)) {
                needed_on_entry.push((from, reg));
            }
        }
    }

    let mut calls = Vec::new();
    for (block, mut live) in function.blocks.iter().zip(live_out).rev() {
        live.extend(block.terminator.used_regs());
        for inst in block.insts.iter().rev() {
            inst.results.iter().for_each(|reg| _ = live.remove(reg));
            if let Op::Call(_) = inst.op {
                work += live.len() as u64;
                limits::INSTRUCTIONS.check(work / 8)?;
                calls.push(live.iter().copied().collect());
            }
            live.extend(inst.used_regs());
        }
    }
    calls.reverse();
    Ok(calls)
}

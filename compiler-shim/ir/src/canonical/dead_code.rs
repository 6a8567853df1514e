//! Removes the instructions and block parameters that nothing needs, and numbers the registers that are left.

use crate::analysis::definitions::Definitions;
use crate::ir::{Function, Inst, Reg, Terminator};

pub fn remove(function: &mut Function) {
    let used = used_regs(function);
    let kept: Vec<Vec<_>> = function
        .blocks
        .iter()
        .map(|block| block.parameters.iter().map(|reg| used[reg.index()]).collect())
        .collect();
    for block in &mut function.blocks {
        block.parameters.retain(|reg| used[reg.index()]);
        block.insts.retain(|inst| inst.op.has_effects() || inst.results.iter().any(|reg| used[reg.index()]));
        if let Terminator::Jump(target, values) = &mut block.terminator {
            let mut kept = kept[*target].iter();
            values.retain(|_| kept.next() == Some(&true));
        }
    }

    let (mut renamed, mut types) = (vec![Reg(0); function.types.len()], Vec::new());
    let defined = function.blocks.iter().flat_map(|block| block.defined_regs());
    for reg in function.parameters.iter().copied().chain(defined) {
        renamed[reg.index()] = Reg(types.len() as u32);
        types.push(function.types[reg.index()]);
    }
    function.types = types;
    function.parameters.iter_mut().for_each(|reg| *reg = renamed[reg.index()]);
    function.blocks.iter_mut().for_each(|block| block.rename(|reg| renamed[reg.index()]));
}

fn used_regs(function: &Function) -> Vec<bool> {
    let definitions = Definitions::new(function);
    let mut pending: Vec<_> =
        function.insts().filter(|inst| inst.op.has_effects()).flat_map(Inst::used_regs).collect();
    let terminators = function.blocks.iter().map(|block| &block.terminator);
    pending.extend(
        terminators.filter(|each| !matches!(each, Terminator::Jump(..))).flat_map(Terminator::used_regs),
    );
    let mut used = vec![false; function.types.len()];
    while let Some(reg) = pending.pop() {
        if !std::mem::replace(&mut used[reg.index()], true) {
            pending.extend(definitions.sources(reg).iter().filter_map(|value| value.reg()));
        }
    }
    used
}

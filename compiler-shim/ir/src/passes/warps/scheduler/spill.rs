//! Keeps in private memory the values that outlive a sync point.
//!
//! The scheduler leads every sync point to one place. In structured form each such register would then be merged once
//! for each point, and the code would grow with the product of their numbers.

use std::ops::Range;

use crate::analysis::nest::Nest;
use crate::analysis::origins::{Origin, Origins};
use crate::ir::{Allocation, BlockId, Builder, Function, Inst, Object, Reg, Space, Value};

/// With this few sync points, registers are the cheaper.
const FEW_POINTS: usize = 12;

#[derive(Clone, Copy)]
enum Kept {
    InRegister,
    InMemory(Object),
    /// A pointer to a fixed place in an object.
    Recomputed(Object, i64),
}

/// For the registers that are set in `region`. The function must be in SSA form, and keeps its blocks.
pub fn run(function: &mut Function, nest: &Nest, region: Range<BlockId>) {
    let points_in = |insts: &[Inst]| insts.iter().filter(|inst| inst.op.is_sync_point()).count();
    // For each block, and for the end, how many sync points stand before it.
    let mut before = vec![0];
    function.blocks.iter().for_each(|block| before.push(before[before.len() - 1] + points_in(&block.insts)));
    if before[region.end] - before[region.start] <= FEW_POINTS {
        return;
    }

    let mut homes: Vec<(BlockId, usize)> = vec![(0, 0); function.types.len()];
    let mut outlives = vec![false; function.types.len()];
    for (id, block) in function.blocks.iter().enumerate() {
        let mut around = nest.loops_around(id).map(|index| nest.loops[index]);
        let waiting_loop = around.find(|each| before[each.latch + 1] > before[each.header]);
        let mut note_use = |reg: Reg, (home, passed_there): (BlockId, usize), passed: usize| {
            let is_parted = passed != passed_there || waiting_loop.is_some_and(|each| !each.contains(home));
            outlives[reg.index()] |= is_parted && region.contains(&home);
        };
        let mut passed = before[id];
        block.parameters.iter().for_each(|reg| homes[reg.index()] = (id, passed));
        for inst in &block.insts {
            inst.used_regs().for_each(|reg| note_use(reg, homes[reg.index()], passed));
            passed += usize::from(inst.op.is_sync_point());
            inst.results.iter().for_each(|reg| homes[reg.index()] = (id, passed));
        }
        block.terminator.used_regs().for_each(|reg| note_use(reg, homes[reg.index()], passed));
    }

    let origins = Origins::new(function);
    let keep = |(index, outlives): (usize, bool)| {
        let (reg, ty) = (Reg(index as u32).into(), function.types[index]);
        match origins.of(reg) {
            _ if !outlives => Kept::InRegister,
            Origin::Object(object, Some(offset)) if ty.is_pointer() => Kept::Recomputed(object, offset),
            // In memory it would lose what is known of its origin.
            _ if ty.is_pointer() && matches!(origins.space(reg), Space::Shared | Space::Private) => {
                Kept::InRegister
            }
            _ => {
                function.privates.push(Allocation { size: ty.size().into(), align: ty.size() });
                Kept::InMemory(Object::Private(function.privates.len() as u32 - 1))
            }
        }
    };
    let kept: Vec<_> = outlives.into_iter().enumerate().map(keep).collect();
    let kept = |reg: Reg| kept.get(reg.index()).copied().unwrap_or(Kept::InRegister);
    let reload = |b: &Builder, arg: &mut Value| match arg.reg().map(kept) {
        Some(Kept::InMemory(slot)) => *arg = b.load(b.type_of(*arg), b.address(slot)),
        Some(Kept::Recomputed(object, offset)) => *arg = b.offset(b.address(object), offset),
        _ => {}
    };
    let save = |b: &Builder, regs: &[Reg]| {
        for &reg in regs {
            if let Kept::InMemory(slot) = kept(reg) {
                b.store(b.address(slot), reg);
            }
        }
    };
    let blocks = function.blocks.len();
    function.build(|b| {
        for id in region.start..blocks {
            let (parameters, insts, mut terminator) = b.edit(|function| {
                let block = &mut function.blocks[id];
                (block.parameters.clone(), std::mem::take(&mut block.insts), block.terminator.clone())
            });
            b.move_to(id);
            save(b, &parameters);
            for mut inst in insts {
                inst.args.iter_mut().for_each(|arg| reload(b, arg));
                let results = inst.results.clone();
                b.push(inst);
                save(b, &results);
            }
            terminator.args_mut().iter_mut().for_each(|arg| reload(b, arg));
            b.terminate(terminator);
        }
    });
}

//! Which blocks all the threads of a thread block run together.

use super::joins::Joins;
use crate::ir::{BlockId, Function, Geometry, Intrinsic, Object, Op, Reg};

/// For each block, whether some threads may run it when others do not.
pub fn divergent_blocks(function: &Function) -> Vec<bool> {
    let readers = function.readers();
    let mut branches_on = vec![Vec::new(); function.types.len()];
    for (id, block) in function.blocks.iter().enumerate() {
        block.terminator.used_regs().for_each(|reg| branches_on[reg.index()].push(id));
    }
    let joins = Joins::new(function);

    // For a divergent block, the furthest join that is known to lie beyond it.
    let mut diverged_until: Vec<Option<BlockId>> = vec![None; function.blocks.len()];
    let mut varies = vec![false; function.types.len()];
    let mut pending: Vec<Reg> =
        function.insts().filter(|inst| varies_by_itself(inst.op)).filter_map(|inst| inst.result()).collect();
    while let Some(reg) = pending.pop() {
        if std::mem::replace(&mut varies[reg.index()], true) {
            continue;
        }
        let dependents = readers[reg.index()].iter().filter(|reader| reader.1.op != Op::BarrierCount);
        pending.extend(dependents.filter_map(|reader| reader.1.result()));
        for &branch in &branches_on[reg.index()] {
            let join = joins.after[branch];
            let mut region = function.blocks[branch].terminator.targets().into_vec();
            while let Some(block) = region.pop() {
                if block == join || block == function.blocks.len() {
                    continue;
                }
                match diverged_until[block] {
                    Some(known) if joins.depth[known] <= joins.depth[join] => continue,
                    Some(known) => region.push(known),
                    None => {
                        pending.extend(function.blocks[block].insts.iter().filter_map(|inst| inst.result()));
                        region.extend(function.blocks[block].terminator.targets());
                    }
                }
                diverged_until[block] = Some(join);
            }
        }
    }
    diverged_until.iter().map(Option::is_some).collect()
}

fn varies_by_itself(op: Op) -> bool {
    match op {
        Op::Load(access) => access.volatile,
        Op::Geometry(Geometry::ThreadIdx, _)
        | Op::Address(Object::Private(_))
        | Op::Atomic(..)
        | Op::Warp { .. } => true,
        Op::Intrinsic(
            Intrinsic::LaneId | Intrinsic::ActiveMask | Intrinsic::Clock | Intrinsic::WallClock,
        ) => true,
        _ => false,
    }
}

//! Which blocks all the threads of a thread block run together.

use super::joins::Joins;
use super::loops::Loop;
use crate::ir::{Block, BlockId, Function, Geometry, Intrinsic, Object, Op, Reg};

pub struct Divergence {
    /// For each block, whether some threads may run it when others do not.
    pub blocks: Vec<bool>,
    /// For each register, whether threads may hold different values in it.
    varies: Vec<bool>,
}

impl Divergence {
    pub fn new(function: &Function) -> Self {
        Self::among(function, &[], &vec![true; function.blocks.len()], None)
    }

    /// Among the threads that keep to the blocks that `count`. What varies in `earlier` varies here too.
    pub fn among(function: &Function, loops: &[Loop], count: &[bool], earlier: Option<&Self>) -> Self {
        let readers = function.readers();
        let mut branches_on = vec![Vec::new(); function.types.len()];
        for (id, block) in function.blocks.iter().enumerate().filter(|&(id, _)| count[id]) {
            block.terminator.used_regs().for_each(|reg| branches_on[reg.index()].push(id));
        }
        let joins = Joins::among(function, loops, count);

        // For a divergent block, the furthest join that is known to lie beyond it.
        let mut diverged_until: Vec<Option<BlockId>> = vec![None; function.blocks.len()];
        let mut varies = vec![false; function.types.len()];
        let results = function.insts().filter_map(|inst| Some((inst.op, inst.result()?)));
        let is_source = |&(op, reg): &(Op, Reg)| {
            varies_by_itself(op) || earlier.is_some_and(|earlier| earlier.varies[reg.index()])
        };
        let mut pending: Vec<Reg> = results.filter(is_source).map(|(_, reg)| reg).collect();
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
                    if block == join || count.get(block) != Some(&true) {
                        continue;
                    }
                    match diverged_until[block] {
                        Some(known) if joins.depth[known] <= joins.depth[join] => continue,
                        Some(known) => region.push(known),
                        None => {
                            pending
                                .extend(function.blocks[block].insts.iter().filter_map(|inst| inst.result()));
                            region.extend(function.blocks[block].terminator.targets());
                        }
                    }
                    diverged_until[block] = Some(join);
                }
            }
        }
        Self { blocks: diverged_until.iter().map(Option::is_some).collect(), varies }
    }

    /// Whether the threads that run `block` together may leave it different ways.
    pub fn parts_at(&self, block: &Block) -> bool {
        block.terminator.used_regs().any(|reg| self.varies[reg.index()])
    }
}

pub fn varies_by_itself(op: Op) -> bool {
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

//! Loop-invariant code motion: what is the same in every round is computed before the loop.

use crate::analysis::nest::Nest;
use crate::ir::{FloatOp, Function, IntOp, Op};

pub fn run(function: &mut Function) {
    let nest = Nest::new(function);
    let mut homes = vec![0; function.types.len()];
    for id in 0..function.blocks.len() {
        function.blocks[id].parameters.iter().for_each(|reg| homes[reg.index()] = id);
        for inst in std::mem::take(&mut function.blocks[id].insts) {
            let (latest, mut home) = (inst.used_regs().map(|reg| homes[reg.index()]).max().unwrap_or(0), id);
            for each in nest.loops_around(id).map(|index| nest.loops[index]) {
                let may_move = match inst.op {
                    // A driver may take a division by zero for a path that never runs.
                    Op::Int(IntOp::UDiv | IntOp::SDiv | IntOp::URem | IntOp::SRem) => home == each.header,
                    Op::Library(_) | Op::Intrinsic(_) | Op::Float(FloatOp::Div, _) => {
                        nest.dominators.dominates(home, each.latch)
                    }
                    _ => true,
                };
                if !(inst.op.is_pure() && may_move && latest < each.header) {
                    break;
                }
                home = each.preheader;
            }
            inst.results.iter().for_each(|reg| homes[reg.index()] = home);
            function.blocks[home].insts.push(inst);
        }
    }
}

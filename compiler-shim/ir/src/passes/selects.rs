//! Turns a branch or a switch whose arms only compute a little into selects, so that the code around it is one block.

use crate::Result;
use crate::canonical;
use crate::ir::*;

/// The instructions of all arms, with the selects that they need.
const MOST_SIZE: usize = 14;
/// How deep such branches may nest.
const MOST_LEVELS: usize = 3;

pub fn run(function: &mut Function) -> Result<()> {
    for _ in 0..MOST_LEVELS {
        let heads = Vec::from_iter((0..function.blocks.len()).filter(|&id| has_small_arms(function, id)));
        if heads.is_empty() {
            break;
        }
        function.build(|b| heads.into_iter().for_each(|id| flatten(b, id)));
        canonical::restore(function)?;
    }
    Ok(())
}

fn arms_of(terminator: &Terminator) -> Vec<BlockId> {
    let mut arms = terminator.targets().to_vec();
    arms.sort_unstable();
    arms.dedup();
    arms
}

fn has_small_arms(function: &Function, id: BlockId) -> bool {
    let terminator = &function.blocks[id].terminator;
    let arms = Vec::from_iter(arms_of(terminator).into_iter().map(|arm| &function.blocks[arm]));
    let [first, _, ..] = &arms[..] else { return false };
    let Terminator::Jump(join, passed) = &first.terminator else { return false };
    let is_cheap = |inst: &Inst| match inst.op {
        Op::Int(IntOp::UDiv | IntOp::SDiv | IntOp::URem | IntOp::SRem) | Op::Float(FloatOp::Div, _) => false,
        Op::Library(function) => {
            matches!(function, Library::fma | Library::fabs | Library::fmin | Library::fmax)
        }
        op => op.is_pure(),
    };
    let differs = |position: &usize| {
        arms.iter().any(|arm| arm.terminator.args().get(*position) != passed.get(*position))
    };
    let selects = (0..passed.len()).filter(differs).count().max(1) * (terminator.targets().len() - 1);
    arms.iter().map(|arm| arm.insts.len()).sum::<usize>() + selects <= MOST_SIZE
        && arms.iter().all(|arm| matches!(arm.terminator, Terminator::Jump(to, _) if to == *join))
        && arms.iter().flat_map(|arm| &arm.insts).all(is_cheap)
}

fn flatten(b: &Builder, id: BlockId) {
    let terminator = b.edit(|function| function.blocks[id].terminator.clone());
    b.move_to(id);
    for arm in arms_of(&terminator) {
        b.edit(|function| std::mem::take(&mut function.blocks[arm].insts))
            .into_iter()
            .for_each(|inst| b.push(inst));
    }
    let (cases, default) = match terminator {
        Terminator::Branch(condition, [yes, no]) => (vec![(condition, yes)], no),
        Terminator::Switch { value, cases, default } => {
            (cases.into_iter().map(|(case, arm)| (b.eq(value, case as i64), arm)).collect(), default)
        }
        _ => unreachable!("only these have arms"),
    };
    let ending = |arm: BlockId| b.edit(|function| function.blocks[arm].terminator.clone());
    let mut jump = ending(default);
    for (condition, arm) in cases {
        for (chosen, &own) in
            jump.args_mut().iter_mut().zip(ending(arm).args()).filter(|pair| *pair.0 != *pair.1)
        {
            *chosen = b.select(condition, own, *chosen);
        }
    }
    b.terminate(jump);
}

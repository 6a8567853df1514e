//! Unrolls short loops whose number of rounds is known, which a variant's constants often show.

use rustc_hash::FxHashMap;

use super::{Job, constants};
use crate::analysis::nest::{Loop, Nest};
use crate::canonical::{self, leave_ssa};
use crate::ir::*;
use crate::{Language, Result};

/// How many instructions a loop may become.
const MOST_SIZE: u64 = 160;

/// No optimiser comes after ours there.
const MOST_SIZE_FOR_PTX: u64 = 400;

/// The same, where constants in it do more: they give shuffles their lanes, or let an array live in registers.
const MOST_REWARDED_SIZE: u64 = 1200;

/// How many loops deep a nest is unrolled.
const MOST_LEVELS: usize = 3;

pub fn run(job: &mut Job) -> Result<()> {
    let plain_size = if job.target.language == Language::Ptx { MOST_SIZE_FOR_PTX } else { MOST_SIZE };
    let function = job.kernel_mut();
    let mut room = 4 * MOST_REWARDED_SIZE + function.size();
    for _ in 0..MOST_LEVELS {
        let nest = Nest::new(function);
        let is_innermost =
            |each: &&Loop| each.blocks().all(|id| nest.loop_of[id] == nest.loop_of[each.header]);
        let mut chosen = Vec::new();
        for each in nest.loops.iter().filter(is_innermost) {
            let size = (each.insts(function).count() + each.blocks().count()) as u64;
            let is_rewarded = each.insts(function).any(|inst| inst.op.is_sync_point())
                || !function.privates.is_empty() && indexes_private_memory(function, each);
            let most = room.min(if is_rewarded { MOST_REWARDED_SIZE } else { plain_size }) / size;
            if let Some(rounds) = count_rounds(function, &nest, each, most) {
                room -= rounds * size;
                chosen.push((*each, rounds));
            }
        }
        if chosen.is_empty() {
            break;
        }
        leave_ssa(function);
        chosen.into_iter().for_each(|(each, rounds)| peel(function, each, rounds));
        canonical::restore(function)?;
        constants::run(function);
        canonical::restore(function)?;
    }
    Ok(())
}

fn indexes_private_memory(function: &Function, each: &Loop) -> bool {
    // Arrays' addresses are taken where their function starts, which is before the loop.
    let before = function.blocks[..=each.latch].iter().rev().take(64).chain(&function.blocks[..1]);
    let mut arrays = before
        .flat_map(|block| &block.insts)
        .filter(|inst| matches!(inst.op, Op::Address(Object::Private(_))));
    arrays.any(|array| {
        each.insts(function).any(|inst| inst.op == Op::Offset && inst.args[0] == array.results[0].into())
    })
}

/// How often the header runs at the latest, if constants alone show that this is at most `most`.
fn count_rounds(function: &Function, nest: &Nest, each: &Loop, most: u64) -> Option<u64> {
    let mut known = FxHashMap::<Reg, Value>::default();
    let resolve = |known: &FxHashMap<Reg, Value>, value: Value| {
        value.reg().and_then(|reg| known.get(&reg).copied()).unwrap_or(value)
    };
    for round in 1..=most {
        let from = if round == 1 { each.preheader } else { each.latch };
        let passed = function.blocks[from].terminator.args().iter().map(|&value| resolve(&known, value));
        let parameters = function.blocks[each.header].parameters.iter().copied();
        known = parameters.zip(passed).filter(|(_, value)| value.constant().is_some()).collect();
        if known.is_empty() {
            return None;
        }
        for (id, block) in each.blocks().zip(&function.blocks[each.blocks()]) {
            for inst in &block.insts {
                let args: Values = inst.args.iter().map(|&arg| resolve(&known, arg)).collect();
                let Some((reg, ty)) = inst.result().map(|reg| (reg, function.type_of(reg))) else { continue };
                known.extend(evaluate(inst.op, ty, &args).map(|bits| (reg, Value::Const(ty, bits))));
            }
            if let Terminator::Branch(condition, targets) = block.terminator
                && let Some(holds) = resolve(&known, condition).constant()
                && !each.contains(targets[usize::from(holds == 0)])
                && nest.dominators.dominates(id, each.latch)
            {
                return Some(round);
            }
        }
    }
    None
}

/// Puts copies of the loop's first rounds before it. Folding their constants then cuts the loop itself off.
fn peel(function: &mut Function, each: Loop, rounds: u64) {
    let mut last = each.preheader;
    for _ in 0..rounds {
        let first = function.blocks.len();
        function.blocks[last].terminator = Terminator::jump(first);
        function.blocks.extend_from_within(each.blocks());
        let in_copy =
            |to: BlockId| if to != each.header && each.contains(to) { first + to - each.header } else { to };
        function.blocks[first..].iter_mut().for_each(|block| block.terminator.retarget(in_copy));
        last = function.blocks.len() - 1;
    }
}

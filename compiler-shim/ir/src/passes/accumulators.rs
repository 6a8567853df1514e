//! Keeps in a register what each round of a loop loads from one place, or stores there as `out[i] += x` does.
//!
//! It is loaded before the loop, and stored on leaving.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::loads::only_writes;
use crate::analysis::counters::Counter;
use crate::analysis::definitions::Definitions;
use crate::analysis::nest::{Loop, Nest};
use crate::analysis::places::{Place, Places};
use crate::ir::*;

/// A loop with more loads and stores is left alone, which bounds the work of comparing them.
const MOST_ACCESSES: usize = 320;
/// A loop keeps at most so many values that it only loads.
const MOST_CONSTANTS: usize = 16;

/// A block, and an index into it.
type Position = (BlockId, usize);

/// An access of one value.
#[derive(Clone, Copy)]
struct Use {
    position: Position,
    op: Op,
    place: Place,
    ty: Type,
}

/// An access leaves only the innermost loop around it.
pub fn run(function: &mut Function) {
    let (nest, definitions, places) =
        (Nest::new(function), Definitions::new(function), Places::new(function));
    let used = FxHashSet::from_iter(function.blocks.iter().flat_map(Block::used_regs));
    let find = |(index, each): (usize, &Loop)| {
        let uses = uses(function, &places, each)?;
        let is_alone = each.insts(function).all(|inst| !inst.op.has_effects() || only_writes(inst, &used));
        let exits: BTreeSet<_> = each.exits(function).collect();
        // It runs at least once, so the preheader may load its place, and no exit stores where none did.
        let may_leave = |&&Use { position: (block, at), place, ty, .. }: &&Use| {
            (is_alone || places.is_private(place))
                && place.size == ty.size()
                && nest.loop_of[block] == Some(index)
                && !each.contains(definitions.block(function.blocks[block].insts[at].args[0]))
                && !exits.is_empty()
                && exits.iter().all(|exit| nest.dominators.dominates(block, exit.0))
        };
        let with_loads = |&own: &Use| Some((own, loads_of(own, &uses, &places)?));
        let (constants, stores): (Vec<_>, _) = uses
            .iter()
            .filter(may_leave)
            .filter_map(with_loads)
            .partition(|(own, _)| matches!(own.op, Op::Load(_)));
        // Any other loop may be waiting, through a plain load, for what another thread stores.
        let is_counted = exits.len() == 1 && Counter::of(each, function, &nest, &definitions).is_some();
        let constants = constants.into_iter().take(if is_counted { MOST_CONSTANTS } else { 0 });
        Some((each.preheader, exits, stores.into_iter().chain(constants)))
    };
    let found: Vec<_> = nest.loops.iter().enumerate().filter_map(find).collect();

    let mut at_exits = Vec::new();
    for (preheader, exits, kept) in found {
        for (Use { position: (block, at), op, ty, .. }, loads) in kept {
            let (mut access, variable) = (function.blocks[block].insts[at].clone(), function.new_reg(ty));
            let (Op::Load(how) | Op::Store(how)) = op else { continue };
            function.blocks[preheader].insts.push(Inst::new(Op::Load(how), &[variable], &access.args[..1]));
            for (block, at) in loads {
                let load = &mut function.blocks[block].insts[at];
                *load = Inst::copy(load.results[0], variable.into());
            }
            if let Op::Store(_) = op {
                let value = std::mem::replace(&mut access.args[1], variable.into());
                function.blocks[block].insts[at] = Inst::copy(variable, value);
                at_exits.extend(exits.iter().map(|exit| (exit.1, access.clone())));
            }
        }
    }
    // An exit is a branch, so its target has no other predecessor.
    at_exits.into_iter().for_each(|(target, store)| function.blocks[target].insts.insert(0, store));
}

/// `None` if they are too many.
fn uses(function: &Function, places: &Places, each: &Loop) -> Option<Vec<Use>> {
    let mut uses = Vec::new();
    for id in each.blocks() {
        for (at, inst) in function.blocks[id].insts.iter().enumerate() {
            let Some(place) = places.of(function, inst) else { continue };
            let ty = function.type_of(inst.result().map_or_else(|| inst.args[1], Value::from));
            uses.push(Use { position: (id, at), op: inst.op, place, ty });
        }
    }
    (uses.len() <= MOST_ACCESSES).then_some(uses)
}

/// The loads that can take the register of `own`, if it can have one.
fn loads_of(own: Use, uses: &[Use], places: &Places) -> Option<Vec<Position>> {
    let is_load = |each: &Use| !each.op.has_effects();
    let mut rivals = uses
        .iter()
        .filter(|other| other.position != own.position && places.may_overlap(own.place, other.place));
    match own.op {
        Op::Load(Access { volatile: false, .. }) => rivals.all(is_load).then(|| vec![own.position]),
        // An atomic may tell another thread that the store is done.
        Op::Store(Access { volatile: false, .. })
            if places.is_private(own.place)
                || !uses.iter().any(|other| matches!(other.op, Op::Atomic(..))) =>
        {
            rivals
                .map(|other| {
                    (is_load(other) && (other.place, other.ty) == (own.place, own.ty))
                        .then_some(other.position)
                })
                .collect()
        }
        _ => None,
    }
}

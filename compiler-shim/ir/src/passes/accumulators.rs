//! Keeps in a register what each round of a loop stores to one place, as `out[i] += x` does, and stores it on leaving.

use std::collections::BTreeSet;

use crate::analysis::definitions::Definitions;
use crate::analysis::nest::{Loop, Nest};
use crate::analysis::origins::Origins;
use crate::ir::*;

/// A loop with more loads and stores is left alone, which bounds the work of comparing them.
const MOST_ACCESSES: usize = 128;

/// A block, and an index into it.
type Position = (BlockId, usize);

/// A store of a loop, and the loads of the same place there.
struct Accumulator {
    store: Position,
    loads: Vec<Position>,
}

/// A load or store of one value, at a constant distance from a pointer.
struct Use {
    position: Position,
    is_store: bool,
    base: Value,
    distance: i64,
    ty: Type,
}

/// A store leaves only the innermost loop around it.
pub fn run(function: &mut Function) {
    let (nest, definitions, origins) =
        (Nest::new(function), Definitions::new(function), Origins::new(function));
    let find = |(index, each): (usize, &Loop)| {
        let uses = uses(function, &definitions, each)?;
        let exits: BTreeSet<_> = each.exits(function).collect();
        // The store runs at least once, so the preheader may load its place, and no exit stores where none did.
        let may_leave = |&&Use { position: (block, at), is_store, .. }: &&Use| {
            is_store
                && nest.loop_of[block] == Some(index)
                && !each.contains(definitions.block(function.blocks[block].insts[at].args[0]))
                && !exits.is_empty()
                && exits.iter().all(|exit| nest.dominators.dominates(block, exit.0))
        };
        let found: Vec<_> =
            uses.iter().filter(may_leave).filter_map(|store| accumulator(store, &uses, &origins)).collect();
        Some((each.preheader, exits, found))
    };
    let found: Vec<_> = nest.loops.iter().enumerate().filter_map(find).collect();

    let mut at_exits = Vec::new();
    for (preheader, exits, accumulators) in found {
        for Accumulator { store: (block, at), loads } in accumulators {
            let mut store = function.blocks[block].insts[at].clone();
            let (Op::Store(access), &[pointer, value]) = (store.op, &store.args[..]) else { continue };
            let variable = function.new_reg(function.type_of(value));
            function.blocks[block].insts[at] = Inst::copy(variable, value);
            for (block, at) in loads {
                let load = &mut function.blocks[block].insts[at];
                *load = Inst::copy(load.results[0], variable.into());
            }
            function.blocks[preheader].insts.push(Inst::new(Op::Load(access), &[variable], &[pointer]));
            store.args[1] = variable.into();
            at_exits.extend(exits.iter().map(|exit| (exit.1, store.clone())));
        }
    }
    // An exit is a branch, so its target has no other predecessor.
    at_exits.into_iter().for_each(|(target, store)| function.blocks[target].insts.insert(0, store));
}

/// `None` if the loop does anything else that another thread could notice.
fn uses(function: &Function, definitions: &Definitions, each: &Loop) -> Option<Vec<Use>> {
    let mut uses = Vec::new();
    for id in each.blocks() {
        for (at, inst) in function.blocks[id].insts.iter().enumerate() {
            let (pointer, value) = match (inst.op, &inst.args[..], &inst.results[..]) {
                (Op::Load(Access { volatile: false, .. }), &[pointer], &[result]) => (pointer, result.into()),
                (Op::Store(Access { volatile: false, .. }), &[pointer, value], _) => (pointer, value),
                _ if inst.op.is_pure() => continue,
                _ => return None,
            };
            let (base, distance) = match definitions.inst(pointer).map(|inst| (inst.op, &inst.args[..])) {
                Some((Op::Offset, &[base, Value::Const(_, distance)])) => (base, distance as i64),
                _ => (pointer, 0),
            };
            let (is_store, ty) = (inst.results.is_empty(), function.type_of(value));
            uses.push(Use { position: (id, at), is_store, base, distance, ty });
            if uses.len() > MOST_ACCESSES {
                return None;
            }
        }
    }
    Some(uses)
}

/// `None` unless all else that may touch the store's bytes is a load of exactly those.
fn accumulator(store: &Use, uses: &[Use], origins: &Origins) -> Option<Accumulator> {
    let rivals =
        uses.iter().filter(|other| other.position != store.position && may_overlap(store, other, origins));
    let loads = rivals.map(|other| {
        let is_same_place = (other.base, other.distance, other.ty) == (store.base, store.distance, store.ty);
        (is_same_place && !other.is_store).then_some(other.position)
    });
    Some(Accumulator { store: store.position, loads: loads.collect::<Option<_>>()? })
}

fn may_overlap(one: &Use, other: &Use, origins: &Origins) -> bool {
    if one.base == other.base {
        let overlapping = 1 - i64::from(other.ty.size())..one.ty.size().into();
        return overlapping.contains(&other.distance.wrapping_sub(one.distance));
    }
    let spaces = [one, other].map(|each| origins.space(each.base));
    let is_apart = |object| {
        matches!(
            object,
            Object::Private(_)
                | Object::Shared(_)
                | Object::Constants
                | Object::Pointee { restrict: true, .. }
        )
    };
    match [one, other].map(|each| origins.of(each.base).object()) {
        _ if spaces[0] != spaces[1] && !spaces.contains(&Space::Generic) => false,
        [Some(one), Some(other)] => one == other || !(is_apart(one) || is_apart(other)),
        _ => true,
    }
}

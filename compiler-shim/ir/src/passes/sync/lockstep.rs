//! Code that counts on a warp's lanes taking each step through shared memory together, as a GPU's mostly do.

use std::collections::{BTreeMap, BTreeSet};

use super::{UNMASKED_SYNC, may_hold_locks, uses_shared_memory};
use crate::Result;
use crate::analysis::lanes::{Slot, Slots};
use crate::analysis::loops::Nest;
use crate::analysis::origins::Origins;
use crate::ir::{Function, Inst, Object, Op, Outcome, Space, WarpOp};
use crate::passes::simplify;

/// Each `volatile` access is a step of its own.
pub fn sync_volatile(function: &mut Function) {
    if !uses_shared_memory(function) {
        return;
    }
    let origins = Origins::new(function);
    // What may follow the last sync point without another: anything, only loads, or nothing.
    let (mut block, mut may_load, mut may_store) = (0, false, false);
    function.rewrite(|b, inst| {
        if std::mem::replace(&mut block, b.current_block()) != block {
            (may_load, may_store) = (false, false);
        }
        match inst.op {
            Op::Load(access) | Op::Store(access)
                if access.volatile
                    && matches!(origins.space(inst.args[0]), Space::Shared | Space::Generic) =>
            {
                let loads = matches!(inst.op, Op::Load(_));
                if !(if loads { may_load } else { may_store }) {
                    b.effect(UNMASKED_SYNC, &[]);
                }
                (may_load, may_store) = (loads, false);
            }
            Op::Store(_) | Op::Atomic(..) => (may_load, may_store) = (false, false),
            Op::Load(_) => may_store = false,
            Op::Barrier | Op::BarrierCount => (may_load, may_store) = (true, true),
            _ => {}
        }
        Outcome::Keep
    });
}

/// Finds the arrays in which a lane may load what another has just stored. Wherever the loads and the stores of
/// one of those take turns, the warp then meets.
pub fn sync_plain(function: &mut Function) -> Result<()> {
    if !uses_shared_memory(function) || may_hold_locks(function)? {
        return Ok(());
    }
    simplify::order_blocks(function)?;
    let accesses = Accesses { origins: Origins::new(function), slots: Slots::new(function) };
    let mut arrays = BTreeSet::new();
    // From one round of a loop to the next it must be plain to see, or each that updates an array in place would count.
    for round_loops in [false, true] {
        accesses.follow(function, round_loops, |(array, stores), plain| {
            arrays.extend((!stores && (plain || !round_loops)).then_some(array));
            false
        });
    }
    if arrays.is_empty() {
        return Ok(());
    }
    sync_before_loops(function, |inst| accesses.use_by(inst).filter(|used| arrays.contains(&used.0)))?;
    let mut needs_sync = |(array, _), _| arrays.contains(&array);
    let mut entries = accesses.follow(function, true, &mut needs_sync);
    function.rewrite(|b, inst| {
        if accesses.step(entries[b.current_block()].get_or_insert_default(), inst, &mut needs_sync) {
            b.effect(UNMASKED_SYNC, &[]);
        }
        Outcome::Keep
    });
    Ok(())
}

/// Where a loop only loads or only stores, the warp need not meet in each round.
fn sync_before_loops(function: &mut Function, use_by: impl Fn(&Inst) -> Option<Use>) -> Result<()> {
    let predecessors = function.predecessors();
    let mut covered = vec![false; function.blocks.len()];
    for each in Nest::new(function)?.loops {
        let kinds: BTreeSet<_> = each.insts(function).filter_map(&use_by).map(|(_, stores)| stores).collect();
        let header = each.entries[0];
        if kinds.len() == 1 && !covered[header] {
            each.blocks.iter().for_each(|&id| covered[id] = true);
            let before = predecessors[header].iter().filter(|&&from| from < header);
            function.build(|b| {
                for &from in before {
                    b.move_to(from);
                    b.effect(UNMASKED_SYNC, &[]);
                }
            });
        }
    }
    Ok(())
}

/// An array, and whether it is stored to or loaded from.
type Use = (Object, bool);

/// The slots that were used since the lanes last met.
type Recent = BTreeMap<Use, Slot>;

struct Accesses {
    origins: Origins,
    slots: Slots,
}

impl Accesses {
    fn use_by(&self, inst: &Inst) -> Option<Use> {
        let (Op::Load(access) | Op::Store(access)) = inst.op else { return None };
        let array = self.origins.of(inst.args[0]).object().unwrap_or(Object::DynamicShared);
        (!access.volatile && self.origins.space(inst.args[0]) == Space::Shared)
            .then_some((array, matches!(inst.op, Op::Store(_))))
    }

    /// Notes `inst`, and returns whether the warp meets before it. `on_clash` decides that where another lane's
    /// recent use may concern it, and is told if the addresses show that it does.
    fn step(&self, recent: &mut Recent, inst: &Inst, on_clash: &mut impl FnMut(Use, bool) -> bool) -> bool {
        if matches!(inst.op, Op::Barrier | Op::BarrierCount | Op::Warp { op: WarpOp::Sync, .. }) {
            recent.clear();
        }
        let Some((array, stores)) = self.use_by(inst) else { return false };
        let slot = self.slots.of(inst.args[0]);
        let meets = match (recent.get(&(array, !stores)), &slot) {
            (None, _) | (Some(Slot::Common), Slot::Common) => false,
            (Some(Slot::OfLane(other)), Slot::OfLane(own)) => own != other && on_clash((array, stores), true),
            _ => on_clash((array, stores), false),
        };
        if meets {
            recent.clear();
        }
        note(recent, (array, stores), &slot);
        meets
    }

    /// What is recent at the start of each block.
    fn follow(
        &self,
        function: &Function,
        round_loops: bool,
        mut on_clash: impl FnMut(Use, bool) -> bool,
    ) -> Vec<Option<Recent>> {
        let (mut entries, mut pending) = (vec![None::<Recent>; function.blocks.len()], BTreeSet::from([0]));
        while let Some(id) = pending.pop_first() {
            let (block, mut recent) = (&function.blocks[id], entries[id].clone().unwrap_or_default());
            block.insts.iter().for_each(|inst| _ = self.step(&mut recent, inst, &mut on_clash));
            let mut targets = block.terminator.targets();
            if !round_loops {
                // Instead of going round, take the loop's exits.
                let header = targets.iter().fold(id, |first, &to| first.min(to));
                targets =
                    function.blocks[header..=id].iter().flat_map(|each| each.terminator.targets()).collect();
                targets.retain(|&mut to| to > id);
            }
            for to in targets {
                let merged = entries[to].as_ref().map_or(recent.clone(), |known| merge(known, &recent));
                if entries[to].replace(merged) != entries[to] {
                    pending.insert(to);
                }
            }
        }
        entries
    }
}

fn note(recent: &mut Recent, used: Use, slot: &Slot) {
    let known = recent.entry(used).or_insert_with(|| slot.clone());
    if known != slot {
        *known = Slot::Any;
    }
}

/// A common slot that only some lanes have stored to is news to the others.
fn merge(one: &Recent, other: &Recent) -> Recent {
    let mut merged = Recent::new();
    for (used, slot) in one.iter().chain(other) {
        let is_news = *slot == Slot::Common && one.contains_key(used) != other.contains_key(used);
        note(&mut merged, *used, if is_news && used.1 { &Slot::Any } else { slot });
    }
    merged
}

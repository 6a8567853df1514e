//! Within a block, drops the loads of what is in a register already, and starts the others early.
//!
//! NVIDIA's assembler moves no load past a store, or past the branch in an exact division. A thread would then wait for
//! one load after another, where it could wait for all at once.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Job;
use super::rare_operands::branches;
use crate::analysis::places::{Place, Places};
use crate::ir::*;

/// The bytes of registers that early loads may fill. A variant is timed, and so may risk twice as many.
const MOST_EARLY_BYTES: u32 = 64;
/// A load takes at most this many instructions with it for its address, and passes at most this many stores.
const MOST_MOVED: usize = 24;
/// So many places' values are remembered.
const MOST_KNOWN: usize = 32;

pub fn run(job: &mut Job) {
    let room = MOST_EARLY_BYTES << u32::from(job.launch.block.is_some());
    let function = job.kernel_mut();
    let (places, used) =
        (Places::new(function), FxHashSet::from_iter(function.blocks.iter().flat_map(Block::used_regs)));
    for id in 0..function.blocks.len() {
        let insts = std::mem::take(&mut function.blocks[id].insts);
        let (mut stretch, mut known) = (Stretch::default(), VecDeque::<(Place, Value)>::new());
        for mut inst in insts {
            let place = places.of(function, &inst);
            match (inst.op, place, inst.result()) {
                (Op::Load(Access { volatile: false, .. }), Some(place), Some(result)) => {
                    let is_same = |each: &&(Place, Value)| {
                        each.0 == place && function.type_of(each.1) == function.type_of(result)
                    };
                    if let Some(&(_, value)) = known.iter().find(is_same).filter(|_| inst.results.len() == 1)
                    {
                        inst = Inst::copy(result, value);
                    } else {
                        known.extend((inst.results.len() == 1).then_some((place, result.into())));
                        if stretch.early_bytes + place.size.max(4) > room {
                            stretch.end();
                        }
                        let is_free = stretch.stores.iter().all(|&store| !places.may_overlap(store, place));
                        if is_free && stretch.advance(&inst) {
                            stretch.early_bytes +=
                                if stretch.late.is_empty() { 0 } else { place.size.max(4) };
                            stretch.done.push(inst);
                            continue;
                        }
                    }
                }
                (_, Some(place), _) if only_writes(&inst, &used) => {
                    known.retain(|each| !places.may_overlap(each.0, place));
                    if let (Op::Store(_), &[_, value]) = (inst.op, &inst.args[..]) {
                        known.push_back((place, value));
                    }
                    if stretch.stores.len() == MOST_MOVED {
                        stretch.end();
                    }
                    stretch.stores.push(place);
                }
                (op, ..) if op.is_pure() => {}
                _ => {
                    known.clear();
                    stretch.end();
                    stretch.done.push(inst);
                    continue;
                }
            }
            known.drain(..known.len().saturating_sub(MOST_KNOWN));
            stretch.add(inst);
        }
        stretch.end();
        function.blocks[id].insts = stretch.done;
    }
}

/// A plain store, or an atomic of which the thread learns nothing. `used` has the registers that are read.
pub fn only_writes(inst: &Inst, used: &FxHashSet<Reg>) -> bool {
    match inst.op {
        Op::Store(access) => !access.volatile,
        Op::Atomic(op, _) => op != AtomicOp::Load && inst.results.iter().all(|result| !used.contains(result)),
        _ => false,
    }
}

/// A block's instructions so far. Loads move to the end of `done`.
#[derive(Default)]
struct Stretch {
    done: Vec<Inst>,
    /// From the first that the assembler would move no load past.
    late: Vec<Option<Inst>>,
    /// Where in `late` each register is set.
    positions: FxHashMap<Reg, usize>,
    stores: Vec<Place>,
    early_bytes: u32,
}

impl Stretch {
    fn add(&mut self, inst: Inst) {
        if self.late.is_empty() && inst.op.is_pure() && !branches(inst.op) {
            return self.done.push(inst);
        }
        self.positions.extend(inst.results.iter().map(|&result| (result, self.late.len())));
        self.late.push(Some(inst));
    }

    /// Moves up what computes the address of `load`, if that is little. Returns whether it did.
    fn advance(&mut self, load: &Inst) -> bool {
        let (mut needed, mut pending) = (Vec::new(), Vec::from_iter(load.used_regs()));
        while let Some(reg) = pending.pop() {
            let Some(&position) = self.positions.get(&reg).filter(|position| !needed.contains(*position))
            else {
                continue;
            };
            let Some(inst) = &self.late[position] else { continue };
            if !inst.op.is_pure() || branches(inst.op) || needed.len() == MOST_MOVED {
                return false;
            }
            needed.push(position);
            pending.extend(inst.used_regs());
        }
        needed.sort_unstable();
        self.done.extend(needed.into_iter().filter_map(|position| self.late[position].take()));
        true
    }

    /// No later load moves past what there is so far.
    fn end(&mut self) {
        self.done.extend(self.late.drain(..).flatten());
        *self = Self { done: std::mem::take(&mut self.done), ..Self::default() };
    }
}

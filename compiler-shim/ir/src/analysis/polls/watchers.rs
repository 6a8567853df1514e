//! The reads on which a loop may wait, as opposed to those with which it gets on with its work.

use rustc_hash::FxHashSet;

use super::{Finder, Placed, only_looks, orders_loads, watches, writes};
use crate::analysis::addresses::{self, Sum};
use crate::analysis::nest::Loop;
use crate::analysis::origins::Origin;
use crate::analysis::reach::Position;
use crate::analysis::threads::known_on_entry;
use crate::ir::*;

impl<'a> Finder<'a> {
    fn placed(&self, spin: Loop) -> impl Iterator<Item = Placed<'a>> + use<'a> {
        let function = self.function;
        spin.blocks().flat_map(move |id| {
            function.blocks[id].insts.iter().enumerate().map(move |(index, inst)| ((id, index), inst))
        })
    }

    /// The reads on which the loop may wait.
    pub fn watchers(&self, spin: Loop) -> Vec<Placed<'a>> {
        let in_every_round = |id| self.nest.dominators.dominates(id, spin.latch);
        if spin.blocks().any(|id| in_every_round(id) && self.function.blocks[id].has(Op::is_barrier)) {
            return Vec::new();
        }
        let rereads =
            spin.insts(self.function).any(|inst| orders_loads(inst.op)) || only_looks(self.function, spin);
        let is_candidate = |&(_, inst): &Placed| {
            (watches(inst.op) || rereads && matches!(inst.op, Op::Load(_)))
                && self.origins.space(inst.args[0]) != Space::Private
                && !self.moves_on(spin, inst.args[0], true)
                && !self.makes_progress(spin, inst)
        };
        let candidates: Vec<_> = self.placed(spin).filter(is_candidate).collect();
        // Asking for each one would take too long in a loop with very many.
        let groups = candidates.chunks(candidates.len().div_ceil(16).max(1));
        groups.filter(|group| self.decides_exit(spin, group)).flatten().copied().collect()
    }

    /// Whether each round has another `address`. With `for_good`, none comes again: it counts on, or follows links.
    pub fn moves_on(&self, spin: Loop, address: Value, for_good: bool) -> bool {
        let changes = |counter: Reg| {
            let next = self.definitions.incoming(counter)[1];
            addresses::step(self.definitions, counter).is_some()
                || self.definitions.inst(next).is_some_and(|inst| match inst.op {
                    Op::Load(_) | Op::Atomic(..) => self.inputs(spin, inst.args[0], false).contains(&counter),
                    Op::Int(IntOp::And | IntOp::URem | IntOp::SRem) => !for_good,
                    _ => false,
                })
        };
        let (inputs, mut parameters) =
            (self.inputs(spin, address, for_good), self.function.blocks[spin.header].parameters.clone());
        parameters.retain(|reg| inputs.contains(reg));
        parameters.iter().any(|&reg| changes(reg)) || self.narrows(&parameters)
    }

    /// The loop's registers from which `value` is computed within one round. `unwrapped` does not look past remainders.
    fn inputs(&self, spin: Loop, value: Value, unwrapped: bool) -> FxHashSet<Reg> {
        const MOST: usize = 64;
        let (mut inputs, mut pending) = (FxHashSet::default(), Vec::from_iter(value.reg()));
        while let Some(reg) = pending.pop().filter(|_| inputs.len() < MOST) {
            if spin.contains(self.definitions.block(reg)) && inputs.insert(reg) {
                let wraps = |inst: &&Inst| {
                    unwrapped && matches!(inst.op, Op::Int(IntOp::And | IntOp::URem | IntOp::SRem))
                };
                pending.extend(
                    self.definitions
                        .inst(reg)
                        .filter(|inst| !wraps(inst))
                        .into_iter()
                        .flat_map(Inst::used_regs),
                );
            }
        }
        inputs
    }

    /// Whether each round changes one of these parameters or another, as a binary search does with its bounds.
    fn narrows(&self, parameters: &[Reg]) -> bool {
        // For each choice that the next values depend on, which of its sides leave each parameter as it is.
        let choices = parameters.iter().filter_map(|&parameter| {
            let next = self.definitions.incoming(parameter)[1].reg()?;
            let (choice, sides) = match self.definitions.inst(next) {
                Some(inst) if inst.op == Op::Select => (inst.args[0], &inst.args[1..]),
                Some(_) => return None,
                None => (Value::i64(self.definitions.block(next) as i64), self.definitions.incoming(next)),
            };
            Some((choice, Vec::from_iter(sides.iter().map(|&side| side == parameter.into()))))
        });
        match &choices.collect::<Vec<_>>()[..] {
            [(choice, one), (other_choice, other)] => {
                choice == other_choice && one.iter().zip(other).all(|(x, y)| x != y)
            }
            _ => false,
        }
    }

    /// Whether a round with this atomic always gets some thread further: it draws a number, or retries an update.
    fn makes_progress(&self, spin: Loop, inst: &Inst) -> bool {
        match inst.op {
            Op::Atomic(AtomicOp::Add | AtomicOp::FloatAdd | AtomicOp::WrappingIncrement, _) => {
                let (address, interval) =
                    (self.addresses.of(inst.args[0]), self.intervals.of((spin.header, 0)));
                let undoes = |(at, other, its_address): &(Position, &Inst, Sum)| {
                    *its_address == address
                        && (other.op, other.args[1]) != (inst.op, inst.args[1])
                        && self.intervals.of(*at) == interval
                };
                writes(inst) && !self.writes.iter().any(undoes)
            }
            _ => spin.insts(self.function).any(|exchange| {
                matches!(exchange.op, Op::Atomic(AtomicOp::CompareExchange, _))
                    && exchange.args[0] == inst.args[0]
                    && self.only_retries(spin, exchange)
            }),
        }
    }

    fn unconverted(&self, value: Value) -> Value {
        let source =
            |&value: &Value| self.definitions.inst(value).filter(|inst| matches!(inst.op, Op::Convert(_)));
        std::iter::successors(Some(value), |value| source(value).map(|inst| inst.args[0]))
            .last()
            .unwrap_or(value)
    }

    /// Whether the exchange expects what was last read at its address, and the loop goes round only if it fails.
    fn only_retries(&self, spin: Loop, exchange: &Inst) -> bool {
        let compared = [exchange.results[0].into(), self.unconverted(exchange.args[1])];
        let mut expected = compared[1];
        if let Some(reg) =
            expected.reg().filter(|reg| self.function.blocks[spin.header].parameters.contains(reg))
        {
            expected = self.unconverted(self.definitions.incoming(reg)[1]);
        }
        let is_fresh =
            |read: &Inst| matches!(read.op, Op::Load(_) | Op::Atomic(..)) && read.args[0] == exchange.args[0];
        let shows_failure = |(condition, holds): (Value, bool)| {
            self.definitions.inst(condition).is_some_and(|test| {
                let differ = matches!(
                    (test.op, holds),
                    (Op::Compare(Compare::Ne | Compare::FloatNe), true)
                        | (Op::Compare(Compare::Eq | Compare::FloatEq), false)
                );
                differ
                    && compared
                        .iter()
                        .all(|value| test.args.iter().any(|&arg| self.unconverted(arg) == *value))
            })
        };
        let mut on_the_way_round = self.nest.dominators.of(spin.latch).take_while(|&id| id != spin.header);
        spin.contains(self.definitions.block(expected))
            && self.definitions.inst(expected).is_some_and(is_fresh)
            && on_the_way_round.any(|id| {
                known_on_entry(self.function, self.nest, self.definitions, id).into_iter().any(shows_failure)
            })
    }

    /// Whether it compares a counter with a bound, which the loop reaches whoever sets it.
    fn tests_counter(&self, spin: Loop, inst: &Inst) -> bool {
        let counts = |reg: &Reg| {
            self.definitions.block(*reg) == spin.header && addresses::step(self.definitions, *reg).is_some()
        };
        let is_counter = |&arg: &Value| {
            let sum = self
                .definitions
                .inst(self.unconverted(arg))
                .filter(|inst| matches!(inst.op, Op::Int(IntOp::Add) | Op::NoWrap(IntOp::Add)));
            sum.map_or(self.unconverted(arg).reg().as_ref().is_some_and(counts), |sum| {
                sum.used_regs().any(|reg| counts(&reg))
            })
        };
        matches!(inst.op, Op::Compare(Compare::ULt | Compare::ULe | Compare::SLt | Compare::SLe))
            && inst.args.iter().any(is_counter)
    }

    /// Whether what `reads` find can decide when the loop ends: through values, branches or memory.
    fn decides_exit(&self, spin: Loop, reads: &[Placed]) -> bool {
        let mut swayed: FxHashSet<_> = reads.iter().flat_map(|read| read.1.results.iter().copied()).collect();
        let mut stored = FxHashSet::default();
        loop {
            let before = swayed.len() + stored.len();
            // The latest branch that they sway, and the blocks that run or not as such a branch goes.
            let (mut last_branch, mut optional) = (None, FxHashSet::default());
            let mut at_starts = Vec::new();
            for id in spin.blocks() {
                let block = &self.function.blocks[id];
                let is_chosen = id != spin.header && last_branch >= Some(self.nest.anchors[id].block);
                for &parameter in &block.parameters {
                    let mut incoming =
                        self.definitions.incoming(parameter).iter().filter_map(|value| value.reg());
                    if is_chosen || incoming.any(|reg| swayed.contains(&reg)) {
                        swayed.insert(parameter);
                    }
                }
                let anchor = self.nest.anchors[id].block;
                let is_optional =
                    id != spin.header && (optional.contains(&anchor) || is_chosen && !self.unconditional[id]);
                optional.extend(is_optional.then_some(id));
                // All ways from its anchor meet here, so the branches on them choose nothing further on.
                if id != spin.header && self.unconditional[id] && self.nest.headed_by(id).is_none() {
                    last_branch = at_starts[anchor - spin.header];
                }
                at_starts.push(last_branch);
                for inst in &block.insts {
                    let takes =
                        inst.used_regs().any(|reg| swayed.contains(&reg)) && !self.tests_counter(spin, inst);
                    let origin = || self.origins.of(inst.args[0]);
                    if writes(inst) && (takes || is_optional) {
                        stored.insert(origin());
                    }
                    if takes
                        || matches!(inst.op, Op::Load(_))
                            && stored.iter().any(|other: &Origin| other.may_equal(origin()))
                    {
                        swayed.extend(&inst.results);
                    }
                }
                let targets = block.terminator.targets();
                let turns =
                    targets.len() > 1 && block.terminator.used_regs().any(|reg| swayed.contains(&reg));
                if (turns || is_optional) && targets.iter().any(|&to| to > spin.latch) {
                    return true;
                }
                last_branch = if turns { Some(id) } else { last_branch };
            }
            if swayed.len() + stored.len() == before {
                return false;
            }
        }
    }
}

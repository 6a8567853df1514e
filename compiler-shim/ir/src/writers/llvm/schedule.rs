//! Runs a block's warps in turns: barriers, polls, and the guards and loops around them.

use std::cell::{Cell, RefCell};
use std::mem::offset_of;

use super::Writer;
use super::plan::Schedule;
use super::text::{BOOL, Gap, I32, Label, Odds, Operand, POINTER, Text};
use super::tree::{self, Condition, Guard, Loop, Node};
use super::values::{Parts, Slot};
use crate::cpu::{self, Row};
use crate::ir::{Inst, Op, Reg};

/// Where a stretch finds its mask.
#[derive(Clone, Copy)]
enum Lanes {
    /// All those of the block's threads.
    All,
    /// `is_whole`: a warp has all its lanes on, or none.
    Stored { slot: Slot, is_whole: bool },
}

/// A loop over the warps that has been begun.
struct Phase {
    before: Label,
    header: Label,
    phi: Gap,
    /// Where a warp with no lane on goes, and the masks that it must then clear.
    idle: Label,
    masks_set: Vec<Slot>,
}

pub struct Scheduler {
    /// The warps that run together.
    count: Cell<Operand>,
    /// What has been computed before this mark holds for all warps.
    mark: Cell<usize>,
    phase: RefCell<Option<Phase>>,
    /// Whether any warp of the phase wants to take a branch.
    any: Operand,
    /// The votes for a counting barrier so far, and those of the last one.
    votes: Operand,
    tally: Operand,

    /// For coroutines: where each warp goes on, a bit for each that waits or polls, and where a warp's turn ends.
    position: Cell<Option<Slot>>,
    resume_points: RefCell<Vec<Label>>,
    waiting: Operand,
    polling: Operand,
    turn_end: Label,
}

impl Scheduler {
    pub fn new(t: &Text) -> Self {
        let [any, votes, tally, waiting, polling] = [(); 5].map(|()| t.stack_slot(4));
        t.store(BOOL.constant(0), any);
        [votes, waiting, polling].into_iter().for_each(|slot| t.store(I32.constant(0), slot));
        Self {
            count: I32.constant(1).into(),
            mark: 0.into(),
            phase: None.into(),
            any,
            votes,
            tally,
            position: None.into(),
            resume_points: RefCell::default(),
            waiting,
            polling,
            turn_end: t.new_label(),
        }
    }
}

impl Writer<'_> {
    pub fn run_warps(&self, count: Operand) {
        self.scheduler.count.set(count);
        match self.plan.schedule {
            Schedule::Phases => {
                self.scheduler.mark.set(self.t.mark());
                self.enter(Lanes::All);
                self.sequence(&self.tree.nodes, Lanes::All);
                self.leave();
            }
            Schedule::Coroutines => self.run_coroutines(),
        }
    }

    /// Reads a variable and sets it to zero.
    fn take(&self, ty: super::text::Ty, variable: Operand) -> Operand {
        let value = self.t.load(ty, variable);
        self.t.store(ty.constant(0), variable);
        value
    }

    fn accumulate(&self, op: &str, variable: Operand, value: Operand) {
        self.t.store(self.t.binary(op, self.t.load(value.ty, variable), value), variable);
    }

    /// In each round every warp that can go on runs to its next stop. A barrier opens when no warp polls.
    fn run_coroutines(&self) {
        let (t, scheduler) = (&self.t, &self.scheduler);
        let position = self.new_slot(I32);
        scheduler.position.set(Some(position));
        for warp in 0..self.warps {
            self.warp.set(I32.constant(warp.into()));
            self.store_slot(position, I32.constant(0));
        }
        t.repeat(&[I32.constant(crate::ir::low_bits(self.warps)), I32.constant(0)], |round| {
            t.repeat(&round[..1], |pending| {
                self.warp.set(t.intrinsic(I32, "cttz", &[pending[0], BOOL.constant(1)]));
                let (resume_at, dispatch, start) = (self.load_slot(position), t.gap(), t.new_label());
                scheduler.mark.set(t.mark());
                t.start(start);
                self.enter(Lanes::All);
                self.sequence(&self.tree.nodes, Lanes::All);
                self.leave();
                t.fall_into(scheduler.turn_end);
                let points = scheduler.resume_points.take();
                let cases: Vec<_> = points
                    .iter()
                    .zip(1..)
                    .map(|(label, number)| format!("i32 {number}, label {label}"))
                    .collect();
                t.fill(dispatch, || {
                    t.line(format_args!("switch {resume_at}, label {start} [{}]", cases.join(" ")))
                });
                let rest = t.and(pending[0], t.add(pending[0], -1));
                (vec![rest], t.compare("icmp ne", rest, 0))
            });
            let polling = self.take(I32, scheduler.polling);
            let give_way = || {
                let poller = t.load_constant(POINTER, t.element(self.row, offset_of!(Row, poller) as i64, 1));
                let rounds = t.add(round[1], 1);
                t.line(format_args!("call void @{}({poller}, {rounds})", cpu::GIVE_WAY));
                vec![polling, rounds]
            };
            let open_barrier = || {
                t.store(self.take(I32, scheduler.votes), scheduler.tally);
                vec![self.take(I32, scheduler.waiting), round[1]]
            };
            let may_poll = tree::has_op(&self.tree.nodes, |op| op == Op::Yield);
            let polls = if may_poll { t.compare("icmp ne", polling, 0) } else { BOOL.constant(0) };
            let next = t.choose(polls, Odds::Unknown, give_way, open_barrier);
            let goes_on = t.compare("icmp ne", next[0], 0);
            (next, goes_on)
        });
    }

    /// Begins a stretch.
    fn enter(&self, lanes: Lanes) {
        let t = &self.t;
        self.values.begin_stretch();
        let idle = t.new_label();
        if self.plan.schedule == Schedule::Phases {
            let (before, header) = (t.current(), t.new_label());
            t.fall_into(header);
            self.warp.set(t.local(I32));
            *self.scheduler.phase.borrow_mut() =
                Some(Phase { before, header, phi: t.gap(), idle, masks_set: Vec::new() });
        }
        let (whole, threads) = (BOOL.times(self.lanes).constant(1), self.block.iter().product::<u32>());
        self.mask.set(match lanes {
            Lanes::All if threads.is_multiple_of(self.kernel.lanes) => whole,
            Lanes::All => t.compare(
                "icmp ult",
                self.thread_number(t.constants(I32, 0..self.lanes as u64)),
                i64::from(threads),
            ),
            Lanes::Stored { slot, is_whole } => {
                let mask = self.load_slot(slot);
                if self.plan.schedule == Schedule::Phases {
                    t.unless_go_to(t.any(mask), idle);
                }
                if is_whole { whole } else { mask }
            }
        });
    }

    /// Ends a stretch. In a phase, what follows runs once all the warps have been through it.
    fn leave(&self) {
        let t = &self.t;
        t.forget(self.scheduler.mark.get());
        let Some(phase) = self.scheduler.phase.take() else { return };
        let [latch, after] = [t.new_label(), t.new_label()];
        t.jump(latch);
        t.start(phase.idle);
        t.scoped(|| {
            phase.masks_set.iter().for_each(|&slot| self.store_slot(slot, BOOL.times(self.lanes).constant(0)))
        });
        t.fall_into(latch);
        let warp = self.warp.get();
        let next = t.effect(I32, format_args!("add nuw nsw {warp}, 1"));
        t.fill(phase.phi, || t.phi(warp, &[(I32.constant(0), phase.before), (next, latch)]));
        t.scoped(|| {
            t.branch(
                t.compare("icmp ult", next, self.scheduler.count.get()),
                [phase.header, after],
                Odds::Unknown,
            )
        });
        t.start(after);
    }

    /// Ends a stretch with a branch, which a phase takes if any of its warps wants to.
    fn fork(&self, wanted: Operand, targets: [Label; 2]) {
        if self.plan.schedule == Schedule::Coroutines {
            self.leave();
            return self.t.branch(wanted, targets, Odds::Unknown);
        }
        self.accumulate("or", self.scheduler.any, wanted);
        self.leave();
        self.t.branch(self.take(BOOL, self.scheduler.any), targets, Odds::Unknown);
    }

    fn sequence(&self, nodes: &[Node], lanes: Lanes) {
        for node in nodes {
            match node {
                Node::Inst(inst) if inst.op.is_barrier() || inst.op == Op::Yield => self.suspend(inst, lanes),
                Node::Guard(guard) if guard.suspends.get() => self.suspending_guard(guard, lanes),
                Node::Loop(repeat) if repeat.suspends.get() => self.suspending_loop(repeat, lanes),
                _ => self.node(node),
            }
        }
    }

    fn suspend(&self, inst: &Inst, lanes: Lanes) {
        let (t, scheduler) = (&self.t, &self.scheduler);
        t.locate(inst.location);
        if inst.op == Op::BarrierCount {
            let votes = t.mask_bits(t.and(self.mask.get(), self.vector(inst.args[0])));
            self.accumulate(
                "add",
                scheduler.votes,
                t.resize(t.intrinsic(votes.ty, "ctpop", &[votes]), I32, false),
            );
        }
        if let Some(position) = scheduler.position.get() {
            let resume = t.new_label();
            scheduler.resume_points.borrow_mut().push(resume);
            self.store_slot(position, I32.constant(scheduler.resume_points.borrow().len() as u64));
            let stopped = if inst.op == Op::Yield { scheduler.polling } else { scheduler.waiting };
            self.accumulate("or", stopped, t.binary("shl", I32.constant(1), self.warp.get()));
            self.leave();
            t.jump(scheduler.turn_end);
            t.start(resume);
        } else {
            self.leave();
            if inst.op == Op::BarrierCount {
                t.store(self.take(I32, scheduler.votes), scheduler.tally);
            }
        }
        self.enter(lanes);
        if let Some(result) = inst.result() {
            self.define(result, vec![t.resize(t.load(I32, scheduler.tally), self.ty(result), false)]);
        }
    }

    /// Where the stretches under a condition find their masks.
    fn lanes_under(&self, condition: Condition, body: &[Node], outer: Lanes) -> (Lanes, Option<Slot>) {
        let is_uniform = self.shapes.is_uniform(condition.value);
        // Warps only have to agree where a barrier would show it.
        let is_agreed = || self.plan.is_agreed(condition.value) && tree::has_op(body, Op::is_barrier);
        if is_uniform && (self.plan.schedule == Schedule::Coroutines || is_agreed()) {
            return (outer, None);
        }
        let slot = self.new_slot(BOOL.times(self.lanes));
        self.scheduler.phase.borrow_mut().iter_mut().for_each(|phase| phase.masks_set.push(slot));
        (Lanes::Stored { slot, is_whole: is_uniform && self.mask.get().constant().is_some() }, Some(slot))
    }

    /// Stores the lanes for which the condition holds, and returns whether there are any.
    fn narrow(&self, condition: Condition, slot: Option<Slot>) -> Operand {
        let (t, holds) = (&self.t, self.condition(condition));
        let Some(slot) = slot else { return holds };
        let mask = if holds.ty.count.is_some() {
            t.and(self.mask.get(), holds)
        } else {
            t.select(holds, self.mask.get(), 0)
        };
        self.store_slot(slot, mask);
        t.any(mask)
    }

    /// Sets registers that later stretches read. With `blend`, lanes that are off keep what they have.
    fn assign(&self, values: Vec<(Reg, Parts)>, blend: bool) {
        for (reg, parts) in values {
            for (slot, part) in self.slots(reg).into_iter().zip(parts) {
                let blends = blend && part.ty.count.is_some();
                self.store_slot(
                    slot,
                    if blends { self.t.select(self.mask.get(), part, self.load_slot(slot)) } else { part },
                );
            }
        }
    }

    fn values_for(&self, pairs: impl Iterator<Item = (Reg, crate::ir::Value)>) -> Vec<(Reg, Parts)> {
        let defined = pairs.filter(|pair| !self.tree.is_undefined(pair.1));
        defined.map(|(reg, value)| (reg, self.parts_for(reg, value))).collect()
    }

    fn suspending_guard(&self, guard: &Guard, outer: Lanes) {
        let (t, (inner, slot)) = (&self.t, self.lanes_under(guard.condition, &guard.body, outer));
        let targets @ [body, join] = [t.new_label(), t.new_label()];
        self.assign(self.values_for(guard.merges.iter().map(|merge| (merge.reg, merge.outside))), false);
        self.fork(self.narrow(guard.condition, slot), targets);
        t.start(body);
        self.enter(inner);
        self.sequence(&guard.body, inner);
        let is_varying = !self.shapes.is_uniform(guard.condition.value);
        self.assign(self.values_for(guard.merges.iter().map(|merge| (merge.reg, merge.inside))), is_varying);
        self.leave();
        t.fall_into(join);
        self.enter(outer);
    }

    fn suspending_loop(&self, repeat: &Loop, outer: Lanes) {
        let (t, (inner, slot)) = (&self.t, self.lanes_under(repeat.condition, &repeat.body, outer));
        let targets @ [header, after] = [t.new_label(), t.new_label()];
        self.assign(self.values_for(repeat.merges.iter().map(|merge| (merge.reg, merge.outside))), false);
        slot.inspect(|&slot| self.store_slot(slot, self.mask.get()));
        self.leave();
        t.fall_into(header);
        self.enter(inner);
        self.sequence(&repeat.body, inner);
        // All is read before anything is stored.
        let results = self.values_for(repeat.results.iter().map(|&(result, inner)| (result, inner.into())));
        let next = self.values_for(repeat.merges.iter().map(|merge| (merge.reg, merge.inside)));
        let goes_on = self.narrow(repeat.condition, slot);
        self.assign(results, !self.shapes.is_uniform(repeat.condition.value));
        self.assign(next, false);
        self.fork(goes_on, targets);
        t.start(after);
        self.enter(outer);
    }
}

//! Instructions, guards and loops that one warp runs through without a pause.

use super::Writer;
use super::text::{Odds, Operand};
use super::tree::{Condition, Guard, Loop, Node};
use super::values::{Parts, is_speculable};
use crate::ir::{AtomicOp, Inst, Intrinsic, Op, Reg, Scope, WarpOp};

/// A guard around this many pure instructions costs less without a branch.
const SHORT_GUARD: usize = 12;

impl Writer<'_> {
    pub fn node(&self, node: &Node) {
        match node {
            Node::Inst(inst) => self.instruction(inst),
            Node::Guard(guard) => self.guard(guard),
            Node::Loop(repeat) => self.repeat(repeat),
        }
    }

    fn instruction(&self, inst: &Inst) {
        let t = &self.t;
        t.locate(inst.location);
        let is_known = |&reg: &Reg| {
            self.is_invariant(reg.into()) || self.pattern(reg).is_some_and(|pattern| pattern.is_constant())
        };
        let results = match inst.op {
            _ if inst.results.first().is_some_and(is_known) => return,
            Op::Check { site, .. } => self.call_checker(inst, site),
            Op::Load(access) => self.load(inst, access.volatile),
            Op::Atomic(AtomicOp::Load, _) => self.load(inst, true),
            Op::Store(access) => return self.store(inst, access.volatile),
            Op::Atomic(AtomicOp::Store, _) => return self.store(inst, true),
            Op::Atomic(op, _) => vec![self.atomic(inst, op)],
            Op::MoveMemory { .. } | Op::FillMemory { .. } => return self.bulk_memory(inst),
            Op::Fence(Scope::Block) | Op::Warp { op: WarpOp::Sync, .. } => return self.keep_order(),
            Op::Fence(_) => return t.line("fence seq_cst"),
            Op::Warp { op: WarpOp::Shuffle(_), .. } => vec![self.shuffle(inst.args[0], inst.args[1])],
            Op::Warp { op: WarpOp::Ballot, .. } => {
                let votes = t.mask_bits(t.and(self.mask.get(), self.vector(inst.args[0])));
                vec![t.resize(votes, self.ty(inst.results[0]), false)]
            }
            Op::Intrinsic(Intrinsic::Ptx(form)) => self.matrix_instruction(inst, form),
            Op::Intrinsic(Intrinsic::ActiveMask) => {
                vec![t.resize(t.mask_bits(self.mask.get()), self.ty(inst.results[0]), false)]
            }
            Op::Intrinsic(Intrinsic::Clock | Intrinsic::WallClock) => {
                vec![t.effect(super::text::I64, format_args!("call i64 @{}()", crate::cpu::NANOSECONDS))]
            }
            _ => return self.define(inst.results[0], self.evaluate(inst)),
        };
        inst.results.iter().zip(results).for_each(|(&reg, result)| self.define(reg, vec![result]));
    }

    /// Keeps LLVM from moving an access to memory past this point.
    pub fn keep_order(&self) {
        self.t.line("fence syncscope(\"singlethread\") seq_cst");
    }

    /// A scalar if the condition is uniform, and otherwise the lanes in which it holds.
    pub fn condition(&self, Condition { value, wanted }: Condition) -> Operand {
        let holds = if self.shapes.is_uniform(value) { self.scalar(value) } else { self.vector(value) };
        if wanted { holds } else { self.t.not(holds) }
    }

    pub fn with_mask<T>(&self, mask: Operand, write: impl FnOnce() -> T) -> T {
        let outer = self.mask.replace(mask);
        let result = write();
        self.mask.set(outer);
        result
    }

    /// Gives each register its share of `parts`, and returns the rest.
    fn define_all<'p>(&self, regs: impl Iterator<Item = Reg>, mut parts: &'p [Operand]) -> &'p [Operand] {
        for reg in regs {
            let (own, rest) = parts.split_at(self.pattern(reg).map_or(1, |pattern| pattern.runs));
            self.define(reg, own.to_vec());
            parts = rest;
        }
        parts
    }

    fn guard(&self, guard: &Guard) {
        let (t, holds) = (&self.t, self.condition(guard.condition));
        let is_varying = holds.ty.count.is_some();
        let mask = if is_varying { t.and(self.mask.get(), holds) } else { self.mask.get() };
        let taken = || {
            self.with_mask(mask, || guard.body.iter().for_each(|node| self.node(node)));
            let merged = guard.merges.iter().flat_map(|merge| {
                let [inside, outside] = [merge.inside, merge.outside];
                match self.pattern(merge.reg) {
                    _ if self.tree.is_undefined(inside) => self.parts_for(merge.reg, outside),
                    None if is_varying && !self.tree.is_undefined(outside) => {
                        vec![t.select(holds, self.vector(inside), self.vector(outside))]
                    }
                    _ => self.parts_for(merge.reg, inside),
                }
            });
            merged.collect::<Parts>()
        };
        let skipped =
            || guard.merges.iter().flat_map(|merge| self.parts_for(merge.reg, merge.outside)).collect();
        let is_short = guard.body.len() <= SHORT_GUARD
            && guard.body.iter().all(|node| matches!(node, Node::Inst(inst) if is_speculable(inst.op)));
        let parts = match (is_varying, is_short) {
            (true, true) => taken(),
            (true, false) => t.choose(t.any(mask), Odds::Unknown, taken, skipped),
            (false, _) => t.choose(holds, Odds::Unknown, taken, skipped),
        };
        self.define_all(guard.merges.iter().map(|merge| merge.reg), &parts);
    }

    fn repeat(&self, repeat: &Loop) {
        let (t, merges) = (&self.t, &repeat.merges);
        let is_varying = !self.shapes.is_uniform(repeat.condition.value);
        // A lane that has left keeps its results. One that goes round the loop anyway is kept in its own register.
        let carrier = |inner: Reg| {
            merges.iter().position(|merge| merge.inside == inner.into() && self.pattern(merge.reg).is_none())
        };
        let kept: Vec<_> =
            repeat.results.iter().filter(|result| is_varying && carrier(result.1).is_none()).collect();

        let mut first: Parts =
            merges.iter().flat_map(|merge| self.parts_for(merge.reg, merge.outside)).collect();
        first.extend(kept.iter().map(|result| self.ty(result.0).times(self.lanes).constant(0)));
        first.extend(is_varying.then(|| self.mask.get()));
        let mut results = Vec::new();
        t.repeat(&first, |current| {
            let rest = self.define_all(merges.iter().map(|merge| merge.reg), current);
            let mask = if is_varying { rest[kept.len()] } else { self.mask.get() };
            self.with_mask(mask, || repeat.body.iter().for_each(|node| self.node(node)));

            let mut next: Vec<Parts> =
                merges.iter().map(|merge| self.parts_for(merge.reg, merge.inside)).collect();
            let mut earlier = rest.iter();
            for &(result, inner) in &repeat.results {
                let mut parts = self.parts_for(result, inner.into());
                if let (true, Some(index)) = (is_varying, carrier(inner)) {
                    parts = vec![t.select(mask, parts[0], self.vector(merges[index].reg.into()))];
                    next[index] = parts.clone();
                } else if let Some(&earlier) = earlier.next().filter(|_| is_varying) {
                    parts = vec![t.select(mask, parts[0], earlier)];
                    next.push(parts.clone());
                }
                results.extend(parts);
            }
            let holds = self.condition(repeat.condition);
            let staying = is_varying.then(|| t.and(mask, holds));
            (next.into_iter().flatten().chain(staying).collect(), staying.map_or(holds, |mask| t.any(mask)))
        });
        self.define_all(repeat.results.iter().map(|result| result.0), &results);
    }
}

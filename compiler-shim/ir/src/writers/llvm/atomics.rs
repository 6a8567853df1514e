//! Atomic updates. One thread runs a whole block, so those of shared memory are plain loads and stores.

use super::Writer;
use super::text::{Odds, Operand, Ty};
use crate::ir::{AtomicOp, Inst, low_bits};

impl Writer<'_> {
    /// Returns the old values, if anything reads them.
    pub fn atomic(&self, inst: &Inst, op: AtomicOp) -> Operand {
        let (t, addresses) = (&self.t, self.addresses(inst.args[0]));
        let operands: Vec<_> = inst.args[1..].iter().map(|&arg| self.vector(arg)).collect();
        let is_read = inst.result().is_some_and(|result| self.values.is_read(result));
        let update =
            |address, operands: &[Operand]| self.update(op, address, operands, addresses.is_in_workspace);
        let one_by_one = |indexed| {
            self.each_address(indexed, &operands, |address, operands| {
                Vec::from_iter(Some(update(address, operands)).filter(|_| is_read))
            })
        };

        // Lanes that update one place combine their operands first.
        let identity = identity(op, operands[0].ty)
            .filter(|_| !is_read || matches!(op, AtomicOp::Add | AtomicOp::FloatAdd));
        let together = |address, identity: Operand| {
            let own = t.select(self.mask.get(), operands[0], identity);
            let shifted = |vector, by: usize| {
                t.shuffle(
                    vector,
                    Some(identity),
                    (0..self.lanes).map(|lane| lane.checked_sub(by).unwrap_or(self.lanes)),
                )
            };
            if is_read {
                let so_far = (0..self.lanes.ilog2())
                    .fold(own, |sums, level| self.combine(op, sums, &[shifted(sums, 1 << level)]));
                let old = update(address, &[t.extract(so_far, self.lanes as i64 - 1)]);
                return vec![self.combine(op, t.splat(old, self.lanes), &[shifted(so_far, 1)])];
            }
            let halve = |vector: Operand, level: u32| {
                let [low, high] =
                    [0, 1 << level].map(|start| t.shuffle(vector, None, start..start + (1 << level)));
                self.combine(op, low, &[high])
            };
            update(address, &[t.extract((0..self.lanes.ilog2()).rev().fold(own, halve), 0)]);
            Vec::new()
        };
        let results = match identity {
            Some(identity) if self.shapes.is_uniform(inst.args[0]) => {
                let on = t.mask_bits(self.mask.get());
                let is_alone = t.compare("icmp eq", t.and(on, t.add(on, -1)), 0);
                let alone = || {
                    let lane = t.intrinsic(on.ty, "cttz", &[on, super::text::BOOL.constant(1)]);
                    let old = update(self.scalar(inst.args[0]), &[t.extract(operands[0], lane)]);
                    Vec::from_iter(is_read.then(|| t.splat(old, self.lanes)))
                };
                t.choose(is_alone, Odds::Unknown, alone, || together(self.scalar(inst.args[0]), identity))
            }
            Some(identity)
                if !addresses.is_in_workspace && self.pattern(inst.args[0]).is_none() && self.may_guess() =>
            {
                let indexed = self.indexed(&addresses);
                let (same, holds) = self.guess(indexed, 1, 0);
                t.choose(holds, Odds::Unknown, || together(same.bases[0], identity), || one_by_one(indexed))
            }
            _ => one_by_one(self.indexed(&addresses)),
        };
        results.first().copied().unwrap_or(operands[0])
    }

    /// Updates one place, and returns what it held.
    fn update(&self, op: AtomicOp, address: Operand, operands: &[Operand], is_in_workspace: bool) -> Operand {
        let (t, ty, pointer) = (&self.t, operands[0].ty, self.t.pointer(address));
        if is_in_workspace {
            let old = t.load(ty, pointer);
            t.store(self.combine(op, old, operands), pointer);
            return old;
        }
        let bits = |value| t.cast("bitcast", value, Ty::int(ty.bits()));
        let exchange = |expected: Operand, desired: Operand| {
            let outcome = t.effect(
                ty,
                format_args!("cmpxchg {pointer}, {}, {} monotonic monotonic", bits(expected), bits(desired)),
            );
            let word = Ty::int(ty.bits());
            t.cast(
                "bitcast",
                t.effect(word, format_args!("extractvalue {{ {word}, i1 }} {outcome:#}, 0")),
                ty,
            )
        };
        let name = match op {
            AtomicOp::CompareExchange => return exchange(operands[0], operands[1]),
            AtomicOp::Exchange => "xchg",
            AtomicOp::Add => "add",
            // The processor has no instruction for the others, or none that gives the old value. An update that
            // changes nothing then need not take the cache line from other cores.
            _ => {
                let mut old =
                    t.effect(ty, format_args!("load atomic {ty}, {pointer} monotonic, align {}", ty.size()));
                t.repeat(&[old], |seen| {
                    let desired = self.combine(op, seen[0], operands);
                    let changes = t.compare("icmp ne", bits(desired), bits(seen[0]));
                    old = t.choose(
                        changes,
                        Odds::Unknown,
                        || vec![exchange(seen[0], desired)],
                        || seen.to_vec(),
                    )[0];
                    (vec![old], t.compare("icmp ne", bits(old), bits(seen[0])))
                });
                return old;
            }
        };
        t.effect(ty, format_args!("atomicrmw {name} {pointer}, {} monotonic", operands[0]))
    }

    /// What the update makes of `old`.
    fn combine(&self, op: AtomicOp, old: Operand, operands: &[Operand]) -> Operand {
        let (t, x) = (&self.t, operands[0]);
        let intrinsic = |name| t.intrinsic(old.ty, name, &[old, x]);
        let bits = |value| t.cast("bitcast", value, old.ty.of(Ty::int(old.ty.bits())));
        match op {
            AtomicOp::Load | AtomicOp::Store | AtomicOp::Exchange => x,
            AtomicOp::CompareExchange => t.select(t.compare("icmp eq", bits(old), bits(x)), operands[1], old),
            AtomicOp::Add => t.add(old, x),
            AtomicOp::And => t.and(old, x),
            AtomicOp::Or => t.binary("or", old, x),
            AtomicOp::Xor => t.binary("xor", old, x),
            AtomicOp::FloatAdd => t.binary("fadd", old, x),
            AtomicOp::SMin => intrinsic("smin"),
            AtomicOp::SMax => intrinsic("smax"),
            AtomicOp::UMin => intrinsic("umin"),
            AtomicOp::UMax => intrinsic("umax"),
            AtomicOp::FloatMin => intrinsic("minnum"),
            AtomicOp::FloatMax => intrinsic("maxnum"),
            AtomicOp::WrappingIncrement => t.select(t.compare("icmp ult", old, x), t.add(old, 1), 0),
            AtomicOp::WrappingDecrement => t.select(
                t.binary("or", t.compare("icmp eq", old, 0), t.compare("icmp ugt", old, x)),
                x,
                t.add(old, -1),
            ),
        }
    }
}

/// The operand that changes nothing, for the updates whose operands can be combined.
fn identity(op: AtomicOp, ty: Ty) -> Option<Operand> {
    let sign = 1 << (ty.bits() - 1);
    Some(ty.constant(match op {
        AtomicOp::Add | AtomicOp::Or | AtomicOp::Xor | AtomicOp::UMax => 0,
        AtomicOp::And | AtomicOp::UMin => low_bits(ty.bits()),
        AtomicOp::SMax | AtomicOp::FloatAdd => sign,
        // For floats this is a NaN.
        AtomicOp::SMin | AtomicOp::FloatMin | AtomicOp::FloatMax => sign - 1,
        _ => return None,
    }))
}

//! Where a warp's lanes point, in the form that is cheapest to load from.
//!
//! An address is read as a sum of terms. Most are 32-bit indexes that have been extended, and the steps between the
//! lanes only survive that if no lane's index has wrapped around. Where that cannot be proven it is checked.

use super::Writer;
use super::shapes::Pattern;
use super::text::{BOOL, I32, I64, Operand, Ty};
use crate::ir::{Convert, IntOp, Op, Passing, Space, Type, Value, sign_extend};

/// How deep into an address's arithmetic the terms are looked for.
const MOST_DEPTH: u32 = 10;

/// The address of each run's first lane, and how many bytes further on each lane is.
#[derive(Clone)]
pub struct Stepped {
    pub bases: Vec<Operand>,
    pub steps: Vec<i64>,
}

/// `base + index * scale`, with a signed vector of 32 or 64 bits as the index.
#[derive(Clone, Copy)]
pub struct Indexed {
    pub base: Operand,
    pub index: Operand,
    pub scale: u64,
}

struct Term {
    value: Value,
    pattern: Option<Pattern>,
    factor: i64,
    /// How it gets to 64 bits, if it has fewer.
    is_signed: bool,
}

pub struct Addresses {
    terms: Vec<Term>,
    /// They are in shared or private memory, so their low 32 bits tell where in the workspace.
    pub is_in_workspace: bool,
}

impl Addresses {
    /// The bytes between neighbouring lanes, if their varying indexes should turn out to be consecutive.
    pub fn likely_step(&self) -> Option<i64> {
        self.terms.iter().filter(|term| term.pattern.is_none()).map(|term| term.factor).min()
    }
}

impl Writer<'_> {
    pub fn addresses(&self, pointer: Value) -> Addresses {
        let mut terms = Vec::new();
        self.collect(pointer, 1, false, MOST_DEPTH, &mut terms);
        Addresses { terms, is_in_workspace: self.is_in_workspace(pointer) }
    }

    fn is_in_workspace(&self, pointer: Value) -> bool {
        match self.tree.type_of(pointer) {
            Type::Pointer(Space::Shared) => true,
            // By-value parameters count as private too, and stay among the arguments.
            Type::Pointer(Space::Private) => {
                let inst = |value: Value| self.tree.definition(value);
                let steps = std::iter::successors(inst(pointer), |step| {
                    inst(*step.args.first().filter(|_| step.op == Op::Offset)?)
                });
                steps.take(MOST_DEPTH as usize).any(|step| matches!(step.op, Op::Address(_)))
                    || !self.kernel.passing.iter().any(|passing| matches!(passing, Passing::Struct { .. }))
            }
            _ => false,
        }
    }

    fn collect(&self, value: Value, factor: i64, is_signed: bool, depth: u32, terms: &mut Vec<Term>) {
        let (pattern, bits) = (self.pattern(value), self.tree.type_of(value).bits());
        let is_final = match &pattern {
            Some(pattern) => bits == 64 || self.shapes.never_wraps(pattern),
            None => bits < 64,
        };
        let inst = self.tree.definition(value).filter(|_| !is_final && depth > 0);
        let mut go_on = |value, times: i64, is_signed| {
            self.collect(value, factor.wrapping_mul(times), is_signed, depth - 1, terms)
        };
        let op = inst.map(|inst| match inst.op {
            Op::Offset => Op::NoWrap(IntOp::Add),
            Op::Int(op) if bits == 64 => Op::NoWrap(op),
            Op::NoWrap(op) if bits < 64 && !is_signed => Op::Int(op),
            op => op,
        });
        match (op, inst.map_or(&[][..], |inst| &inst.args)) {
            (Some(Op::NoWrap(op @ (IntOp::Add | IntOp::Sub))), &[x, y]) => {
                go_on(x, 1, is_signed);
                go_on(y, if op == IntOp::Add { 1 } else { -1 }, is_signed);
            }
            (Some(Op::NoWrap(IntOp::Mul)), &[x, Value::Const(_, times)] | &[Value::Const(_, times), x]) => {
                go_on(x, sign_extend(times, bits), is_signed);
            }
            (Some(Op::NoWrap(IntOp::Shl)), &[x, Value::Const(_, shift)]) if shift < bits.into() => {
                go_on(x, 1 << shift, is_signed)
            }
            (Some(Op::Convert(Convert::SignExtend)), &[x]) if bits == 64 => go_on(x, 1, true),
            (
                Some(Op::Convert(
                    Convert::Resize | Convert::PointerToInt | Convert::IntToPointer | Convert::ToGeneric,
                )),
                &[x],
            ) if bits == 64 => {
                go_on(x, 1, false);
            }
            _ => terms.push(Term { value, pattern, factor, is_signed }),
        }
    }

    fn sum(&self, terms: &[&Term], ty: Ty, operand: impl Fn(Value) -> Operand) -> Operand {
        let t = &self.t;
        let product =
            |term: &&Term| t.mul(t.resize(operand(term.value), ty.scalar(), term.is_signed), term.factor);
        // Constants come last, where they become an instruction's displacement.
        let (constants, others): (Vec<_>, Vec<_>) =
            terms.iter().map(product).partition(|part| part.constant().is_some());
        t.add(
            others.into_iter().fold(ty.constant(0), |sum, part| t.add(sum, part)),
            constants.into_iter().fold(ty.constant(0), |sum, part| t.add(sum, part)),
        )
    }

    /// The addresses as steps from a few bases, if they follow a pattern, and whether that holds this time.
    pub fn stepped(&self, addresses: &Addresses) -> Option<(Stepped, Operand)> {
        let t = &self.t;
        let terms: Vec<_> = addresses.terms.iter().collect();
        let patterns = terms.iter().map(|term| term.pattern.as_ref()).collect::<Option<Vec<_>>>()?;
        let runs = patterns.iter().map(|pattern| pattern.runs).max().unwrap_or(1);
        let length = self.lanes / runs;
        let step = |pattern: &Pattern, lane: usize| {
            pattern.step(lane, self.lanes).wrapping_sub(pattern.step(lane - lane % length, self.lanes))
        };
        let steps = (0..self.lanes).map(|lane| {
            terms.iter().zip(&patterns).fold(0_i64, |sum, (term, pattern)| {
                sum.wrapping_add(term.factor.wrapping_mul(step(pattern, lane)))
            })
        });
        let mut bases: Vec<_> =
            self.run_starts(runs).map(|lane| self.sum(&terms, I64, |value| self.lane(value, lane))).collect();

        let (mut holds, mut may_be_off) = (BOOL.constant(1), false);
        for (term, pattern) in terms.iter().zip(&patterns) {
            let bits = self.ty(term.value).bits();
            if bits == 64 || self.shapes.never_wraps(pattern) {
                continue;
            } else if addresses.is_in_workspace && bits == 32 {
                may_be_off = true;
                continue;
            }
            for first in self.run_starts(runs) {
                let steps = || (first..first + length).map(|lane| step(pattern, lane));
                let (least, most) = (steps().min().unwrap_or(0), steps().max().unwrap_or(0));
                let from_bottom =
                    t.add(self.lane(term.value, first), least + (i64::from(term.is_signed) << (bits - 1)));
                let room = (1 << bits) - 1 - (most - least);
                holds = t.and(
                    holds,
                    if room < 0 { BOOL.constant(0) } else { t.compare("icmp ule", from_bottom, room) },
                );
            }
        }
        if may_be_off {
            let start = self.workspace_address(0);
            bases.iter_mut().for_each(|base| {
                *base = t.add(start, t.resize(t.resize(t.binary("sub", *base, start), I32, true), I64, true))
            });
        }
        Some((Stepped { bases, steps: steps.collect() }, holds))
    }

    /// The addresses in the form that always holds.
    pub fn indexed(&self, addresses: &Addresses) -> Indexed {
        let t = &self.t;
        let (uniform, rest): (Vec<_>, Vec<_>) =
            addresses.terms.iter().partition(|term| self.shapes.is_uniform(term.value));
        let base = self.sum(&uniform, I64, |value| self.scalar(value));
        match rest[..] {
            [&Term { value, factor: scale @ 1..=0xffff, is_signed, .. }] if self.ty(value).bits() <= 32 => {
                let (index, scale) = (t.resize(self.vector(value), I32, is_signed), scale as u64);
                if is_signed || self.ty(value).bits() < 32 {
                    return Indexed { base, index, scale };
                }
                // The processor only takes signed indexes.
                Indexed {
                    base: t.add(base, (scale << 31) as i64),
                    index: t.binary("xor", index, 1 << 31),
                    scale,
                }
            }
            _ if addresses.is_in_workspace => {
                let start = self.workspace_address(0);
                let shared_part = t.splat(t.resize(t.binary("sub", base, start), I32, true), self.lanes);
                let index = t.add(self.sum(&rest, shared_part.ty, |value| self.vector(value)), shared_part);
                Indexed { base: start, index, scale: 1 }
            }
            _ => Indexed {
                base,
                index: self.sum(&rest, I64.times(self.lanes), |value| self.vector(value)),
                scale: 1,
            },
        }
    }

    /// The addresses as `step` bytes from lane to lane within each of so many runs, and whether they are so this time.
    pub fn guess(
        &self,
        Indexed { base, index, scale }: Indexed,
        runs: usize,
        step: i64,
    ) -> (Stepped, Operand) {
        let (t, length, unit) = (&self.t, self.lanes / runs, step / scale as i64);
        let firsts = t.shuffle(index, None, (0..self.lanes).map(|lane| lane - lane % length));
        let expected = t.add(
            firsts,
            t.constants(
                index.ty.scalar(),
                (0..self.lanes).map(|lane| ((lane % length) as i64 * unit) as u64),
            ),
        );
        let mut holds = t.not(t.any(t.and(self.mask.get(), t.compare("icmp ne", index, expected))));
        let mut bases = Vec::new();
        for first in self.run_starts(runs).map(|lane| t.extract(index, lane as i64)) {
            if first.ty == I32 && unit > 0 {
                holds =
                    t.and(holds, t.compare("icmp sle", first, i64::from(i32::MAX) - length as i64 * unit));
            }
            bases.push(t.add(base, t.mul(t.resize(first, I64, true), scale as i64)));
        }
        (Stepped { bases, steps: (0..self.lanes).map(|lane| (lane % length) as i64 * step).collect() }, holds)
    }
}

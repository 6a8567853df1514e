//! Addresses as sums: a constant, and terms with constant factors.

use std::collections::BTreeMap;

use super::definitions::Definitions;
use super::divergence::Divergence;
use super::nest::Nest;
use super::threads::Threads;
use crate::ir::*;

/// A longer sum is one term.
const MOST_TERMS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Term {
    Object(Object),
    Reg(Reg),
    /// How many rounds the loop that has this counter has made. The factor includes a constant step.
    Rounds(Reg),
    /// Those rounds times the counter's step, which is the second register.
    Steps(Reg, Reg),
}

/// It is right modulo 2^32, which is enough to tell the places in an array apart.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Sum {
    pub constant: i32,
    pub terms: BTreeMap<Term, i32>,
}

impl Sum {
    fn of(term: Term) -> Self {
        Self { constant: 0, terms: [(term, 1)].into() }
    }

    fn plus(mut self, other: &Self, times: i32) -> Self {
        self.constant = self.constant.wrapping_add(other.constant.wrapping_mul(times));
        for (&term, factor) in &other.terms {
            let total = self.terms.entry(term).or_default();
            *total = total.wrapping_add(factor.wrapping_mul(times));
        }
        self.terms.retain(|_, factor| *factor != 0);
        self
    }
}

pub struct Addresses(Vec<Option<Sum>>);

impl Addresses {
    pub fn new(
        function: &Function,
        nest: &Nest,
        definitions: &Definitions,
        divergence: &Divergence,
        threads: &Threads,
    ) -> Self {
        let mut sums = Self(vec![None; function.types.len()]);
        let is_wide = |value: Value| function.type_of(value).size() >= 4;
        // The optimiser adds with `or` where it knows that no bit is in both operands.
        let is_below = |low: Value, high: Value| {
            let fits = |&bits: &u64| bits.checked_shr(divergence.trailing_zeros(high)).unwrap_or(0) == 0;
            divergence.trailing_zeros(high) > 0
                && threads.table(low).is_some_and(|table| table.iter().all(fits))
        };
        for (id, block) in function.blocks.iter().enumerate() {
            for &counter in
                block.parameters.iter().filter(|&&reg| nest.headed_by(id).is_some() && is_wide(reg.into()))
            {
                let term = match step(definitions, counter) {
                    Some(Value::Const(_, step)) => (Term::Rounds(counter), step as i32),
                    Some(Value::Reg(step)) => (Term::Steps(counter, step), 1),
                    None => continue,
                };
                sums.0[counter.index()] =
                    Some(sums.of(definitions.incoming(counter)[0]).plus(&Sum::of(term.0), term.1));
            }
            for inst in block.insts.iter().filter(|inst| inst.result().is_some_and(|reg| is_wide(reg.into())))
            {
                let plus = |x, y, times| sums.of(x).plus(&sums.of(y), times);
                let sum = match (inst.op, &inst.args[..]) {
                    (Op::Address(object), _) => Sum::of(Term::Object(object)),
                    (Op::Convert(Convert::Resize | Convert::SignExtend), &[x]) if is_wide(x) => sums.of(x),
                    (Op::Offset, &[x, y]) => plus(x, y, 1),
                    (Op::Int(op) | Op::NoWrap(op), &[x, y]) => match (op, y.constant()) {
                        (IntOp::Add, _) => plus(x, y, 1),
                        (IntOp::Sub, _) => plus(x, y, -1),
                        (IntOp::Mul, Some(factor)) => plus(Value::i32(0), x, factor as i32),
                        (IntOp::Shl, Some(shift @ 0..32)) => plus(Value::i32(0), x, 1 << shift),
                        (IntOp::And, Some(mask)) if mask as u32 == u32::MAX => sums.of(x),
                        (IntOp::Or, _) if is_below(x, y) || is_below(y, x) => plus(x, y, 1),
                        _ => continue,
                    },
                    _ => continue,
                };
                sums.0[inst.results[0].index()] = Some(sum).filter(|sum| sum.terms.len() <= MOST_TERMS);
            }
        }
        sums
    }

    pub fn of(&self, value: Value) -> Sum {
        match value {
            Value::Const(_, bits) => Sum { constant: bits as i32, ..Sum::default() },
            Value::Reg(reg) => self.0[reg.index()].clone().unwrap_or_else(|| Sum::of(Term::Reg(reg))),
        }
    }
}

/// What each round adds to a parameter of a loop's header, if that is always the same.
pub fn step(definitions: &Definitions, counter: Reg) -> Option<Value> {
    let next = definitions.inst(*definitions.incoming(counter).get(1)?)?;
    let step = match (next.op, &next.args[..]) {
        (Op::Int(IntOp::Add) | Op::NoWrap(IntOp::Add) | Op::Offset, &[x, y]) if x == counter.into() => y,
        (Op::Int(IntOp::Add) | Op::NoWrap(IntOp::Add), &[x, y]) if y == counter.into() => x,
        _ => return None,
    };
    (definitions.block(step) < definitions.block(counter)).then_some(step)
}

/// The greatest number that divides them all, or 0 if there are none.
pub fn common_divisor(factors: impl IntoIterator<Item = i32>) -> u32 {
    factors.into_iter().fold(0, |mut x, factor| {
        let mut y = factor.unsigned_abs();
        while y != 0 {
            (x, y) = (y, x % y);
        }
        x
    })
}

/// Whether two accesses of these sizes can share a byte, if the second starts `distance` after the first, give or take
/// any multiple of `period`.
pub fn may_overlap(distance: i32, period: u32, [first, second]: [u32; 2]) -> bool {
    let last_byte = i64::from(distance) + i64::from(second) - 1;
    let last_byte = last_byte.checked_rem_euclid(period.into()).unwrap_or(last_byte);
    (0..i64::from(first + second - 1)).contains(&last_byte)
}

//! Which lane's slot of an array an address names, as far as its arithmetic shows.

use std::collections::BTreeMap;

use super::reach::computed_from;
use super::uniformity::varies_by_itself;
use crate::ir::{Convert, Function, Geometry, Inst, IntOp, Op, Reg, Value, sign_extend};

/// A longer sum is not looked into.
const MOST_TERMS: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Term {
    One,
    ThreadIdx(u8),
    Unknown(Reg),
}

/// Terms and their factors.
type Sum = BTreeMap<Term, i64>;

#[derive(Clone, PartialEq, Eq)]
pub enum Slot {
    /// The same address in every thread.
    Common,
    /// `threadIdx.x` elements, and this sum. Two addresses with equal sums meet only within one lane.
    OfLane(Sum),
    Any,
}

pub struct Slots {
    sums: Vec<Option<Sum>>,
    per_thread: Vec<bool>,
    per_row: Vec<bool>,
}

impl Slots {
    /// The function's blocks must be in order.
    pub fn new(function: &Function) -> Self {
        let from = |source: fn(Op) -> bool| {
            computed_from(function, function.insts().filter(|inst| source(inst.op)).filter_map(Inst::result))
        };
        let mut slots = Self {
            sums: vec![None; function.types.len()],
            per_thread: from(varies_by_itself),
            per_row: from(|op| matches!(op, Op::Geometry(Geometry::ThreadIdx, 1..))),
        };
        let writers = function.writers();
        for inst in function.insts() {
            let Some(result) = inst.result() else { continue };
            let sum = match writers[result.index()][..] {
                [_] => slots.of_result(inst),
                [first, second] if std::ptr::eq(first, inst) => {
                    step(&writers, result, second).zip(slots.of_result(inst)).map(|(step, start)| {
                        // A step that is no constant is taken for the block's size.
                        add(start, &[(Term::Unknown(result), step.constant().unwrap_or(0) as i64)].into(), 1)
                    })
                }
                _ => continue,
            };
            slots.sums[result.index()] = sum.filter(|sum| sum.len() <= MOST_TERMS);
        }
        slots
    }

    pub fn of(&self, address: Value) -> Slot {
        let Some(reg) = address.reg().filter(|reg| self.per_thread[reg.index()]) else { return Slot::Common };
        let mut sum = self.sum(address);
        let Some(&element) = sum.get(&Term::ThreadIdx(0)).filter(|element| element.unsigned_abs() < 1 << 32)
        else {
            return Slot::Any;
        };
        // A field's offset stays in the element, and a whole warp's elements further on is the same lane again.
        sum.entry(Term::One).and_modify(|bytes| *bytes = bytes.wrapping_sub(bytes.rem_euclid(element)));
        // A warp may hold several rows of a narrow block, however far apart they are stored.
        let elements = if self.per_row[reg.index()] { 1024 } else { 32 };
        sum.retain(|_, factor| factor.wrapping_rem(elements * element) != 0);
        Slot::OfLane(sum)
    }

    fn sum(&self, value: Value) -> Sum {
        match value {
            Value::Const(ty, bits) => [(Term::One, sign_extend(bits, ty.bits()))].into(),
            Value::Reg(reg) => self.sums[reg.index()].clone().unwrap_or([(Term::Unknown(reg), 1)].into()),
        }
    }

    fn of_result(&self, inst: &Inst) -> Option<Sum> {
        let operand = |position: usize| self.sum(inst.args[position]);
        let scaled = |position, factor| Some(add(Sum::new(), &operand(position), factor));
        match inst.op {
            Op::Address(_) => Some(Sum::new()),
            Op::Geometry(Geometry::ThreadIdx, axis) => Some([(Term::ThreadIdx(axis), 1)].into()),
            Op::Copy | Op::Convert(Convert::Resize | Convert::SignExtend) => scaled(0, 1),
            Op::Offset => Some(add(operand(0), &operand(1), 1)),
            Op::Int(op) | Op::NoWrap(op) => match (op, inst.args[1].constant()) {
                (IntOp::Add, _) => Some(add(operand(0), &operand(1), 1)),
                (IntOp::Sub, _) => Some(add(operand(0), &operand(1), -1)),
                (IntOp::Mul, Some(factor)) => scaled(0, factor as i64),
                (IntOp::Shl, Some(shift @ 0..32)) => scaled(0, 1 << shift),
                // These are how the optimiser narrows an index, and adds a large constant to a small one.
                (IntOp::And, Some(mask)) if mask.trailing_ones() >= 10 => scaled(0, 1),
                (IntOp::Or, Some(bits)) if bits.trailing_zeros() >= 5 => {
                    Some(add(operand(0), &operand(1), 1))
                }
                _ => None,
            },
            _ => None,
        }
    }
}

fn add(mut sum: Sum, other: &Sum, times: i64) -> Sum {
    for (&term, factor) in other {
        let total = sum.entry(term).or_default();
        *total = total.wrapping_add(factor.wrapping_mul(times));
    }
    sum.retain(|_, factor| *factor != 0);
    sum
}

/// What `update` adds to `counter`, if that is all that it does.
fn step(writers: &[Vec<&Inst>], counter: Reg, update: &Inst) -> Option<Value> {
    let only_writer = |value: Value| match writers[value.reg()?.index()][..] {
        [only] => Some(only),
        _ => None,
    };
    let is_copy = |inst: &&Inst| inst.op == Op::Copy;
    let sum = Some(update).filter(is_copy).and_then(|copy| only_writer(copy.args[0])).unwrap_or(update);
    let (Op::Int(IntOp::Add) | Op::NoWrap(IntOp::Add) | Op::Offset, &[left, right]) = (sum.op, &sum.args[..])
    else {
        return None;
    };
    let is_counter =
        |value| only_writer(value).filter(is_copy).map_or(value, |copy| copy.args[0]) == counter.into();
    [(left, right), (right, left)].into_iter().find(|&(one, _)| is_counter(one)).map(|(_, step)| step)
}

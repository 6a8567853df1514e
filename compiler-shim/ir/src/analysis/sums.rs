//! Integers and pointers as sums of a constant and of other registers, each times a constant.

use smallvec::SmallVec;

use crate::ir::*;

/// A longer sum is one term.
const MOST_TERMS: usize = 8;

/// Registers in their order, each extended with its sign and times a factor.
pub type Terms = SmallVec<[(Reg, i64); 4]>;

#[derive(Clone, Default)]
pub struct Sum {
    pub constant: i64,
    pub terms: Terms,
}

impl Sum {
    fn plus(mut self, other: &Self, times: i64) -> Self {
        self.constant = self.constant.wrapping_add(other.constant.wrapping_mul(times));
        for &(reg, factor) in &other.terms {
            let factor = factor.wrapping_mul(times);
            match self.terms.binary_search_by_key(&reg, |term| term.0) {
                Ok(at) => self.terms[at].1 = self.terms[at].1.wrapping_add(factor),
                Err(at) => self.terms.insert(at, (reg, factor)),
            }
        }
        self.terms.retain(|term| term.1 != 0);
        self
    }
}

pub struct Sums(Vec<Option<Sum>>);

impl Sums {
    /// With `wrapping`, they are right only in their low 32 bits.
    pub fn new(function: &Function, wrapping: bool) -> Self {
        let mut sums = Self(vec![None; function.types.len()]);
        let is_wide = |value: Value| function.type_of(value).size() >= 4;
        for inst in function.insts().filter(|inst| inst.result().is_some_and(|reg| is_wide(reg.into()))) {
            let is_long = function.type_of(inst.results[0]) == Type::I64;
            let plus = |x, y, times| sums.of(x).plus(&sums.of(y), times);
            let sum = match (inst.op, &inst.args[..]) {
                (Op::Convert(Convert::SignExtend), &[x]) => sums.of(x),
                (Op::Convert(Convert::Resize), &[x]) if wrapping && is_wide(x) => sums.of(x),
                (Op::Offset, &[x, y]) => plus(x, y, 1),
                (Op::Int(_), _) if !(wrapping || is_long) => continue,
                (Op::Int(op) | Op::NoWrap(op), &[x, y]) => match (op, y.constant()) {
                    (IntOp::Add, _) => plus(x, y, 1),
                    (IntOp::Sub, _) => plus(x, y, -1),
                    (IntOp::Mul, Some(_)) => plus(Value::i32(0), x, sums.of(y).constant),
                    (IntOp::Shl, Some(shift @ 0..31)) => plus(Value::i32(0), x, 1 << shift),
                    _ => continue,
                },
                _ => continue,
            };
            sums.0[inst.results[0].index()] = Some(sum).filter(|sum| sum.terms.len() <= MOST_TERMS);
        }
        sums
    }

    pub fn of(&self, value: Value) -> Sum {
        match value {
            Value::Const(ty, bits) => Sum { constant: sign_extend(bits, ty.bits()), ..Sum::default() },
            Value::Reg(reg) => self.0[reg.index()]
                .clone()
                .unwrap_or_else(|| Sum { constant: 0, terms: [(reg, 1)][..].into() }),
        }
    }
}

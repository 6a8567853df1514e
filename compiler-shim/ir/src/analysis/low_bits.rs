//! The low bits of each integer and pointer that are the same whenever it is set.

use super::definitions::Definitions;
use crate::VECTOR_BYTES;
use crate::ir::*;

/// Loops are gone over at most so often to find what their counters keep.
const MOST_ROUNDS: usize = 6;

/// The lowest `count` bits of a value are those of `bits`, which has no others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Known {
    pub count: u32,
    pub bits: u64,
}

impl Known {
    const NOTHING: Self = Self { count: 0, bits: 0 };

    /// It keeps at most 32, which are the same in either width of an index.
    fn new(count: u32, bits: u64) -> Self {
        let count = count.min(32);
        Self { count, bits: bits & ((1 << count) - 1) }
    }

    pub fn trailing_zeros(self) -> u32 {
        self.bits.trailing_zeros().min(self.count)
    }

    fn either(self, other: Self) -> Self {
        Self::new(self.count.min(other.count).min((self.bits ^ other.bits).trailing_zeros()), self.bits)
    }

    fn of_operation(op: IntOp, x: Self, y: Self, constant: Option<u64>) -> Self {
        let (both, zeros) = (x.count.min(y.count), [x, y].map(Self::trailing_zeros));
        match (op, constant) {
            (IntOp::Add, _) => Self::new(both, x.bits + y.bits),
            (IntOp::Sub, _) => Self::new(both, x.bits.wrapping_sub(y.bits)),
            (IntOp::Mul, _) => Self::new((x.count + zeros[1]).min(y.count + zeros[0]), x.bits * y.bits),
            (IntOp::And, _) => Self::new(both.max(zeros[0]).max(zeros[1]), x.bits & y.bits),
            (IntOp::Or, _) => Self::new(both, x.bits | y.bits),
            (IntOp::Xor, _) => Self::new(both, x.bits ^ y.bits),
            (IntOp::Shl, Some(shift @ 0..=32)) => Self::new(x.count + shift as u32, x.bits << shift),
            (IntOp::Shl, _) => Self::new(zeros[0], 0),
            (IntOp::LShr | IntOp::AShr, Some(shift @ 0..32)) => {
                Self::new(x.count.saturating_sub(shift as u32), x.bits >> shift)
            }
            _ => Self::NOTHING,
        }
    }
}

/// `None` stands for a register that has not been seen set yet.
pub struct LowBits(Vec<Option<Known>>);

impl LowBits {
    /// `alignment` is that of each object.
    pub fn new(function: &Function, alignment: impl Fn(Object) -> u32) -> Self {
        let (definitions, mut all) = (Definitions::new(function), Self(vec![None; function.types.len()]));
        function.parameters.iter().for_each(|reg| all.0[reg.index()] = Some(Known::NOTHING));
        for round in 0..=MOST_ROUNDS {
            let before = all.0.clone();
            for block in &function.blocks {
                for &reg in &block.parameters {
                    let incoming = definitions.incoming(reg).iter().filter_map(|&value| all.seen(value));
                    let known = incoming.reduce(Known::either).filter(|_| round < MOST_ROUNDS);
                    all.0[reg.index()] = known.or(Some(Known::NOTHING));
                }
                for inst in &block.insts {
                    for &result in &inst.results {
                        let known = all.of_result(inst, function.type_of(result), &alignment);
                        all.0[result.index()] =
                            Some(Known::new(known.count.min(function.type_of(result).bits()), known.bits));
                    }
                }
            }
            if all.0 == before {
                break;
            }
        }
        all
    }

    /// With the alignments that the PTX writer gives. `aligned` is as in [`crate::Specialization`].
    pub fn of_addresses(function: &Function, aligned: &[u32]) -> Self {
        Self::new(function, |object| match object {
            Object::Pointee { index, .. } if aligned.contains(&index) => VECTOR_BYTES,
            Object::Private(_) | Object::Shared(_) | Object::DynamicShared | Object::Constants => {
                VECTOR_BYTES
            }
            _ => 1,
        })
    }

    fn of_result(&self, inst: &Inst, ty: Type, alignment: impl Fn(Object) -> u32) -> Known {
        let operand = |index: usize| self.of(inst.args[index]);
        match inst.op {
            Op::Address(object) => Known::new(alignment(object).ilog2(), 0),
            Op::Offset => Known::of_operation(IntOp::Add, operand(0), operand(1), None),
            Op::Int(op) | Op::NoWrap(op) => {
                let constant = inst.args[1].constant().filter(|&shift| shift < ty.bits().into());
                Known::of_operation(op, operand(0), operand(1), constant)
            }
            Op::Select => operand(1).either(operand(2)),
            Op::Copy | Op::Convert(Convert::Resize | Convert::SignExtend) => operand(0),
            _ => Known::NOTHING,
        }
    }

    fn seen(&self, value: Value) -> Option<Known> {
        match value {
            Value::Reg(reg) => self.0[reg.index()],
            Value::Const(ty, bits) => Some(Known::new(ty.bits(), bits)),
        }
    }

    pub fn of(&self, value: Value) -> Known {
        self.seen(value).unwrap_or(Known::NOTHING)
    }
}

//! Reads arithmetic on integers of 65 to 128 bits, which optimisers make to sum series and to multiply exactly.

use rspirv::spirv::Op;

use super::Id;
use super::function::{FunctionReader, one};
use super::index::Instruction;
use super::types::Shape;
use crate::ir::{Compare, IntOp, Library, Op as IrOp, Type, Value, Values};
use crate::{Error, Result};

impl FunctionReader<'_> {
    pub fn wide_bits(&self, ty: Id) -> Option<u32> {
        if let Shape::WideInt(bits) = self.source.types.get(ty).ok()?.shape { Some(bits) } else { None }
    }

    /// Any integer, extended to 128 bits: the low half, then the high.
    fn halves(&mut self, id: Id, signed: bool) -> Result<(Value, Value)> {
        let (b, ty) = (self.b, self.source.type_of(id)?);
        let (bits, values) = (self.scalar(ty)?.bits(), self.values(id)?);
        let extend =
            |value, bits| if signed { self.signed(value, bits, Type::I64) } else { b.cast(value, Type::I64) };
        let low = extend(values[0], bits);
        Ok(match self.wide_bits(ty) {
            Some(bits) => (low, extend(values[1], bits - 64)),
            None => (low, if signed { b.ashr(low, 63) } else { Value::i64(0) }),
        })
    }

    pub fn wide_int(&mut self, inst: Instruction) -> Result<Option<Values>> {
        let first_type = inst.operands.first().and_then(|&id| self.source.type_of(id).ok());
        if self.wide_bits(inst.ty).or(first_type.and_then(|ty| self.wide_bits(ty))).is_none() {
            return Ok(None);
        }
        let b = self.b;
        let signed =
            matches!(inst.op, Op::SConvert | Op::ShiftRightArithmetic | Op::SLessThan | Op::SGreaterThan);
        let x = self.halves(inst.operand(0)?, signed)?;
        let y = inst.operands.get(1).map_or(Ok(x), |&id| self.halves(id, signed))?;
        let carry = |condition| b.cast(condition, Type::I64);
        let each = |op| (b.binary(IrOp::Int(op), x.0, y.0), b.binary(IrOp::Int(op), x.1, y.1));
        let equal = || b.and(b.eq(x.0, y.0), b.eq(x.1, y.1));
        let less = |x: (Value, Value), y: (Value, Value)| {
            b.select(
                b.eq(x.1, y.1),
                b.ult(x.0, y.0),
                b.compare(if signed { Compare::SLt } else { Compare::ULt }, x.1, y.1),
            )
        };
        let (within, crosses) = (b.and(y.0, 63), b.ne(b.and(y.0, 64), 0));
        let (low, high) = match inst.op {
            Op::IEqual => return Ok(Some(one(equal()))),
            Op::INotEqual => return Ok(Some(one(b.not(equal())))),
            Op::ULessThan | Op::SLessThan => return Ok(Some(one(less(x, y)))),
            Op::UGreaterThan | Op::SGreaterThan => return Ok(Some(one(less(y, x)))),
            Op::UConvert | Op::SConvert => x,
            Op::BitwiseAnd => each(IntOp::And),
            Op::BitwiseOr => each(IntOp::Or),
            Op::BitwiseXor => each(IntOp::Xor),
            Op::IAdd => {
                let (low, high) = each(IntOp::Add);
                (low, b.add(high, carry(b.ult(low, x.0))))
            }
            Op::ISub => {
                let (low, high) = each(IntOp::Sub);
                (low, b.sub(high, carry(b.ult(x.0, y.0))))
            }
            Op::IMul => {
                let cross = b.add(b.mul(x.0, y.1), b.mul(x.1, y.0));
                (b.mul(x.0, y.0), b.add(cross, b.library(Library::u_mul_hi, &[x.0, y.0])))
            }
            Op::ShiftLeftLogical => {
                let low = b.shl(x.0, within);
                let high = b.or(b.shl(x.1, within), b.lshr(b.lshr(x.0, 1), b.xor(within, 63)));
                (b.select(crosses, Value::i64(0), low), b.select(crosses, low, high))
            }
            Op::ShiftRightLogical | Op::ShiftRightArithmetic => {
                let (high, fill) = if signed {
                    (b.ashr(x.1, within), b.ashr(x.1, 63))
                } else {
                    (b.lshr(x.1, within), Value::i64(0))
                };
                let low = b.or(b.lshr(x.0, within), b.shl(b.shl(x.1, 1), b.xor(within, 63)));
                (b.select(crosses, high, low), b.select(crosses, fill, high))
            }
            op => return Err(Error::Unsupported(format!("Op{op:?} on an integer of more than 64 bits"))),
        };
        let leaves = self.source.types.leaves(inst.ty)?.into_iter().map(|leaf| leaf.scalar.bits());
        Ok(Some(
            leaves
                .zip([low, high])
                .map(|(bits, half)| self.wrap(b.cast(half, Type::int(bits)), bits))
                .collect(),
        ))
    }
}

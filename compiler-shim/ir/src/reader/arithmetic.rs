//! Reads arithmetic, comparisons and conversions, one vector component at a time.

use rspirv::spirv::Op;

use super::function::{FunctionReader, one};
use super::index::{Decorations, Instruction};
use super::types::Scalar;
use super::{Id, malformed};
use crate::ir::{
    self, Compare, Convert, FloatOp, Freedom, IntOp, Intrinsic, Library, Narrow, Type, Value, Values,
};
use crate::{Error, Result};

/// One component of an operand.
#[derive(Clone, Copy)]
pub(super) struct Component {
    pub value: Value,
    pub scalar: Scalar,
}

impl FunctionReader<'_> {
    /// The components of `operands`, a row for each component of the first. A scalar stands in every row.
    pub fn rows(&mut self, operands: &[Id]) -> Result<Vec<Vec<Component>>> {
        let mut rows = Vec::new();
        for (position, &id) in operands.iter().enumerate() {
            // Its halves would pass for a vector's components.
            if self.wide_bits(self.source.type_of(id)?).is_some() {
                return Err(Error::Unsupported(
                    "a built-in function of an integer of more than 64 bits".into(),
                ));
            }
            let (scalar, values) = (self.scalar(self.source.type_of(id)?)?, self.values(id)?);
            if position == 0 {
                rows.resize(values.len(), Vec::new());
            }
            self.reached.charge(rows.len())?;
            rows.iter_mut()
                .zip(values.iter().cycle())
                .for_each(|(row, &value)| row.push(Component { value, scalar }));
        }
        Ok(rows)
    }

    pub fn arithmetic(&mut self, inst: Instruction) -> Result<Option<Values>> {
        let b = self.b;
        let count = match inst.op {
            Op::Any | Op::All => {
                let (op, start) =
                    if inst.op == Op::Any { (IntOp::Or, Value::FALSE) } else { (IntOp::And, Value::TRUE) };
                let values = self.values(inst.operand(0)?)?.into_iter();
                return Ok(Some(one(values
                    .fold(start, |all, value| b.binary(ir::Op::Int(op), all, b.cast(value, Type::Bool))))));
            }
            _ if inst.ty == 0 || !(1..=2).contains(&inst.operands.len()) => return Ok(None),
            Op::IAddCarry | Op::ISubBorrow | Op::UMulExtended | Op::SMulExtended => {
                return self.extended(inst).map(Some);
            }
            _ => inst.operands.len(),
        };
        let (result, decorations) = (self.scalar(inst.ty)?, self.source.index.decorations(inst.id));
        let rows = self.rows(inst.operands)?;
        let component = |row: &Vec<Component>| match count {
            1 => self.unary(inst.op, row[0], result),
            _ => (self.int_binary(inst.op, row[0], row[1], result, decorations))
                .or_else(|| self.float_binary(inst.op, row[0], row[1], result, decorations))
                .or_else(|| self.comparison(inst.op, row[0], row[1])),
        };
        Ok(rows.iter().map(component).collect())
    }

    /// Clears the bits of an integer above its own width.
    pub fn wrap(&self, value: Value, bits: u32) -> Value {
        if bits == self.b.type_of(value).bits() {
            value
        } else {
            self.b.and(value, ir::low_bits(bits) as i64)
        }
    }

    /// Sign-extends, or truncates, an integer of `bits` to `ty`.
    pub fn signed(&self, value: Value, bits: u32, ty: Type) -> Value {
        let b = self.b;
        let value = b.cast(value, Type::int(bits));
        let spare = i64::from(b.type_of(value).bits() - bits);
        b.convert(
            Convert::SignExtend,
            if spare == 0 { value } else { b.ashr(b.shl(value, spare), spare) },
            ty,
        )
    }

    /// An integer operand in the register type for `bits`.
    pub fn int(&self, operand: Component, bits: u32, signed: bool) -> Value {
        let ty = Type::int(bits);
        if signed {
            self.signed(operand.value, operand.scalar.bits(), ty)
        } else {
            self.b.cast(operand.value, ty)
        }
    }

    /// A float operand in the type that `like` is computed in.
    pub fn float(&self, operand: Component, like: Scalar) -> Value {
        let b = self.b;
        let own = match operand.scalar {
            Scalar::Narrow(Narrow::Half) => b.emit(
                ir::Op::Intrinsic(Intrinsic::HalfToFloat),
                Type::F32,
                &[b.cast(operand.value, Type::I16)],
            ),
            Scalar::Narrow(Narrow::BFloat) => b.cast(b.shl(b.cast(operand.value, Type::I32), 16), Type::F32),
            scalar => b.cast(operand.value, working_type(scalar)),
        };
        b.convert(Convert::Float, own, working_type(like))
    }

    /// Rounds an `F32` or `F64` to `scalar`.
    pub fn round_to(&self, value: Value, scalar: Scalar) -> Value {
        match scalar {
            Scalar::Narrow(format) => {
                self.b.emit(ir::Op::Intrinsic(Intrinsic::ToNarrow(format)), Type::I16, &[value])
            }
            _ => self.b.convert(Convert::Float, value, working_type(scalar)),
        }
    }

    pub fn unary(&self, op: Op, x: Component, result: Scalar) -> Option<Value> {
        let (b, bits) = (self.b, result.bits());
        let own_float = || self.float(x, x.scalar);
        let magnitude = || b.library(Library::fabs, &[own_float()]);
        Some(match op {
            Op::SNegate => self.wrap(b.neg(self.int(x, bits, false)), bits),
            Op::Not => self.wrap(b.not(self.int(x, bits, false)), bits),
            Op::LogicalNot => b.not(b.cast(x.value, Type::Bool)),
            Op::UConvert | Op::SConvert => self.wrap(self.int(x, bits, op == Op::SConvert), bits),
            Op::BitCount => b.library(Library::popcount, &[self.int(x, x.scalar.bits(), false)]),
            Op::BitReverse => {
                let ty = Type::int(bits.max(32));
                let reversed = b.emit(ir::Op::Intrinsic(Intrinsic::BitReverse), ty, &[b.cast(x.value, ty)]);
                b.lshr(reversed, i64::from(ty.bits() - bits))
            }
            Op::FNegate => self.round_to(b.fneg(self.float(x, result)), result),
            Op::FConvert => self.round_to(own_float(), result),
            Op::ConvertFToS | Op::ConvertFToU => {
                let convert = Convert::FloatToInt { signed: op == Op::ConvertFToS };
                self.wrap(
                    b.cast(b.convert(convert, own_float(), Type::int(bits.max(32))), Type::int(bits)),
                    bits,
                )
            }
            Op::ConvertSToF | Op::ConvertUToF => {
                let signed = op == Op::ConvertSToF;
                let integer = self.int(x, x.scalar.bits(), signed);
                self.round_to(
                    b.convert(Convert::IntToFloat { signed }, integer, working_type(result)),
                    result,
                )
            }
            Op::IsNan => self.is_nan(own_float()),
            Op::IsInf => b.feq(magnitude(), f64::INFINITY),
            Op::IsFinite => b.flt(magnitude(), f64::INFINITY),
            Op::SignBitSet => b.slt(b.cast(x.value, Type::int(x.scalar.bits())), 0),
            _ => return None,
        })
    }

    pub fn is_nan(&self, value: Value) -> Value {
        self.b.fne(value, value)
    }

    fn int_binary(
        &self,
        op: Op,
        x: Component,
        y: Component,
        result: Scalar,
        decorations: Decorations,
    ) -> Option<Value> {
        let (b, bits) = (self.b, result.bits());
        let logical =
            |op| b.binary(ir::Op::Int(op), b.cast(x.value, Type::Bool), b.cast(y.value, Type::Bool));
        let op = match op {
            Op::LogicalAnd => return Some(logical(IntOp::And)),
            Op::LogicalOr => return Some(logical(IntOp::Or)),
            Op::LogicalNotEqual => return Some(logical(IntOp::Xor)),
            Op::LogicalEqual => return Some(b.not(logical(IntOp::Xor))),
            Op::IAdd => IntOp::Add,
            Op::ISub => IntOp::Sub,
            Op::IMul => IntOp::Mul,
            Op::UDiv => IntOp::UDiv,
            Op::SDiv => IntOp::SDiv,
            Op::UMod => IntOp::URem,
            Op::SRem => IntOp::SRem,
            Op::BitwiseAnd => IntOp::And,
            Op::BitwiseOr => IntOp::Or,
            Op::BitwiseXor => IntOp::Xor,
            Op::ShiftLeftLogical => IntOp::Shl,
            Op::ShiftRightLogical => IntOp::LShr,
            Op::ShiftRightArithmetic => IntOp::AShr,
            _ => return None,
        };
        let divides_signed = matches!(op, IntOp::SDiv | IntOp::SRem);
        let (left, right) =
            (self.int(x, bits, divides_signed || op == IntOp::AShr), self.int(y, bits, divides_signed));
        let no_wrap = decorations.no_signed_wrap
            && matches!(bits, 32 | 64)
            && matches!(op, IntOp::Add | IntOp::Sub | IntOp::Mul | IntOp::Shl);
        Some(
            self.wrap(
                b.binary(if no_wrap { ir::Op::NoWrap(op) } else { ir::Op::Int(op) }, left, right),
                bits,
            ),
        )
    }

    fn float_binary(
        &self,
        op: Op,
        x: Component,
        y: Component,
        result: Scalar,
        decorations: Decorations,
    ) -> Option<Value> {
        let freedom = if decorations.contract { Freedom::Contract } else { Freedom::Exact };
        let op = match op {
            Op::FAdd => ir::Op::Float(FloatOp::Add, freedom),
            Op::FSub => ir::Op::Float(FloatOp::Sub, freedom),
            Op::FMul | Op::VectorTimesScalar => ir::Op::Float(FloatOp::Mul, freedom),
            Op::FDiv if decorations.approximate && result == Scalar::F32 => {
                ir::Op::Library(self.flushing(Library::native_divide, result))
            }
            Op::FDiv => ir::Op::Float(FloatOp::Div, freedom),
            Op::FRem => ir::Op::Library(Library::fmod),
            _ => return None,
        };
        Some(self.round_to(self.b.binary(op, self.float(x, result), self.float(y, result)), result))
    }

    fn comparison(&self, op: Op, x: Component, y: Component) -> Option<Value> {
        let b = self.b;
        let ints = |compare, x: Component, y: Component| {
            let (bits, signed) =
                (x.scalar.bits().max(y.scalar.bits()), matches!(compare, Compare::SLt | Compare::SLe));
            b.compare(compare, self.int(x, bits, signed), self.int(y, bits, signed))
        };
        let floats = |compare, left, right| {
            b.compare(compare, self.float(left, x.scalar), self.float(right, x.scalar))
        };
        let unordered = || b.or(floats(Compare::FloatNe, x, x), floats(Compare::FloatNe, y, y));
        let different = || b.or(floats(Compare::FloatLt, x, y), floats(Compare::FloatLt, y, x));
        Some(match op {
            Op::IEqual | Op::PtrEqual => ints(Compare::Eq, x, y),
            Op::INotEqual | Op::PtrNotEqual => ints(Compare::Ne, x, y),
            Op::ULessThan => ints(Compare::ULt, x, y),
            Op::ULessThanEqual => ints(Compare::ULe, x, y),
            Op::UGreaterThan => ints(Compare::ULt, y, x),
            Op::UGreaterThanEqual => ints(Compare::ULe, y, x),
            Op::SLessThan => ints(Compare::SLt, x, y),
            Op::SLessThanEqual => ints(Compare::SLe, x, y),
            Op::SGreaterThan => ints(Compare::SLt, y, x),
            Op::SGreaterThanEqual => ints(Compare::SLe, y, x),
            Op::FOrdEqual => floats(Compare::FloatEq, x, y),
            Op::FUnordNotEqual => floats(Compare::FloatNe, x, y),
            Op::FOrdLessThan => floats(Compare::FloatLt, x, y),
            Op::FOrdLessThanEqual => floats(Compare::FloatLe, x, y),
            Op::FOrdGreaterThan => floats(Compare::FloatLt, y, x),
            Op::FOrdGreaterThanEqual => floats(Compare::FloatLe, y, x),
            Op::FUnordLessThan => b.not(floats(Compare::FloatLe, y, x)),
            Op::FUnordLessThanEqual => b.not(floats(Compare::FloatLt, y, x)),
            Op::FUnordGreaterThan => b.not(floats(Compare::FloatLe, x, y)),
            Op::FUnordGreaterThanEqual => b.not(floats(Compare::FloatLt, x, y)),
            Op::FOrdNotEqual | Op::LessOrGreater => different(),
            Op::FUnordEqual => b.not(different()),
            Op::Unordered => unordered(),
            Op::Ordered => b.not(unordered()),
            _ => return None,
        })
    }

    /// The instructions that return a low half, then a carry or a high half.
    fn extended(&mut self, inst: Instruction) -> Result<Values> {
        let (b, ty) = (self.b, Type::int(self.scalar(inst.ty)?.bits()));
        if inst.operands.len() != 2 {
            return Err(malformed(format!("Op{:?} lacks an operand", inst.op)));
        }
        let (low, high): (Values, Values) = (self.rows(inst.operands)?.into_iter())
            .map(|row| {
                let (x, y) = (b.cast(row[0].value, ty), b.cast(row[1].value, ty));
                match inst.op {
                    Op::IAddCarry => (b.add(x, y), b.ult(b.add(x, y), x)),
                    Op::ISubBorrow => (b.sub(x, y), b.ult(x, y)),
                    Op::UMulExtended => (b.mul(x, y), b.library(Library::u_mul_hi, &[x, y])),
                    _ => (b.mul(x, y), b.library(Library::s_mul_hi, &[x, y])),
                }
            })
            .unzip();
        Ok(low.into_iter().chain(high).collect())
    }
}

/// The type in which arithmetic on `scalar` is done.
fn working_type(scalar: Scalar) -> Type {
    if scalar.bits() > 32 { Type::F64 } else { Type::F32 }
}

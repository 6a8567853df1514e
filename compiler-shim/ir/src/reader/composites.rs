//! Reads the instructions that only move a value's scalars or bits about.

use rspirv::spirv::Op;

use super::function::{FunctionReader, one};
use super::index::Instruction;
use super::malformed;
use crate::Result;
use crate::ir::{Type, Value, Values};

impl FunctionReader<'_> {
    pub fn composite(&mut self, inst: Instruction) -> Result<Option<Values>> {
        let (b, source) = (self.b, self.source);
        Ok(Some(match inst.op {
            Op::CopyObject | Op::CopyLogical | Op::ExpectKHR | Op::ArithmeticFenceEXT => {
                self.values(inst.operand(0)?)?
            }
            Op::PtrCastToGeneric | Op::GenericCastToPtr | Op::ConvertPtrToU => {
                self.values(inst.operand(0)?)?
            }
            // Kernels' pointer arguments turn generic by way of an integer. Seeing through that keeps their origin.
            Op::ConvertUToPtr => match source.index.definition(inst.operand(0)?)? {
                cast if cast.op == Op::ConvertPtrToU && self.scalar(cast.ty)?.bits() == 64 => {
                    self.values(cast.operand(0)?)?
                }
                integer => self.values(integer.id)?,
            },
            Op::Bitcast => self.bitcast(inst)?,
            Op::Select => {
                let conditions = self.values(inst.operand(0)?)?;
                let [if_true, if_false] = [self.values(inst.operand(1)?)?, self.values(inst.operand(2)?)?];
                let pairs = self.fit(&if_true, inst.ty)?.into_iter().zip(self.fit(&if_false, inst.ty)?);
                let select = |((if_true, if_false), &condition)| {
                    b.select(b.cast(condition, Type::Bool), if_true, if_false)
                };
                pairs.zip(conditions.iter().cycle()).map(select).collect()
            }
            Op::CompositeConstruct => self.all_values(inst.operands)?,
            Op::CompositeExtract => {
                let range =
                    source.types.leaf_range(source.type_of(inst.operand(0)?)?, inst.operands_from(1))?;
                self.values(inst.operand(0)?)?[range].into()
            }
            Op::CompositeInsert => {
                let whole = self.values(inst.operand(1)?)?;
                let mut whole = self.fit(&whole, inst.ty)?;
                let range = source.types.leaf_range(inst.ty, inst.operands_from(2))?;
                whole[range].iter_mut().zip(self.values(inst.operand(0)?)?).for_each(|(old, new)| *old = new);
                whole
            }
            Op::VectorShuffle => {
                let all = self.all_values(&[inst.operand(0)?, inst.operand(1)?])?;
                inst.operands_from(2)
                    .iter()
                    .map(|&pick| all.get(pick as usize).copied().unwrap_or(Value::i32(0)))
                    .collect()
            }
            Op::VectorExtractDynamic => {
                let (ty, index) = (self.scalar(inst.ty)?.ty(), self.value(inst.operand(1)?, Type::I32)?);
                let components = (0..).zip(self.values(inst.operand(0)?)?);
                one(components.fold(Value::Const(ty, 0), |found, (at, value)| {
                    b.select(b.eq(index, at), b.cast(value, ty), found)
                }))
            }
            Op::VectorInsertDynamic => {
                let ty = self.scalar(inst.ty)?.ty();
                let (new, index) =
                    (self.value(inst.operand(1)?, ty)?, self.value(inst.operand(2)?, Type::I32)?);
                let components = (0..).zip(self.values(inst.operand(0)?)?);
                components.map(|(at, old)| b.select(b.eq(index, at), new, b.cast(old, ty))).collect()
            }
            _ => return Ok(None),
        }))
    }

    /// Regroups a value's bits, lowest first.
    fn bitcast(&mut self, inst: Instruction) -> Result<Values> {
        let (b, types) = (self.b, &self.source.types);
        let values = self.values(inst.operand(0)?)?;
        let widths = |ty| Ok(types.leaves(ty)?.iter().map(|leaf| leaf.scalar.bits()).collect::<Vec<_>>());
        let (from, to) = (widths(self.source.type_of(inst.operand(0)?)?)?, widths(inst.ty)?);
        if from == to || (from.len(), to.len()) == (1, 1) {
            return Ok(values);
        }
        if from.iter().sum::<u32>() != to.iter().sum() {
            return Err(malformed(format!("the bit cast %{} changes size", inst.id)));
        }

        let (mut source, mut taken) = (0, 0);
        let mut regroup = |width: u32| {
            let ty = Type::int(width);
            let (mut result, mut filled) = (Value::Const(ty, 0), 0);
            while filled < width {
                let rest = b.lshr(b.cast(values[source], Type::int(from[source])), i64::from(taken));
                result = b.or(result, b.shl(b.cast(rest, ty), i64::from(filled)));
                let count = (width - filled).min(from[source] - taken);
                (filled, taken) = (filled + count, taken + count);
                if taken == from[source] {
                    (source, taken) = (source + 1, 0);
                }
            }
            self.wrap(result, width)
        };
        Ok(to.into_iter().map(&mut regroup).collect())
    }
}

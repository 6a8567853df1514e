//! Evaluates constants, for initialisers and for instructions' operands alike.

use rspirv::spirv::Op;

use super::index::{Instruction, literal};
use super::types::{Leaf, Scalar, Shape};
use super::{Id, Source, malformed};
use crate::ir::low_bits;
use crate::{Error, Result, limits};

/// A number, or that many bytes past a variable.
#[derive(Clone, Copy, Debug, Default)]
pub struct Constant {
    pub variable: Option<Id>,
    pub bits: u64,
}

impl Constant {
    fn number(bits: u64) -> Self {
        Self { variable: None, bits }
    }
}

/// What stands for a function's address. It is even, since C++ marks virtual members with the lowest bit.
pub fn function_address(function: Id) -> u64 {
    u64::from(function) * 16
}

impl Source {
    /// Shows `visit` each scalar of the constant `id`, except those of parts that are null or undefined.
    pub(super) fn visit_constant(
        &self,
        id: Id,
        offset: u64,
        visit: &mut impl FnMut(Leaf, Constant) -> Result<()>,
    ) -> Result<()> {
        let inst = self.index.definition(id)?;
        let info = self.types.get(inst.ty)?;
        match (inst.op, &info.shape) {
            (Op::ConstantNull | Op::Undef, _) => Ok(()),
            _ if info.size == 0 => Ok(()),
            (Op::ConstantComposite | Op::SpecConstantComposite, _) => {
                let continued = match inst.op {
                    Op::ConstantComposite => Op::ConstantCompositeContinuedINTEL,
                    _ => Op::SpecConstantCompositeContinuedINTEL,
                };
                (0..).zip(self.index.long_operands(inst, continued)).try_for_each(|(position, part)| {
                    let (member, start, _) = self.types.member(inst.ty, position)?;
                    // Pointer types differ harmlessly. Composites must nest less deeply, or they could loop.
                    let (declared, actual) = (self.types.get(member)?, self.types.get(self.type_of(part)?)?);
                    if actual.size > declared.size || actual.depth > declared.depth {
                        return Err(malformed(format!("%{part} does not fit its place in %{id}")));
                    }
                    self.visit_constant(part, offset + start, visit)
                })
            }
            (Op::Constant, Shape::WideInt(_)) => (self.types.leaves(inst.ty)?.into_iter().zip([0, 2]))
                .try_for_each(|(leaf, word)| {
                    let bits = literal(inst.operands_from(word)) & low_bits(leaf.scalar.bits());
                    visit(Leaf { offset: offset + leaf.offset, ..leaf }, Constant::number(bits))
                }),
            (_, &Shape::Scalar(scalar)) => {
                let value = self.scalar_constant(id, &mut 0)?;
                visit(
                    Leaf { scalar, offset },
                    Constant { bits: value.bits & low_bits(scalar.bits()), ..value },
                )
            }
            (_, Shape::Pointer(_)) => {
                visit(Leaf { scalar: Scalar::Pointer, offset }, self.scalar_constant(id, &mut 0)?)
            }
            (op, _) => Err(Error::Unsupported(format!("Op{op:?} as a constant"))),
        }
    }

    /// Evaluates a scalar or pointer, counting the `steps` that it takes.
    pub(super) fn scalar_constant(&self, id: Id, steps: &mut u64) -> Result<Constant> {
        *steps += 1;
        limits::NESTING.check(*steps)?;
        let inst = self.index.definition(id)?;
        Ok(match inst.op {
            _ if let Some(answer) = self.answer(id) => Constant::number(answer.into()),
            Op::ConstantNull | Op::Undef | Op::ConstantFalse | Op::SpecConstantFalse => Constant::number(0),
            Op::ConstantTrue | Op::SpecConstantTrue => Constant::number(1),
            Op::Constant | Op::SpecConstant => Constant::number(literal(inst.operands)),
            Op::Variable => Constant { variable: Some(id), bits: 0 },
            Op::ConstantFunctionPointerINTEL => Constant::number(function_address(inst.operand(0)?)),
            Op::SpecConstantOp => {
                let op =
                    Op::from_u32(inst.operand(0)?).ok_or_else(|| malformed("unknown constant operation"))?;
                self.constant_operation(
                    Instruction { op, operands: inst.operands_from(1), ..inst }.typed()?,
                    steps,
                )?
            }
            // The same operations inside a function are constant too, if their operands are.
            _ => self.constant_operation(inst, steps)?,
        })
    }

    fn constant_operation(&self, inst: Instruction, steps: &mut u64) -> Result<Constant> {
        let unsupported = || Error::Unsupported(format!("Op{:?} in a constant", inst.op));
        let first = self.scalar_constant(inst.operand(0)?, steps)?;
        let moved = |bytes: u64| Constant { bits: first.bits.wrapping_add(bytes), ..first };
        match inst.op {
            Op::Bitcast
            | Op::PtrCastToGeneric
            | Op::GenericCastToPtr
            | Op::ConvertPtrToU
            | Op::ConvertUToPtr => Ok(first),
            Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain | Op::InBoundsPtrAccessChain => {
                Ok(moved(self.constant_chain(inst)? as u64))
            }
            Op::IAdd | Op::ISub => match (inst.op, self.scalar_constant(inst.operand(1)?, steps)?) {
                (Op::IAdd, Constant { variable: None, bits }) => Ok(moved(bits)),
                (Op::ISub, Constant { variable: None, bits }) => Ok(moved(bits.wrapping_neg())),
                _ => Err(unsupported()),
            },
            _ => Err(unsupported()),
        }
    }

    fn constant_chain(&self, inst: Instruction) -> Result<i64> {
        let base = self.types.pointee_for(inst, self.type_of(inst.operand(0)?)?)?;
        let chain = self.types.chain(&self.index, inst.op, base, inst.operands_from(1))?;
        chain
            .scaled
            .is_empty()
            .then_some(chain.bytes)
            .ok_or_else(|| malformed("a constant has a variable index"))
    }
}

//! Reads variables, address arithmetic, loads, stores, atomics and barriers.

use rspirv::spirv::{self, MemoryAccess, MemorySemantics, Op, StorageClass};

use super::function::{FunctionReader, one};
use super::index::{Instruction, alignment};
use super::types::Scalar;
use super::{Id, data};
use crate::Result;
use crate::ir::{self, Access, AtomicOp, IntOp, Scope, Type, Value, Values};

impl FunctionReader<'_> {
    pub fn memory(&mut self, inst: Instruction) -> Result<Option<Values>> {
        let (b, source) = (self.b, self.source);
        match inst.op {
            Op::Variable => {
                let pointer = b.private(data::allocation(&source.index, &source.types, inst)?);
                if let Some(&initial) = inst.operands.get(1) {
                    self.store(pointer, initial, Access::aligned(1))?;
                }
                return Ok(Some(one(pointer)));
            }
            Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain | Op::InBoundsPtrAccessChain => {
                return Ok(Some(one(self.access_chain(inst)?)));
            }
            Op::Load => {
                let pointer = self.pointer(inst.operand(0)?)?;
                let access = access(inst.operands_from(1), source.types.get(inst.ty)?.align);
                return self.load(inst.ty, pointer, access).map(Some);
            }
            Op::Store => {
                let (pointer, value) = (self.pointer(inst.operand(0)?)?, inst.operand(1)?);
                let natural = source.types.get(source.type_of(value)?)?.align;
                self.store(pointer, value, access(inst.operands_from(2), natural))?;
            }
            Op::CopyMemory => {
                let size = source.types.get(source.types.pointee(source.type_of(inst.operand(0)?)?)?)?.size;
                self.copy_memory(inst, Value::i64(size as i64), inst.operands_from(2))?;
            }
            Op::CopyMemorySized => {
                let size = self.value(inst.operand(2)?, Type::I64)?;
                self.copy_memory(inst, size, inst.operands_from(3))?;
            }
            Op::ControlBarrier => b.effect(ir::Op::Barrier, &[]),
            Op::MemoryBarrier => b.effect(ir::Op::Fence(self.scope(inst.operand(0)?)), &[]),
            _ => return self.atomic(inst),
        }
        Ok(Some(Values::new()))
    }

    fn access_chain(&mut self, inst: Instruction) -> Result<Value> {
        let (b, source, base) = (self.b, self.source, inst.operand(0)?);
        let pointee = source.types.pointee_for(inst, source.type_of(base)?)?;
        let chain = source.types.chain(&source.index, inst.op, pointee, inst.operands_from(1))?;
        let mut pointer = self.pointer(base)?;
        for (index, stride) in chain.scaled {
            let bits = self.scalar(source.type_of(index)?)?.bits();
            let index = self.value(index, Type::int(bits))?;
            let index = self.signed(index, bits, Type::I64);
            let bytes =
                if stride == 1 { index } else { b.binary(ir::Op::NoWrap(IntOp::Mul), index, stride as i64) };
            pointer = b.offset(pointer, bytes);
        }
        Ok(b.offset(pointer, chain.bytes))
    }

    pub fn load(&mut self, ty: Id, pointer: Value, access: Access) -> Result<Values> {
        let b = self.b;
        let load = |ty, offset: u64| b.load_with(ty, b.offset(pointer, offset as i64), access.at(offset));
        let values = self.source.types.leaves(ty)?.into_iter().map(|leaf| match leaf.scalar {
            Scalar::Int(bits) if bits != leaf.scalar.ty().bits() => {
                let ty = leaf.scalar.ty();
                let bytes = (0..u64::from(bits.div_ceil(8)))
                    .map(|byte| b.shl(b.cast(load(Type::I8, leaf.offset + byte), ty), 8 * byte as i64));
                self.wrap(bytes.fold(Value::Const(ty, 0), |all, byte| b.or(all, byte)), bits)
            }
            scalar => load(scalar.ty(), leaf.offset),
        });
        Ok(values.collect())
    }

    fn store(&mut self, pointer: Value, value: Id, access: Access) -> Result<()> {
        let b = self.b;
        let store =
            |value, offset: u64| b.store_with(b.offset(pointer, offset as i64), value, access.at(offset));
        for (leaf, value) in
            self.source.types.leaves(self.source.type_of(value)?)?.into_iter().zip(self.values(value)?)
        {
            match leaf.scalar {
                Scalar::Int(bits) if bits != leaf.scalar.ty().bits() => (0..u64::from(bits.div_ceil(8)))
                    .for_each(|byte| {
                        store(b.cast(b.lshr(value, 8 * byte as i64), Type::I8), leaf.offset + byte)
                    }),
                _ => store(value, leaf.offset),
            }
        }
        Ok(())
    }

    fn copy_memory(&mut self, inst: Instruction, size: Value, operands: &[u32]) -> Result<()> {
        // One set of memory operands covers both sides; a second is the source's own.
        let align = match operands {
            [_, _, source @ ..] if !source.is_empty() => {
                access(operands, 1).align.min(access(source, 1).align)
            }
            _ => access(operands, 1).align,
        };
        let (to, from) = (self.pointer(inst.operand(0)?)?, inst.operand(1)?);
        if self.is_zero_table(from) {
            self.b.effect(ir::Op::FillMemory { align }, &[to, Value::Const(Type::I8, 0), size]);
        } else {
            let from = self.pointer(from)?;
            self.b.effect(ir::Op::MoveMemory { align }, &[to, from, size]);
        }
        Ok(())
    }

    /// Whether `pointer` is one of the constant tables from which producers copy to clear memory.
    fn is_zero_table(&self, pointer: Id) -> bool {
        let index = &self.source.index;
        let variable =
            self.source.scalar_constant(pointer, &mut 0).ok().and_then(|constant| constant.variable);
        variable.and_then(|variable| index.definition(variable).ok()).is_some_and(|variable| match *variable
            .operands
        {
            [class, initial] => {
                class == StorageClass::UniformConstant as u32 && index.integer(initial) == Some(0)
            }
            _ => false,
        })
    }

    fn scope(&self, id: Id) -> Scope {
        match self.source.index.integer(id).and_then(|scope| spirv::Scope::from_u32(scope as u32)) {
            Some(spirv::Scope::Workgroup | spirv::Scope::Subgroup | spirv::Scope::Invocation) => Scope::Block,
            Some(spirv::Scope::Device) => Scope::Device,
            _ => Scope::System,
        }
    }

    fn atomic(&mut self, inst: Instruction) -> Result<Option<Values>> {
        let wraps_at = self.source.index.decorations(inst.id).wraps_at;
        let op = match inst.op {
            Op::AtomicIIncrement if wraps_at.is_some() => AtomicOp::WrappingIncrement,
            Op::AtomicIDecrement if wraps_at.is_some() => AtomicOp::WrappingDecrement,
            Op::AtomicLoad => AtomicOp::Load,
            Op::AtomicStore => AtomicOp::Store,
            Op::AtomicExchange => AtomicOp::Exchange,
            Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak => AtomicOp::CompareExchange,
            Op::AtomicIAdd | Op::AtomicISub | Op::AtomicIIncrement | Op::AtomicIDecrement => AtomicOp::Add,
            Op::AtomicAnd => AtomicOp::And,
            Op::AtomicOr => AtomicOp::Or,
            Op::AtomicXor => AtomicOp::Xor,
            Op::AtomicSMin => AtomicOp::SMin,
            Op::AtomicSMax => AtomicOp::SMax,
            Op::AtomicUMin => AtomicOp::UMin,
            Op::AtomicUMax => AtomicOp::UMax,
            Op::AtomicFAddEXT => AtomicOp::FloatAdd,
            Op::AtomicFMinEXT => AtomicOp::FloatMin,
            Op::AtomicFMaxEXT => AtomicOp::FloatMax,
            _ => return Ok(None),
        };
        let b = self.b;
        let scalar = self.scalar(if op == AtomicOp::Store {
            self.source.type_of(inst.operand(3)?)?
        } else {
            inst.ty
        })?;
        let ty = match (op, scalar) {
            (AtomicOp::FloatAdd | AtomicOp::FloatMin | AtomicOp::FloatMax, Scalar::F32 | Scalar::F64) => {
                scalar.ty()
            }
            (AtomicOp::FloatAdd | AtomicOp::FloatMin | AtomicOp::FloatMax, _) => return Ok(None),
            _ => Type::int(scalar.bits()),
        };
        let mut args = one(self.pointer(inst.operand(0)?)?);
        match inst.op {
            Op::AtomicLoad => {}
            Op::AtomicIIncrement | Op::AtomicIDecrement if let Some(limit) = wraps_at => {
                args.push(self.value(limit, ty)?);
            }
            Op::AtomicIIncrement => args.push(Value::bits(ty, 1)),
            Op::AtomicIDecrement => args.push(Value::bits(ty, u64::MAX)),
            Op::AtomicISub => args.push(b.neg(self.value(inst.operand(3)?, ty)?)),
            _ if op == AtomicOp::CompareExchange => {
                args.extend([self.value(inst.operand(5)?, ty)?, self.value(inst.operand(4)?, ty)?]);
            }
            _ => args.push(self.value(inst.operand(3)?, ty)?),
        }

        let scope = self.scope(inst.operand(1)?);
        let order = self.source.index.integer(inst.operand(2)?).map_or(u32::MAX, |order| order as u32);
        let fence_for = |one_way: MemorySemantics| {
            let both_ways = MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::SEQUENTIALLY_CONSISTENT;
            if order & (one_way | both_ways).bits() != 0 {
                b.effect(ir::Op::Fence(scope), &[]);
            }
        };
        fence_for(MemorySemantics::RELEASE);
        let mut old = Values::new();
        if op == AtomicOp::Store {
            b.effect(ir::Op::Atomic(op, scope), &args);
        } else {
            old.push(b.emit(ir::Op::Atomic(op, scope), ty, &args));
        }
        fence_for(MemorySemantics::ACQUIRE);
        Ok(Some(old))
    }
}

fn access(operands: &[u32], natural: u32) -> Access {
    let flags = MemoryAccess::from_bits_truncate(operands.first().copied().unwrap_or(0));
    let stated = operands.get(1).filter(|_| flags.contains(MemoryAccess::ALIGNED));
    Access {
        align: stated.map_or(natural, |&align| alignment(align)),
        volatile: flags.contains(MemoryAccess::VOLATILE),
        continues: false,
    }
}

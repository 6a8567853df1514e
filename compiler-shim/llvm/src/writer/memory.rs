//! Writes local variables, address arithmetic, loads, stores, atomics and fences.

use spirv::{Capability, Decoration, MemoryAccess, MemorySemantics, Op, Scope, StorageClass};

use super::constants::steps;
use super::function::FunctionWriter;
use super::words::Id;
use super::{Result, is_composite, unsupported};
use crate::api::{AtomicOp, IntPredicate, Opcode, Ordering, Type, TypeKind, Value};
use crate::rewrites::OPTIMIZER_SCOPE;

fn access(align: u32, is_volatile: bool) -> [u32; 2] {
    let volatile = if is_volatile { MemoryAccess::VOLATILE } else { MemoryAccess::NONE };
    [(MemoryAccess::ALIGNED | volatile).bits(), align]
}

/// The alignment `offset` bytes past an address that has `align`.
fn aligned_at(align: u32, offset: u64) -> u32 {
    1 << (u64::from(align) | offset).trailing_zeros()
}

fn is_bool(ty: Type) -> bool {
    ty.kind() == TypeKind::Integer && ty.int_bits() == 1
}

impl FunctionWriter<'_, '_> {
    pub fn memory(&mut self, instruction: Value, opcode: Opcode) -> Result<Id> {
        let operands = self.all(instruction.operands())?;
        match opcode {
            Opcode::Alloca => {
                let is_in_entry = instruction.block().function().blocks().next() == Some(instruction.block());
                let count = (instruction.operand(0).bits().filter(|&count| is_in_entry || count == 1))
                    .ok_or("`alloca` and arrays of variable length are not supported in device code")?;
                let size = self.module.layout.size(instruction.allocated_type()).saturating_mul(count as u64);
                Ok(self.allocate(size, instruction.alignment()))
            }
            Opcode::GetElementPtr => self.element_address(instruction, operands[0]),
            Opcode::Fence => {
                if instruction.scope() != self.module.module.context().scope(OPTIMIZER_SCOPE) {
                    let operands = [self.scope(instruction), self.semantics(instruction.ordering())];
                    self.body.push(Op::MemoryBarrier, &[&operands]);
                }
                Ok(0)
            }
            Opcode::Load if instruction.ordering() == Ordering::NotAtomic => {
                self.load(instruction.ty(), operands[0], instruction.alignment(), instruction.is_volatile())
            }
            Opcode::Store if instruction.ordering() == Ordering::NotAtomic => {
                let (ty, align) = (instruction.operand(0).ty(), instruction.alignment());
                self.store(ty, operands[1], operands[0], align, instruction.is_volatile()).map(|()| 0)
            }
            _ => self.atomic(instruction, opcode, &operands),
        }
    }

    /// The address of new private memory.
    pub fn allocate(&mut self, size: u64, align: u32) -> Id {
        let out = &mut self.module.out;
        let (id, bytes) = (out.id(), out.bytes(size));
        let ty = out.pointer_to(StorageClass::Function, bytes);
        out.decorate(id, Decoration::Alignment, &[align]);
        self.variables.push(Op::Variable, &[&[ty, id, StorageClass::Function as u32]]);
        self.generic(id, StorageClass::Function)
    }

    /// Turns a pointer of `class` into one that is a value.
    pub fn generic(&mut self, pointer: Id, class: StorageClass) -> Id {
        let (byte, generic) = (self.module.out.int(8), self.module.out.pointer());
        let ty = self.module.out.pointer_to(class, byte);
        let bytes = self.emit(Op::Bitcast, ty, &[pointer]);
        self.emit(Op::PtrCastToGeneric, generic, &[bytes])
    }

    /// `address` as a pointer to `ty`.
    fn typed(&mut self, address: Id, ty: Id) -> Id {
        let pointer = self.module.out.pointer_to(StorageClass::Generic, ty);
        if pointer == self.module.out.pointer() {
            address
        } else {
            self.emit(Op::Bitcast, pointer, &[address])
        }
    }

    pub fn advance(&mut self, address: Id, bytes: Id) -> Id {
        let pointer = self.module.out.pointer();
        self.emit(Op::InBoundsPtrAccessChain, pointer, &[address, bytes])
    }

    fn offset(&mut self, address: Id, bytes: i64) -> Id {
        if bytes == 0 {
            return address;
        }
        let bytes = self.module.out.number(64, bytes as u128);
        self.advance(address, bytes)
    }

    fn element_address(&mut self, chain: Value, mut address: Id) -> Result<Id> {
        let (bytes, scaled) = steps(self.module.layout, chain);
        for (index, stride) in scaled {
            let count = self.value(index)?;
            let mut distance = self.resize(count, index.ty().int_bits(), 64, true);
            if stride != 1 {
                let stride = self.module.out.number(64, stride.into());
                distance = self.binary(Op::IMul, 64, distance, stride);
                self.promise_no_signed_wrap(distance);
            }
            address = self.advance(address, distance);
        }
        Ok(self.offset(address, bytes))
    }

    /// A composite's members, each with its address and alignment.
    fn members_at(&mut self, ty: Type, address: Id, align: u32) -> Result<Vec<(Type, Id, u32)>> {
        let layout = self.module.layout;
        if ty.kind() == TypeKind::Vector && layout.bits(ty.element()) != 8 * layout.size(ty.element()) {
            return Err(unsupported("a vector of single bits in memory"));
        }
        let place =
            |(member, offset)| (member, self.offset(address, offset as i64), aligned_at(align, offset));
        Ok(layout.members(ty).map(place).collect())
    }

    pub fn load(&mut self, ty: Type, address: Id, align: u32, is_volatile: bool) -> Result<Id> {
        let id = if is_bool(ty) { self.module.out.int(8) } else { self.module.ty(ty)? };
        if is_composite(ty) {
            let members = self.members_at(ty, address, align)?.into_iter();
            let members =
                members.map(|(member, address, align)| self.load(member, address, align, is_volatile));
            let members = members.collect::<Result<Vec<_>>>()?;
            return Ok(self.emit(Op::CompositeConstruct, id, &members));
        }
        let ([flags, align], pointer) = (access(align, is_volatile), self.typed(address, id));
        let value = self.emit(Op::Load, id, &[pointer, flags, align]);
        Ok(if is_bool(ty) { self.resize(value, 8, 1, false) } else { value })
    }

    pub fn store(&mut self, ty: Type, address: Id, value: Id, align: u32, is_volatile: bool) -> Result<()> {
        if is_composite(ty) {
            for (index, (member, address, align)) in (0..).zip(self.members_at(ty, address, align)?) {
                let part = self.extract(member, value, index)?;
                self.store(member, address, part, align, is_volatile)?;
            }
            return Ok(());
        }
        let (id, value) = match is_bool(ty) {
            true => (self.module.out.int(8), self.resize(value, 1, 8, false)),
            false => (self.module.ty(ty)?, value),
        };
        let pointer = self.typed(address, id);
        self.body.push(Op::Store, &[&[pointer, value], &access(align, is_volatile)]);
        Ok(())
    }

    /// The two may overlap.
    pub fn copy(&mut self, to: Id, from: Id, size: Id, align: u32) {
        self.body.push(Op::CopyMemorySized, &[&[to, from, size], &access(align, false)]);
    }

    fn scope(&mut self, atomic: Value) -> Id {
        const SCOPES: [(&str, Scope); 4] = [
            ("singlethread", Scope::Invocation),
            ("subgroup", Scope::Subgroup),
            ("workgroup", Scope::Workgroup),
            ("device", Scope::Device),
        ];
        let found =
            SCOPES.into_iter().find(|(name, _)| self.module.module.context().scope(name) == atomic.scope());
        self.module.out.number(32, found.map_or(Scope::CrossDevice, |(_, scope)| scope) as u128)
    }

    fn semantics(&mut self, ordering: Ordering) -> Id {
        let order = match ordering {
            Ordering::Acquire => MemorySemantics::ACQUIRE,
            Ordering::Release => MemorySemantics::RELEASE,
            Ordering::AcquireRelease => MemorySemantics::ACQUIRE_RELEASE,
            Ordering::SequentiallyConsistent => MemorySemantics::SEQUENTIALLY_CONSISTENT,
            _ => return self.module.out.number(32, 0),
        };
        let memory = MemorySemantics::WORKGROUP_MEMORY | MemorySemantics::CROSS_WORKGROUP_MEMORY;
        self.module.out.number(32, (order | memory).bits().into())
    }

    fn atomic(&mut self, atomic: Value, opcode: Opcode, operands: &[Id]) -> Result<Id> {
        let (ty, address, values) = match opcode {
            Opcode::Load => (atomic.ty(), operands[0], &[][..]),
            Opcode::Store => (atomic.operand(0).ty(), operands[1], &operands[..1]),
            _ => (atomic.operand(1).ty(), operands[0], &operands[1..]),
        };
        let bits = self.module.layout.bits(ty) as u32;
        if bits > 64 {
            return Err(unsupported("an atomic operation on more than 64 bits"));
        } else if bits == 64 {
            self.module.out.require(Capability::Int64Atomics, None);
        }
        let op = match opcode {
            Opcode::Load => Op::AtomicLoad,
            Opcode::Store => Op::AtomicStore,
            Opcode::CmpXchg => Op::AtomicCompareExchange,
            _ => self.update(atomic.atomic_op(), ty)?,
        };
        // Only arithmetic is done on floats. All else moves bits.
        let computes = matches!(op, Op::AtomicFAddEXT | Op::AtomicFMinEXT | Op::AtomicFMaxEXT);
        let word = if computes { ty } else { self.module.module.context().int(bits) };
        let mut values =
            values.iter().map(|&value| self.reinterpret(value, ty, word)).collect::<Result<Vec<_>>>()?;
        let id = self.module.ty(word)?;
        if opcode == Opcode::AtomicRmw && atomic.atomic_op() == AtomicOp::FSub {
            values[0] = self.emit(Op::FNegate, id, &values);
        }
        let mut operands = vec![self.typed(address, id), self.scope(atomic)];
        if opcode != Opcode::CmpXchg {
            operands.extend([self.semantics(atomic.ordering())].into_iter().chain(values));
            if opcode == Opcode::Store {
                self.body.push(op, &[&operands]);
                return Ok(0);
            }
            let old = self.emit(op, id, &operands);
            return self.reinterpret(old, word, ty);
        }
        // SPIR-V lets failure order no more than success does.
        let success = match (atomic.success_ordering(), atomic.failure_ordering()) {
            (_, failure @ Ordering::SequentiallyConsistent) => failure,
            (Ordering::Release, Ordering::Acquire) => Ordering::AcquireRelease,
            (success @ (Ordering::AcquireRelease | Ordering::SequentiallyConsistent), _) => success,
            (_, failure @ Ordering::Acquire) => failure,
            (success, _) => success,
        };
        operands.extend([
            self.semantics(success),
            self.semantics(atomic.failure_ordering()),
            values[1],
            values[0],
        ]);
        let old = self.emit(op, id, &operands);
        let pair = [self.reinterpret(old, word, ty)?, self.compare(IntPredicate::Eq, bits, old, values[0])];
        let result = self.module.ty(atomic.ty())?;
        Ok(self.emit(Op::CompositeConstruct, result, &pair))
    }

    fn update(&mut self, operation: AtomicOp, ty: Type) -> Result<Op> {
        use Capability::{
            AtomicFloat32AddEXT, AtomicFloat32MinMaxEXT, AtomicFloat64AddEXT, AtomicFloat64MinMaxEXT,
        };
        let mut on_floats = |op| {
            let (capabilities, extension) = match op {
                Op::AtomicFAddEXT => {
                    ([AtomicFloat32AddEXT, AtomicFloat64AddEXT], "SPV_EXT_shader_atomic_float_add")
                }
                _ => {
                    ([AtomicFloat32MinMaxEXT, AtomicFloat64MinMaxEXT], "SPV_EXT_shader_atomic_float_min_max")
                }
            };
            let size = [TypeKind::Float, TypeKind::Double].iter().position(|&kind| kind == ty.kind());
            let size = size.ok_or_else(|| unsupported("an atomic built-in on this type of float"))?;
            self.module.out.require(capabilities[size], Some(extension));
            Ok(op)
        };
        Ok(match operation {
            AtomicOp::Xchg => Op::AtomicExchange,
            AtomicOp::Add => Op::AtomicIAdd,
            AtomicOp::Sub => Op::AtomicISub,
            AtomicOp::And => Op::AtomicAnd,
            AtomicOp::Or => Op::AtomicOr,
            AtomicOp::Xor => Op::AtomicXor,
            AtomicOp::Max => Op::AtomicSMax,
            AtomicOp::Min => Op::AtomicSMin,
            AtomicOp::UMax => Op::AtomicUMax,
            AtomicOp::UMin => Op::AtomicUMin,
            AtomicOp::FAdd | AtomicOp::FSub => return on_floats(Op::AtomicFAddEXT),
            AtomicOp::FMax => return on_floats(Op::AtomicFMaxEXT),
            AtomicOp::FMin => return on_floats(Op::AtomicFMinEXT),
            _ => return Err(unsupported("this atomic operation")),
        })
    }
}

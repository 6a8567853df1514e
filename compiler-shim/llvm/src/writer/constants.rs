//! Writes constants, among them the addresses of variables and functions.

use spirv::{Capability, Op, StorageClass};

use super::words::Id;
use super::{Result, Writer};
use crate::api::{Layout, Opcode, TypeKind, Value, ValueKind};

/// A constant that is `offset` bytes past a variable or a function, or past address 0.
#[derive(Clone, Copy)]
pub struct Address {
    pub symbol: Option<Value>,
    pub offset: i64,
}

/// What a `getelementptr` adds: a constant number of bytes, and each other index times its stride.
pub fn steps(layout: Layout, chain: Value) -> (i64, Vec<(Value, u64)>) {
    let (mut ty, mut bytes, mut scaled) = (chain.indexed_type(), 0_i64, Vec::new());
    for (position, index) in chain.operands().skip(1).enumerate() {
        if position > 0 && ty.kind() == TypeKind::Struct {
            let field = index.signed().unwrap_or_default() as u64;
            bytes = bytes.wrapping_add(layout.offset(ty, field) as i64);
            ty = ty.member(field);
            continue;
        }
        ty = if position > 0 { ty.element() } else { ty };
        match index.signed() {
            Some(count) => bytes = bytes.wrapping_add(count.wrapping_mul(layout.size(ty) as i64)),
            None => scaled.push((index, layout.size(ty))),
        }
    }
    (bytes, scaled)
}

impl Writer<'_> {
    /// Evaluates a constant pointer or 64-bit integer, if it has that simple form.
    pub fn address(&self, constant: Value) -> Option<Address> {
        if self.layout.bits(constant.ty()) != 64 {
            return None;
        }
        let moved = |bytes: i64| {
            let start = self.address(constant.operand(0))?;
            Some(Address { offset: start.offset.wrapping_add(bytes), ..start })
        };
        match constant.kind() {
            ValueKind::Function | ValueKind::Variable => Some(Address { symbol: Some(constant), offset: 0 }),
            ValueKind::Null => Some(Address { symbol: None, offset: 0 }),
            ValueKind::Integer => Some(Address { symbol: None, offset: constant.signed()? }),
            ValueKind::Alias => moved(0),
            _ => match constant.opcode()? {
                Opcode::AddrSpaceCast | Opcode::PtrToInt | Opcode::IntToPtr => moved(0),
                Opcode::Add => moved(constant.operand(1).signed()?),
                Opcode::GetElementPtr => {
                    let (bytes, scaled) = steps(self.layout, constant);
                    moved(bytes).filter(|_| scaled.is_empty())
                }
                _ => None,
            },
        }
    }

    pub fn pointer_constant(&mut self, Address { symbol, offset }: Address) -> Result<Id> {
        let (pointer, byte, bytes) =
            (self.out.pointer(), self.out.int(8), self.out.number(64, offset as u128));
        let start = match symbol {
            None if offset == 0 => return Ok(self.out.intern(Op::ConstantNull, Some(pointer), &[])),
            None => return Ok(self.out.fold(Op::ConvertUToPtr, pointer, &[bytes])),
            Some(function) if function.kind() == ValueKind::Function => {
                self.out.require(Capability::FunctionPointersINTEL, Some("SPV_INTEL_function_pointers"));
                let (void, long) = (self.out.void(), self.out.int(64));
                let function = self.function(function, &[void])?;
                let ty = self.out.pointer_to(StorageClass::CodeSectionINTEL, byte);
                let address = self.out.intern(Op::ConstantFunctionPointerINTEL, Some(ty), &[function]);
                let address = self.out.fold(Op::ConvertPtrToU, long, &[address]);
                self.out.fold(Op::ConvertUToPtr, pointer, &[address])
            }
            Some(variable) => {
                let (id, class) = self.variable(variable)?;
                let ty = self.out.pointer_to(class, byte);
                let start = self.out.fold(Op::Bitcast, ty, &[id]);
                self.out.fold(Op::PtrCastToGeneric, pointer, &[start])
            }
        };
        Ok(if offset == 0 {
            start
        } else {
            self.out.fold(Op::InBoundsPtrAccessChain, pointer, &[start, bytes])
        })
    }

    /// A constant, unless it takes instructions to compute or to put together.
    pub fn constant(&mut self, constant: Value) -> Result<Option<Id>> {
        let (ty, kind) = (self.ty(constant.ty())?, constant.ty().kind());
        Ok(Some(match (constant.kind(), constant.bits()) {
            (ValueKind::Undef | ValueKind::Poison, _) => self.out.intern(Op::Undef, Some(ty), &[]),
            (ValueKind::Zero, _) => self.out.intern(Op::ConstantNull, Some(ty), &[]),
            (ValueKind::Integer, Some(value)) => self.out.number(constant.ty().int_bits(), value),
            (_, Some(value)) => self.out.scalar(ty, self.layout.bits(constant.ty()) as u32, value),
            _ if matches!(kind, TypeKind::Struct | TypeKind::Array | TypeKind::Vector) => {
                let members = (0..constant.ty().member_count() as u32).map(|index| constant.member(index));
                if constant.kind() == ValueKind::Expression || members.clone().any(|one| one.bits().is_none())
                {
                    return Ok(None);
                }
                let members =
                    members.map(|member| self.constant(member)).collect::<Result<Option<Vec<_>>>>()?;
                return Ok(members.map(|members| self.out.intern(Op::ConstantComposite, Some(ty), &members)));
            }
            _ => match self.address(constant).filter(|_| kind == TypeKind::Pointer) {
                Some(address) => self.pointer_constant(address)?,
                None => return Ok(None),
            },
        }))
    }
}

//! SPIR-V's types: their layout in memory, and the scalars that a value of each is made of.

use std::ops::Range;

use rspirv::spirv::Op;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::index::{Index, Instruction};
use super::{Id, amd, malformed};
use crate::ir::{Narrow, POINTER, Type, sign_extend};
use crate::{Error, Result, limits};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    Bool,
    /// Of 1 to 64 bits. In a register, the bits above them are zero.
    Int(u32),
    Narrow(Narrow),
    F32,
    F64,
    Pointer,
}

impl Scalar {
    pub fn ty(self) -> Type {
        match self {
            Self::Bool => Type::Bool,
            Self::Int(bits) => Type::int(bits),
            Self::Narrow(_) => Type::I16,
            Self::F32 => Type::F32,
            Self::F64 => Type::F64,
            Self::Pointer => POINTER,
        }
    }

    pub fn bits(self) -> u32 {
        if let Self::Int(bits) = self { bits } else { self.ty().bits() }
    }
}

/// One scalar of a value, and its place in memory.
#[derive(Clone, Copy, Debug)]
pub struct Leaf {
    pub scalar: Scalar,
    pub offset: u64,
}

pub type Leaves = SmallVec<[Leaf; 2]>;

#[derive(Debug)]
pub enum Shape {
    Void,
    Scalar(Scalar),
    /// An integer of 65 to 128 bits, held as its low 64 and the rest.
    WideInt(u32),
    Pointer(Id),
    /// An array or a vector.
    Sequence {
        element: Id,
        count: u64,
    },
    Struct(Vec<Field>),
    /// A type that no value may have.
    Opaque(Op),
}

#[derive(Debug)]
pub struct Field {
    ty: Id,
    offset: u64,
    first_leaf: u64,
}

#[derive(Debug)]
pub struct TypeInfo {
    pub shape: Shape,
    pub size: u64,
    pub align: u32,
    leaf_count: u64,
    pub depth: u64,
}

impl TypeInfo {
    fn simple(shape: Shape, size: u32, leaf_count: u64) -> Self {
        Self { shape, size: size.into(), align: size.max(1), leaf_count, depth: 0 }
    }

    fn scalar(scalar: Scalar) -> Self {
        Self::simple(Shape::Scalar(scalar), scalar.ty().size(), 1)
    }
}

/// An access chain as arithmetic: a constant number of bytes, plus each index times its stride.
#[derive(Default)]
pub struct Chain {
    pub bytes: i64,
    pub scaled: SmallVec<[(Id, u64); 2]>,
}

#[derive(Default)]
pub struct Types(FxHashMap<Id, TypeInfo>);

impl Types {
    pub fn new(index: &Index) -> Result<Self> {
        let mut types = Self::default();
        for inst in index.declarations() {
            let inst = inst?;
            if inst.op == Op::TypeForwardPointer {
                types.0.entry(inst.operand(0)?).or_insert(TypeInfo::simple(Shape::Pointer(0), 8, 1));
            } else if inst.op.is_type() && inst.id != 0 {
                if inst.op != Op::TypePointer && types.0.contains_key(&inst.id) {
                    return Err(malformed("a forward pointer is defined as another type"));
                }
                let info = types.declare(index, inst)?;
                limits::TYPE_BYTES.check(info.size)?;
                limits::NESTING.check(info.depth)?;
                types.0.insert(inst.id, info);
            }
        }
        Ok(types)
    }

    fn declare(&self, index: &Index, inst: Instruction) -> Result<TypeInfo> {
        Ok(match (inst.op, inst.operands) {
            (Op::TypeVoid, _) => TypeInfo::simple(Shape::Void, 0, 0),
            (Op::TypeBool, _) => TypeInfo::scalar(Scalar::Bool),
            (Op::TypeInt, &[bits @ 1..=64, _]) => TypeInfo::scalar(Scalar::Int(bits)),
            (Op::TypeInt, &[bits @ 65..=128, _]) => {
                TypeInfo { align: 8, ..TypeInfo::simple(Shape::WideInt(bits), 16, 2) }
            }
            (Op::TypeFloat, [16]) => TypeInfo::scalar(Scalar::Narrow(Narrow::Half)),
            (Op::TypeFloat, [16, 0]) => TypeInfo::scalar(Scalar::Narrow(Narrow::BFloat)),
            (Op::TypeFloat, [32]) => TypeInfo::scalar(Scalar::F32),
            (Op::TypeFloat, [64]) => TypeInfo::scalar(Scalar::F64),
            (Op::TypePointer, &[_, pointee]) => TypeInfo::simple(Shape::Pointer(pointee), 8, 1),
            (Op::TypeUntypedPointerKHR, _) => TypeInfo::simple(Shape::Pointer(0), 8, 1),
            (Op::TypeVector, &[element, count @ 1..=64]) if self.get(element)?.depth == 0 => {
                let size = self.get(element)?.size * u64::from(count.next_power_of_two());
                TypeInfo { size, align: size.max(1) as u32, ..self.sequence(element, count.into())? }
            }
            (Op::TypeArray, &[element, length]) if index.integer(length) == Some(amd::NO_LENGTH) => {
                self.sequence(element, 0)?
            }
            (Op::TypeArray, &[element, length]) => self.sequence(
                element,
                index.integer(length).ok_or_else(|| malformed("an array has no fixed length"))?,
            )?,
            (Op::TypeRuntimeArray, &[element]) => self.sequence(element, 0)?,
            (Op::TypeStruct, _) => self.structure(index, inst)?,
            (op, _) => TypeInfo::simple(Shape::Opaque(op), 0, 1),
        })
    }

    fn sequence(&self, element: Id, count: u64) -> Result<TypeInfo> {
        let info = self.get(element)?;
        Ok(TypeInfo {
            shape: Shape::Sequence { element, count },
            size: info.size.saturating_mul(count),
            align: info.align,
            leaf_count: info.leaf_count.saturating_mul(count),
            depth: info.depth + 1,
        })
    }

    fn structure(&self, index: &Index, inst: Instruction) -> Result<TypeInfo> {
        let packed = index.decorations(inst.id).packed;
        let (mut whole, mut fields) = (TypeInfo::simple(Shape::Void, 0, 0), Vec::new());
        for ty in index.long_operands(inst, Op::TypeStructContinuedINTEL) {
            let info = self.get(ty)?;
            let align = if packed { 1 } else { info.align };
            let offset = whole.size.next_multiple_of(align.into());
            fields.push(Field { ty, offset, first_leaf: whole.leaf_count });
            whole.size = offset + info.size;
            limits::TYPE_BYTES.check(whole.size)?;
            whole.align = whole.align.max(align);
            whole.leaf_count = whole.leaf_count.saturating_add(info.leaf_count);
            whole.depth = whole.depth.max(info.depth + 1);
        }
        Ok(TypeInfo {
            shape: Shape::Struct(fields),
            size: whole.size.next_multiple_of(whole.align.into()),
            ..whole
        })
    }

    pub fn get(&self, ty: Id) -> Result<&TypeInfo> {
        self.0.get(&ty).ok_or_else(|| malformed(format!("%{ty} is not a type")))
    }

    pub fn pointee(&self, ty: Id) -> Result<Id> {
        match self.get(ty)?.shape {
            Shape::Pointer(pointee) => Ok(pointee),
            _ => Err(malformed(format!("%{ty} is not a pointer type"))),
        }
    }

    /// What a variable holds or an access chain starts from, if its pointer has the type `ty`.
    pub fn pointee_for(&self, inst: Instruction, ty: Id) -> Result<Id> {
        inst.pointee.map_or_else(|| self.pointee(ty), Ok)
    }

    pub fn leaves(&self, ty: Id) -> Result<Leaves> {
        limits::SCALARS_IN_VALUE.check(self.get(ty)?.leaf_count)?;
        let mut leaves = Leaves::new();
        self.collect_leaves(ty, 0, &mut leaves)?;
        Ok(leaves)
    }

    fn collect_leaves(&self, ty: Id, offset: u64, leaves: &mut Leaves) -> Result<()> {
        let info = self.get(ty)?;
        match info.shape {
            _ if info.leaf_count == 0 => {}
            Shape::Void => {}
            Shape::Scalar(scalar) => leaves.push(Leaf { scalar, offset }),
            Shape::Pointer(_) => leaves.push(Leaf { scalar: Scalar::Pointer, offset }),
            Shape::WideInt(bits) => leaves.extend([
                Leaf { scalar: Scalar::Int(64), offset },
                Leaf { scalar: Scalar::Int(bits - 64), offset: offset + 8 },
            ]),
            Shape::Sequence { element, count } => {
                let stride = self.get(element)?.size;
                (0..count)
                    .try_for_each(|index| self.collect_leaves(element, offset + index * stride, leaves))?;
            }
            Shape::Struct(ref fields) => {
                fields
                    .iter()
                    .try_for_each(|field| self.collect_leaves(field.ty, offset + field.offset, leaves))?;
            }
            Shape::Opaque(op) => return Err(Error::Unsupported(format!("a value of this Op{op:?}"))),
        }
        Ok(())
    }

    /// The type, offset and first leaf of a composite's member.
    pub fn member(&self, ty: Id, member: u64) -> Result<(Id, u64, u64)> {
        match &self.get(ty)?.shape {
            &Shape::Sequence { element, count } if member < count => {
                let info = self.get(element)?;
                Ok((element, member * info.size, member.saturating_mul(info.leaf_count)))
            }
            Shape::Struct(fields) if member < fields.len() as u64 => {
                let field = &fields[member as usize];
                Ok((field.ty, field.offset, field.first_leaf))
            }
            _ => Err(malformed(format!("%{ty} has no member {member}"))),
        }
    }

    /// Which of a value's leaves make up the member at `path`.
    pub fn leaf_range(&self, mut ty: Id, path: &[u32]) -> Result<Range<usize>> {
        limits::SCALARS_IN_VALUE.check(self.get(ty)?.leaf_count)?;
        let mut start = 0;
        for &step in path {
            let (member, _, first_leaf) = self.member(ty, step.into())?;
            (ty, start) = (member, start + first_leaf as usize);
        }
        Ok(start..start + self.get(ty)?.leaf_count as usize)
    }

    /// The chain `op` from a pointer to `ty`.
    pub fn chain(&self, index: &Index, op: Op, mut ty: Id, indices: &[Id]) -> Result<Chain> {
        let mut steps_over_base = matches!(op, Op::PtrAccessChain | Op::InBoundsPtrAccessChain);
        let mut chain = Chain::default();
        for &id in indices {
            let constant = self.signed_constant(index, id);
            ty = match (&self.get(ty)?.shape, std::mem::take(&mut steps_over_base)) {
                (_, true) => ty,
                (&Shape::Sequence { element, .. }, _) => element,
                _ => {
                    let (member, offset, _) = self.member(ty, constant.unwrap_or(-1) as u64)?;
                    (ty, chain.bytes) = (member, chain.bytes.wrapping_add(offset as i64));
                    continue;
                }
            };
            let stride = self.get(ty)?.size;
            match constant {
                Some(count) => chain.bytes = chain.bytes.wrapping_add(count.wrapping_mul(stride as i64)),
                None => chain.scaled.push((id, stride)),
            }
        }
        Ok(chain)
    }

    pub fn signed_constant(&self, index: &Index, id: Id) -> Option<i64> {
        match self.get(index.definition(id).ok()?.ty).ok()?.shape {
            Shape::Scalar(Scalar::Int(bits)) => Some(sign_extend(index.integer(id)?, bits)),
            _ => None,
        }
    }
}

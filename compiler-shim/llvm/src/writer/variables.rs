//! Writes the module's variables, each initialiser as bytes with addresses among them.

use std::collections::BTreeMap;

use spirv::{Decoration, LinkageType, Op, StorageClass};

use super::constants::Address;
use super::words::{Id, MOST_PARTS, string};
use super::{Result, Writer, unsupported};
use crate::api::{TypeKind, Value, ValueKind};
use crate::message;

/// An initialiser. Whatever it leaves out is zero.
#[derive(Default)]
struct Image {
    bytes: Vec<u8>,
    addresses: BTreeMap<usize, Address>,
}

impl Image {
    fn put(&mut self, offset: usize, bytes: &[u8]) {
        self.bytes.resize(self.bytes.len().max(offset + bytes.len()), 0);
        self.bytes[offset..][..bytes.len()].copy_from_slice(bytes);
    }
}

/// A constant's type and id.
type Part = (Id, Id);

fn class_of(variable: Value) -> StorageClass {
    if variable.is_shared() { StorageClass::Workgroup } else { StorageClass::CrossWorkgroup }
}

impl Writer<'_> {
    pub fn variables(&mut self) {
        // These only keep other symbols from being removed.
        let is_marker = |name: String| name.starts_with("llvm.") || name.starts_with("__hip_cuid_");
        for variable in self.module.variables() {
            if !variable.is_declaration()
                && !is_marker(variable.name())
                && let Err(fault) = self.define(variable)
            {
                self.messages.insert(message(variable, &fault));
            }
        }
    }

    /// One that is not defined yet is declared as an import, which finds the definition by its name.
    pub fn variable(&mut self, variable: Value) -> Result<(Id, StorageClass)> {
        // `extern __shared__` is the launch's to supply.
        if variable.is_declaration() && !variable.is_shared() {
            self.allow_missing(&variable.name())?;
        }
        let id = match self.symbols.get(&variable) {
            Some(&id) => id,
            None if variable.is_shared() && !variable.is_declaration() => self.define(variable)?,
            None => {
                let byte = self.out.int(8);
                self.declare(variable, byte, None, LinkageType::Import)
            }
        };
        Ok((id, class_of(variable)))
    }

    fn declare(&mut self, variable: Value, ty: Id, value: Option<Id>, linkage: LinkageType) -> Id {
        let (out, class) = (&mut self.out, class_of(variable));
        let (id, pointer) = (out.id(), out.pointer_to(class, ty));
        out.globals.push(Op::Variable, &[&[pointer, id, class as u32], value.as_slice()]);
        let align = match variable.alignment() {
            0 if !variable.is_declaration() => self.layout.alignment(variable.content_type()),
            stated => stated.max(1),
        };
        out.decorate(id, Decoration::Alignment, &[align]);
        out.decorate(
            id,
            Decoration::LinkageAttributes,
            &[string(&variable.name()), vec![linkage as u32]].concat(),
        );
        if variable.is_read_only() {
            out.decorate(id, Decoration::Constant, &[]);
        }
        self.symbols.insert(variable, id);
        id
    }

    fn define(&mut self, variable: Value) -> Result<Id> {
        let size = self.layout.size(variable.content_type());
        if variable.is_shared() {
            let (ty, known) = (self.out.bytes(size), self.symbols.get(&variable).copied());
            return Ok(known.unwrap_or_else(|| self.declare(variable, ty, None, LinkageType::Export)));
        }
        let mut image = Image::default();
        variable.initializer().map_or(Ok(()), |value| self.draw(&mut image, 0, value))?;
        let (ty, value) = self.initializer(&image, size)?;
        Ok(self.declare(variable, ty, Some(value), LinkageType::Export))
    }

    fn draw(&self, image: &mut Image, offset: usize, constant: Value) -> Result<()> {
        let ty = constant.ty();
        match (constant.kind(), constant.bits()) {
            (ValueKind::Undef | ValueKind::Poison | ValueKind::Zero, _) | (_, Some(0)) => {}
            (ValueKind::DataArray | ValueKind::DataVector, _) => image.put(offset, &constant.data()),
            (_, Some(bits)) => {
                image.put(offset, &bits.to_le_bytes()[..self.layout.bits(ty).div_ceil(8) as usize])
            }
            (kind, _)
                if kind != ValueKind::Expression
                    && matches!(ty.kind(), TypeKind::Struct | TypeKind::Array | TypeKind::Vector) =>
            {
                for (index, (_, start)) in (0..).zip(self.layout.members(ty)) {
                    self.draw(image, offset + start as usize, constant.member(index))?;
                }
            }
            _ => match self.address(constant).ok_or_else(|| unsupported("this initialiser"))? {
                Address { symbol: None, offset: number } => image.put(offset, &number.to_le_bytes()),
                address => {
                    image.put(offset, &[0; 8]);
                    image.addresses.insert(offset, address);
                }
            },
        }
        Ok(())
    }

    fn initializer(&mut self, Image { bytes, addresses }: &Image, size: u64) -> Result<Part> {
        let last_byte = bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
        let end = last_byte.max(addresses.last_key_value().map_or(0, |(offset, _)| offset + 8));
        let (byte, long, pointer) = (self.out.int(8), self.out.int(64), self.out.pointer());
        let (mut parts, mut offset) = (Vec::new(), 0);
        while offset < end {
            let (part, width) =
                match (addresses.range(offset..offset + 8).next(), bytes[offset..].first_chunk()) {
                    (Some((&at, &address)), _) if at == offset => {
                        ((pointer, self.pointer_constant(address)?), 8)
                    }
                    (None, Some(&eight)) => {
                        ((long, self.out.scalar(long, 64, u64::from_le_bytes(eight).into())), 8)
                    }
                    _ => ((byte, self.out.scalar(byte, 8, bytes[offset].into())), 1),
                };
            parts.push(part);
            offset += width;
        }
        if (offset as u64) < size || parts.is_empty() {
            let ty = self.out.bytes(size - offset as u64);
            parts.push((ty, self.out.intern(Op::ConstantNull, Some(ty), &[])));
        }
        Ok(self.join(&parts))
    }

    /// The parts one after another, with no padding.
    fn join(&mut self, parts: &[Part]) -> Part {
        let (types, values): (Vec<_>, Vec<_>) = parts.iter().copied().unzip();
        let ty = match parts {
            &[only] => return only,
            _ if parts.len() > MOST_PARTS => {
                let groups: Vec<_> = parts.chunks(MOST_PARTS).map(|group| self.join(group)).collect();
                return self.join(&groups);
            }
            _ if types.iter().all(|&ty| ty == types[0]) => self.out.array(types[0], parts.len() as u64),
            _ => {
                let ty = self.out.id();
                self.out.globals.push(Op::TypeStruct, &[&[ty], &types]);
                self.out.decorate(ty, Decoration::CPacked, &[]);
                ty
            }
        };
        (ty, self.out.intern(Op::SpecConstantComposite, Some(ty), &values))
    }
}

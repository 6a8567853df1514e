//! Lays a module's variables out in one block of device memory, and writes their initial values.

use rspirv::spirv::{Op, StorageClass};
use rustc_hash::FxHashMap;

use super::index::{Index, Instruction};
use super::types::Types;
use super::{Id, Source, amd, imports, malformed};
use crate::ir::Allocation;
use crate::{Error, Result, Variable, limits};

/// The `printf` format of a failed assertion: the file, line, function, block, thread and expression.
const ASSERT_FORMAT: &[u8] = b"%s:%u: %s: block: [%u,%u,%u], thread: [%u,%u,%u] Assertion `%s` failed.\n\0";

/// Variables start on this boundary at least, so that wide loads of them are aligned.
const MIN_ALIGN: u32 = 16;

/// The least and the most bytes of the gap after a variable, where they have gaps.
const GAPS: (u64, u64) = (1 << 10, 64 << 10);

#[derive(Default)]
pub struct Layout {
    pub places: FxHashMap<Id, Variable>,
    pub by_name: FxHashMap<String, Variable>,
    pub size: u64,
    pub align: u64,
    /// Variables with a value other than zero. They come first, after the assertion format at offset 0.
    initialized: Vec<(Id, Variable)>,
    initialized_size: u64,
    has_asserts: bool,
}

impl Layout {
    pub fn new(index: &Index, types: &Types, gaps: bool) -> Result<Self> {
        let mut variables = Vec::new();
        for inst in index.declarations() {
            let inst = inst?;
            let global =
                [StorageClass::CrossWorkgroup, StorageClass::UniformConstant].map(|class| class as u32);
            if inst.op == Op::Variable
                && global.contains(&inst.operand(0)?)
                && !index.decorations(inst.id).imported
            {
                let value = inst.operands.get(1).map(|&value| index.definition(value)).transpose()?;
                variables
                    .push((value.filter(|value| !matches!(value.op, Op::ConstantNull | Op::Undef)), inst));
            }
        }
        variables.sort_by_key(|(value, _)| value.is_none());

        let has_asserts = index.has_name(imports::ASSERT_FAIL) || index.has_name(amd::ASSERT_FAIL);
        let size = if has_asserts { ASSERT_FORMAT.len() as u64 } else { 0 };
        let mut layout =
            Self { size, initialized_size: size, align: MIN_ALIGN.into(), has_asserts, ..Self::default() };
        layout.size += if gaps { GAPS.0 } else { 0 };
        for (value, inst) in variables {
            let Allocation { size, align } = allocation(index, types, inst)?;
            if let Some(value) = value
                && types.get(value.ty)?.size > size
            {
                return Err(malformed(format!("%{} is smaller than its initialiser", inst.id)));
            }
            let align = u64::from(align.max(MIN_ALIGN));
            let place = Variable { offset: layout.size.next_multiple_of(align), size };
            let gap = if gaps { size.clamp(GAPS.0, GAPS.1) } else { 0 };
            (layout.size, layout.align) = (place.offset + size.max(1) + gap, layout.align.max(align));
            limits::TYPE_BYTES.check(layout.size)?;
            if let Some(value) = value {
                layout.initialized.push((value.id, place));
                layout.initialized_size = layout.size - gap;
            }
            layout.places.insert(inst.id, place);
            layout.by_name.insert(index.name(inst.id).to_owned(), place);
        }
        limits::INITIALIZED_BYTES.check(layout.initialized_size)?;
        Ok(layout)
    }
}

/// The memory that a variable, or a parameter passed by value, takes.
pub fn allocation(index: &Index, types: &Types, inst: Instruction) -> Result<Allocation> {
    let info = types.get(types.pointee_for(inst, inst.ty)?)?;
    let stated = index.decorations(inst.id).align;
    Ok(Allocation { size: info.size, align: if stated == 0 { info.align } else { stated } })
}

impl Source {
    /// Each part of the data block that kernels may touch, with its symbol, which may be empty.
    pub fn data_parts(&self) -> impl Iterator<Item = (&str, Variable)> {
        let format = Variable { offset: 0, size: ASSERT_FORMAT.len() as u64 };
        let variables = self.layout.places.iter().map(|(&id, &place)| (self.index.name(id), place));
        variables.chain(self.layout.has_asserts.then_some(("", format)))
    }

    /// Where a variable is. An import finds the module's own variable of that name.
    pub(super) fn place(&self, variable: Id) -> Result<Variable> {
        match self.layout.places.get(&variable) {
            Some(&place) => Ok(place),
            None if self.index.decorations(variable).imported => {
                let name = self.index.name(variable);
                self.layout.by_name.get(name).copied().ok_or_else(|| Error::Undefined(name.into()))
            }
            None => Err(malformed(format!("%{variable} is not a global variable"))),
        }
    }

    pub fn initial_data(&self, base: u64) -> Result<Vec<u8>> {
        let mut bytes = vec![0; self.layout.initialized_size as usize];
        if self.layout.has_asserts {
            bytes[..ASSERT_FORMAT.len()].copy_from_slice(ASSERT_FORMAT);
        }
        for &(value, place) in &self.layout.initialized {
            self.visit_constant(value, place.offset, &mut |leaf, constant| {
                let start = constant.variable.map(|variable| self.place(variable)).transpose()?;
                let bits =
                    constant.bits.wrapping_add(start.map_or(0, |start| base.wrapping_add(start.offset)));
                let size = leaf.scalar.ty().size() as usize;
                bytes[leaf.offset as usize..][..size].copy_from_slice(&bits.to_le_bytes()[..size]);
                Ok(())
            })?;
        }
        Ok(bytes)
    }
}

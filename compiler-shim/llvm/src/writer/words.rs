//! SPIR-V's words: a module's sections, and the types and constants that are declared once.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use spirv::{AddressingModel, Capability, Decoration, MemoryModel, Op, StorageClass};

pub type Id = u32;

const VERSION: u32 = 0x0001_0300;
/// The most operands that we give a composite. An instruction has at most 65,535 words.
pub const MOST_PARTS: usize = 8192;

#[derive(Default)]
pub struct Section {
    pub words: Vec<u32>,
    /// Whether an instruction did not fit.
    overflows: bool,
}

impl Section {
    pub fn push(&mut self, op: Op, parts: &[&[u32]]) {
        let length = 1 + parts.iter().map(|part| part.len()).sum::<usize>();
        self.overflows |= length > usize::from(u16::MAX);
        self.words.push((length as u32) << 16 | op as u32);
        parts.iter().for_each(|part| self.words.extend_from_slice(part));
    }

    pub fn append(&mut self, other: &Self) {
        self.words.extend_from_slice(&other.words);
        self.overflows |= other.overflows;
    }
}

pub fn string(text: &str) -> Vec<u32> {
    let mut bytes = text.as_bytes().to_vec();
    bytes.resize((bytes.len() + 1).next_multiple_of(4), 0);
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

#[derive(Default)]
pub struct Output {
    last_id: Id,
    capabilities: BTreeSet<u32>,
    extensions: BTreeSet<&'static str>,
    interned: FxHashMap<Vec<u32>, Id>,
    instruction_sets: Section,
    pub entry_points: Section,
    pub modes: Section,
    strings: Section,
    pub names: Section,
    pub records: Section,
    decorations: Section,
    pub globals: Section,
    pub imports: Section,
    pub functions: Section,
}

impl Output {
    pub fn id(&mut self) -> Id {
        self.last_id += 1;
        self.last_id
    }

    pub fn require(&mut self, capability: Capability, extension: Option<&'static str>) {
        self.capabilities.insert(capability as u32);
        self.extensions.extend(extension);
    }

    pub fn extend_with(&mut self, extension: &'static str) {
        self.extensions.insert(extension);
    }

    pub fn decorate(&mut self, id: Id, decoration: Decoration, operands: &[u32]) {
        self.decorations.push(Op::Decorate, &[&[id, decoration as u32], operands]);
    }

    /// The one declaration with these operands: a type, a constant of type `ty`, or a string.
    pub fn intern(&mut self, op: Op, ty: Option<Id>, operands: &[u32]) -> Id {
        let key = [&[op as u32], ty.as_slice(), operands].concat();
        if let Some(&id) = self.interned.get(&key) {
            return id;
        }
        let id = self.id();
        let section = match op {
            Op::String => &mut self.strings,
            Op::ExtInstImport => &mut self.instruction_sets,
            _ => &mut self.globals,
        };
        section.push(op, &[ty.as_slice(), &[id], operands]);
        self.interned.insert(key, id);
        id
    }

    pub fn void(&mut self) -> Id {
        self.intern(Op::TypeVoid, None, &[])
    }

    /// An integer of one bit is a Boolean.
    pub fn int(&mut self, bits: u32) -> Id {
        match bits {
            1 => return self.intern(Op::TypeBool, None, &[]),
            16 => self.require(Capability::Int16, None),
            8 | 32 | 64 => {}
            _ => self.require(
                Capability::ArbitraryPrecisionIntegersALTERA,
                Some("SPV_ALTERA_arbitrary_precision_integers"),
            ),
        }
        self.intern(Op::TypeInt, None, &[bits, 0])
    }

    pub fn pointer_to(&mut self, class: StorageClass, pointee: Id) -> Id {
        self.intern(Op::TypePointer, None, &[class as u32, pointee])
    }

    /// The type of every pointer that is a value.
    pub fn pointer(&mut self) -> Id {
        let byte = self.int(8);
        self.pointer_to(StorageClass::Generic, byte)
    }

    pub fn array(&mut self, element: Id, length: u64) -> Id {
        if length == 0 {
            return self.intern(Op::TypeStruct, None, &[]);
        }
        let length = self.number(64, length.into());
        self.intern(Op::TypeArray, None, &[element, length])
    }

    pub fn bytes(&mut self, count: u64) -> Id {
        let byte = self.int(8);
        self.array(byte, count)
    }

    /// The low `bits` of `value`, as an integer.
    pub fn number(&mut self, bits: u32, value: u128) -> Id {
        let ty = self.int(bits);
        match (bits, value & 1) {
            (1, 0) => self.intern(Op::ConstantFalse, Some(ty), &[]),
            (1, _) => self.intern(Op::ConstantTrue, Some(ty), &[]),
            _ => self.scalar(ty, bits, value),
        }
    }

    pub fn scalar(&mut self, ty: Id, bits: u32, value: u128) -> Id {
        let value = value & u128::MAX >> (128 - bits);
        let words = [0, 32, 64, 96].map(|shift| (value >> shift) as u32);
        self.intern(Op::Constant, Some(ty), &words[..bits.div_ceil(32) as usize])
    }

    /// An operation on constants.
    pub fn fold(&mut self, op: Op, ty: Id, operands: &[Id]) -> Id {
        self.intern(Op::SpecConstantOp, Some(ty), &[&[op as u32], operands].concat())
    }

    /// The module, unless an instruction is too long for SPIR-V.
    pub fn assemble(mut self) -> Option<Vec<u8>> {
        use Capability::{Addresses, GenericPointer, Int8, Int64, Kernel, Linkage};
        self.capabilities
            .extend([Addresses, GenericPointer, Int8, Int64, Kernel, Linkage].map(|one| one as u32));
        let header = vec![spirv::MAGIC_NUMBER, VERSION, 0, self.last_id + 1, 0];
        let mut whole = Section { words: header, overflows: false };
        self.capabilities.iter().for_each(|&capability| whole.push(Op::Capability, &[&[capability]]));
        self.extensions.iter().for_each(|extension| whole.push(Op::Extension, &[&string(extension)]));
        whole.append(&self.instruction_sets);
        whole.push(Op::MemoryModel, &[&[AddressingModel::Physical64 as u32, MemoryModel::OpenCL as u32]]);
        let Self {
            entry_points,
            modes,
            strings,
            names,
            records,
            decorations,
            globals,
            imports,
            functions,
            ..
        } = &self;
        for section in
            [entry_points, modes, strings, names, records, decorations, globals, imports, functions]
        {
            whole.append(section);
        }
        (!whole.overflows).then(|| whole.words.into_iter().flat_map(u32::to_le_bytes).collect())
    }
}

//! One quick pass over a module's words, after which any id can be looked up.

use std::sync::LazyLock;

use rspirv::grammar::{INSTRUCTION_TABLE, OperandKind};
use rspirv::spirv::{self, Decoration, FPFastMathMode, FunctionParameterAttribute, LinkageType, Op};
use rustc_hash::FxHashMap;

use super::{Id, malformed};
use crate::{Result, limits};

const HEADER_WORDS: usize = 5;

/// For each opcode: its name, whether it has a result type, and whether it has a result.
static GRAMMAR: LazyLock<Vec<Option<(Op, bool, bool)>>> = LazyLock::new(|| {
    let mut table = Vec::new();
    for entry in INSTRUCTION_TABLE.iter() {
        let has = |kind| entry.operands.iter().any(|operand| operand.kind == kind);
        table.resize(table.len().max(entry.opcode as usize + 1), None);
        table[entry.opcode as usize] =
            Some((entry.opcode, has(OperandKind::IdResultType), has(OperandKind::IdResult)));
    }
    table
});

#[derive(Clone, Copy)]
pub struct Instruction<'m> {
    pub op: Op,
    /// The result's type, or 0.
    pub ty: Id,
    /// The result, or 0.
    pub id: Id,
    pub operands: &'m [u32],
    /// The type that a variable or an access chain names because its pointer has none.
    pub pointee: Option<Id>,
    /// Where the next instruction starts.
    pub end: usize,
}

impl<'m> Instruction<'m> {
    fn decode(words: &'m [u32], start: usize) -> Result<Self> {
        let first = *words.get(start).ok_or_else(|| malformed("the module ends inside a function"))?;
        let end = start + (first >> 16) as usize;
        let Some((op, typed, named)) = GRAMMAR.get(first as u16 as usize).copied().flatten() else {
            return Err(malformed(format!("unknown opcode {} at word {start}", first as u16)));
        };
        let operands = (words.get(start + 1 + usize::from(typed) + usize::from(named)..end))
            .ok_or_else(|| malformed(format!("the instruction at word {start} is cut short")))?;
        let ty = if typed { words[start + 1] } else { 0 };
        let id = if named { words[start + 1 + usize::from(typed)] } else { 0 };
        Self { op, ty, id, operands, pointee: None, end }.typed()
    }

    /// An instruction on untyped pointers reads as the typed one, with its type set aside.
    pub fn typed(self) -> Result<Self> {
        let op = match self.op {
            Op::UntypedVariableKHR => Op::Variable,
            Op::UntypedAccessChainKHR | Op::UntypedInBoundsAccessChainKHR => Op::AccessChain,
            Op::UntypedPtrAccessChainKHR | Op::UntypedInBoundsPtrAccessChainKHR => Op::PtrAccessChain,
            _ => return Ok(self),
        };
        Ok(Self { op, operands: self.operands_from(1), pointee: Some(self.operand(0)?), ..self })
    }

    pub fn operand(&self, index: usize) -> Result<u32> {
        self.operands
            .get(index)
            .copied()
            .ok_or_else(|| malformed(format!("Op{:?} lacks an operand", self.op)))
    }

    pub fn operands_from(&self, index: usize) -> &'m [u32] {
        self.operands.get(index..).unwrap_or_default()
    }

    pub fn string(&self, index: usize) -> String {
        let bytes = self.operands_from(index).iter().flat_map(|word| word.to_le_bytes());
        String::from_utf8_lossy(&bytes.take_while(|&byte| byte != 0).collect::<Vec<_>>()).into_owned()
    }
}

#[derive(Clone, Copy, Default)]
pub struct Decorations {
    /// A power of two, or 0.
    pub align: u32,
    pub packed: bool,
    pub constant: bool,
    pub imported: bool,
    pub no_alias: bool,
    pub by_value: bool,
    pub no_signed_wrap: bool,
    pub contract: bool,
    pub approximate: bool,
    /// It has all the freedoms of `-ffast-math`, so an approximation may take denormal numbers for zero.
    pub flushes: bool,
    /// The value at which an atomic increment or decrement wraps, in modules from ROCm's translator.
    pub wraps_at: Option<Id>,
    pub spec_id: Option<u32>,
    /// The most threads in a kernel's block.
    pub launch_bound: Option<u32>,
    /// The lanes of a kernel's warps, if it asks for 64.
    pub lanes: Option<u32>,
}

#[derive(Default)]
pub struct Index {
    words: Vec<u32>,
    /// Where each id is defined, or 0.
    definitions: Vec<u32>,
    decorations: FxHashMap<Id, Decorations>,
    names: FxHashMap<Id, String>,
    pub kernels: FxHashMap<String, Id>,
    /// Where the types, constants and variables outside functions start, in order.
    declarations: Vec<u32>,
}

impl Index {
    pub fn new(bytes: &[u8]) -> Result<Self> {
        limits::MODULE_BYTES.check(bytes.len() as u64)?;
        let (chunks, rest) = bytes.as_chunks();
        let mut words: Vec<u32> = chunks.iter().copied().map(u32::from_le_bytes).collect();
        if words.len() < HEADER_WORDS || words[0] != spirv::MAGIC_NUMBER || !rest.is_empty() {
            return Err(malformed("it does not start with a SPIR-V header, or is not whole words"));
        }
        let bound = words[3] as usize;
        if bound > words.len() + (1 << 16) {
            return Err(malformed("its id bound is out of proportion to its size"));
        }

        let mut index = Self { definitions: vec![0; bound], ..Self::default() };
        let (mut start, mut in_function, mut has_model) = (HEADER_WORDS, false, false);
        while start < words.len() {
            // This puts a variable's type first among its operands, where an access chain has it.
            if words[start] as u16 == Op::UntypedVariableKHR as u16
                && start + 4 < words.len()
                && words[start] >> 16 > 4
            {
                words.swap(start + 3, start + 4);
            }
            let inst = Instruction::decode(&words, start)?;
            if inst.id != 0 {
                let slot = index.definitions.get_mut(inst.id as usize).filter(|slot| **slot == 0);
                *slot.ok_or_else(|| malformed(format!("%{} is out of range or defined twice", inst.id)))? =
                    start as u32;
            }
            match inst.op {
                Op::Function => in_function = true,
                Op::FunctionEnd => in_function = false,
                _ if in_function => {}
                Op::MemoryModel => has_model = inst.operand(0)? == spirv::AddressingModel::Physical64 as u32,
                Op::EntryPoint => _ = index.kernels.insert(inst.string(2), inst.operand(1)?),
                Op::ExecutionMode
                    if inst.operand(1)? == spirv::ExecutionMode::MaxWorkgroupSizeINTEL as u32 =>
                {
                    let threads = inst.operands_from(2).iter().copied().reduce(u32::saturating_mul);
                    index.decorations.entry(inst.operand(0)?).or_default().launch_bound =
                        threads.filter(|&threads| threads > 0);
                }
                Op::ExecutionMode
                    if inst.operands_from(1) == [spirv::ExecutionMode::SubgroupSize as u32, 64] =>
                {
                    index.decorations.entry(inst.operand(0)?).or_default().lanes = Some(64);
                }
                Op::Name => _ = index.names.entry(inst.operand(0)?).or_insert_with(|| inst.string(1)),
                Op::Decorate | Op::DecorateId => index.decorate(inst)?,
                _ => index.declarations.push(start as u32),
            }
            start = inst.end;
        }
        if in_function || !has_model {
            return Err(malformed("it is cut short, or is not a module of 64-bit kernels"));
        }
        Ok(Self { words, ..index })
    }

    fn decorate(&mut self, inst: Instruction) -> Result<()> {
        let target = inst.operand(0)?;
        let entry = self.decorations.entry(target).or_default();
        match Decoration::from_u32(inst.operand(1)?) {
            Some(Decoration::Alignment) => entry.align = alignment(inst.operand(2)?),
            Some(Decoration::SpecId) => entry.spec_id = Some(inst.operand(2)?),
            Some(Decoration::CPacked) => entry.packed = true,
            Some(Decoration::Constant) => entry.constant = true,
            Some(Decoration::NoSignedWrap) => entry.no_signed_wrap = true,
            Some(Decoration::MaxByteOffsetId) => entry.wraps_at = Some(inst.operand(2)?),
            Some(Decoration::FuncParamAttr) => {
                entry.no_alias |= inst.operand(2)? == FunctionParameterAttribute::NoAlias as u32;
                entry.by_value |= inst.operand(2)? == FunctionParameterAttribute::ByVal as u32;
            }
            Some(Decoration::FPFastMathMode) => {
                let mode = FPFastMathMode::from_bits_truncate(inst.operand(2)?);
                entry.contract = mode.intersects(FPFastMathMode::FAST | FPFastMathMode::ALLOW_CONTRACT);
                entry.approximate = mode.intersects(FPFastMathMode::FAST | FPFastMathMode::ALLOW_RECIP);
                entry.flushes = mode.contains(FPFastMathMode::ALLOW_RECIP | FPFastMathMode::ALLOW_REASSOC);
            }
            Some(Decoration::LinkageAttributes) => {
                entry.imported = inst.operands.last() == Some(&(LinkageType::Import as u32));
                self.names.insert(target, inst.string(2));
            }
            _ => {}
        }
        Ok(())
    }

    pub fn at(&self, start: usize) -> Result<Instruction<'_>> {
        Instruction::decode(&self.words, start)
    }

    pub fn declarations(&self) -> impl Iterator<Item = Result<Instruction<'_>>> {
        self.declarations.iter().map(|&start| self.at(start as usize))
    }

    pub fn definition(&self, id: Id) -> Result<Instruction<'_>> {
        match self.definitions.get(id as usize) {
            Some(&start) if start != 0 => self.at(start as usize),
            _ => Err(malformed(format!("%{id} is not defined"))),
        }
    }

    /// The instructions right after `inst` that have the opcode `op`.
    pub fn following<'m>(&'m self, inst: Instruction<'m>, op: Op) -> impl Iterator<Item = Instruction<'m>> {
        std::iter::successors(Some(inst), |inst| self.at(inst.end).ok())
            .skip(1)
            .take_while(move |inst| inst.op == op)
    }

    /// The operands of `inst`, and of the `continued` instructions that carry on a long one.
    pub fn long_operands<'m>(
        &'m self,
        inst: Instruction<'m>,
        continued: Op,
    ) -> impl Iterator<Item = Id> + 'm {
        std::iter::once(inst).chain(self.following(inst, continued)).flat_map(|part| part.operands).copied()
    }

    pub fn decorations(&self, id: Id) -> Decorations {
        self.decorations.get(&id).copied().unwrap_or_default()
    }

    pub fn name(&self, id: Id) -> &str {
        self.names.get(&id).map_or("", String::as_str)
    }

    pub fn has_name(&self, name: &str) -> bool {
        self.names.values().any(|known| known == name)
    }

    /// The value of an integer constant's low 64 bits.
    pub fn integer(&self, id: Id) -> Option<u64> {
        let inst = self.definition(id).ok()?;
        match inst.op {
            Op::Constant | Op::SpecConstant => Some(literal(inst.operands)),
            Op::ConstantNull => Some(0),
            _ => None,
        }
    }
}

/// The number in the first two of `words`, low word first.
pub fn literal(words: &[u32]) -> u64 {
    words.iter().take(2).rev().fold(0, |bits, &word| bits << 32 | u64::from(word))
}

/// The largest power of two that divides `stated`, up to a page.
pub fn alignment(stated: u32) -> u32 {
    if stated == 0 { 1 } else { 1 << stated.trailing_zeros().min(12) }
}

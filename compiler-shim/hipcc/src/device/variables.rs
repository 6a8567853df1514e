//! Writes the device variables into the SPIR-V, in place of `llc`.
//!
//! Its SPIR-V back end dies on many initialisers that hold pointers, and goes over every initialiser again for
//! each function. So it sees the variables only as imports. LLVM's x86 back end, whose data layout is the same,
//! turns the initialisers into bytes and relocations, and those become definitions of the imported names.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::{Context, Result};
use object::{Object, ObjectSection, ObjectSymbol, RelocationTarget};
use rspirv::binary::Assemble;
use rspirv::dr::{Builder, InsertPoint, Instruction, Operand};
use rspirv::spirv::{Decoration, LinkageType, Op, StorageClass, Word};

use super::text::{map_lines, symbols, unescape, variable};

/// The most parts that one SPIR-V composite is given. An instruction has at most 65,535 words.
const MOST_PARTS: usize = 8192;
const HEADER_WORDS: usize = 5;
const BOUND_WORD: usize = 3;

/// A module's variable definitions, taken out of it.
#[derive(Default)]
pub struct Definitions {
    /// A module of them alone, for the x86 back end.
    pub module: String,
    /// Each one's alignment, and whether kernels only read it.
    attributes: BTreeMap<String, (u32, bool)>,
}

/// Returns `module` with its global variables only declared, and their definitions if it has any.
pub fn separate(module: &str) -> (String, Option<Definitions>) {
    let mut definitions = Definitions::default();
    let (mut variables, mut mentioned) = (BTreeSet::new(), BTreeSet::new());
    let code = map_lines(module, |line| {
        if line.starts_with(['%', '$']) {
            definitions.module.extend([line, "\n"]);
        }
        let (name, rest) = variable(line)?;
        let (linkage, rest) =
            rest.split_once("addrspace(1) ").filter(|(head, _)| !head.contains("addrspace("))?;
        let (kind, rest) = rest.trim_start_matches("externally_initialized ").split_once(' ')?;
        variables.insert(name);
        if linkage.starts_with("external ") || kind == "alias" {
            definitions.module.extend([line, "\n"]);
            return None;
        }
        let stated = |(value, tail): (_, &str)| Some((value, tail.split([',', ' ']).next()?.parse().ok()?));
        let (value, align) = rest.rsplit_once(", align ").and_then(stated).unwrap_or((rest, 8));
        definitions.module += &format!("@{name} = addrspace(1) global {value}, align {align}\n");
        definitions.attributes.insert(unescape(name.trim_matches('"')), (align, kind == "constant"));
        mentioned.extend(symbols(value));
        Some(format!("@{name} = external addrspace(1) {kind} i8, align {align}"))
    });
    definitions
        .module
        .extend(mentioned.difference(&variables).map(|function| format!("declare void @{function}()\n")));
    (code, Some(definitions).filter(|definitions| !definitions.attributes.is_empty()))
}

impl Definitions {
    /// `spirv` with these variables defined as they are in `object`, which is [`Self::module`] compiled.
    pub fn add_to(&self, spirv: &[u8], object: &[u8]) -> Result<Vec<u8>> {
        let words: Vec<_> = spirv.as_chunks().0.iter().copied().map(Word::from_le_bytes).collect();
        let outline = Outline::new(&words).context("llc wrote damaged SPIR-V")?;
        let mut writer = Writer::new(words[BOUND_WORD]);
        let variables: HashMap<_, _> =
            self.attributes.keys().map(|name| (name.as_str(), writer.b.id())).collect();

        let object = object::File::parse(object)?;
        let symbols: HashMap<_, _> =
            object.symbols().filter_map(|symbol| Some((symbol.name().ok()?, symbol))).collect();
        for (name, &(align, constant)) in &self.attributes {
            let symbol =
                symbols.get(name.as_str()).with_context(|| format!("llc left out the variable {name}"))?;
            // A variable has a section to itself, unless the source names one.
            let range = symbol.address()..symbol.address() + symbol.size();
            let section =
                object.section_by_index(symbol.section_index().context("a variable has no section")?)?;
            let mut pointers = BTreeMap::new();
            for (offset, relocation) in section.relocations().filter(|(offset, _)| range.contains(offset)) {
                let RelocationTarget::Symbol(target) = relocation.target() else { continue };
                let target = object.symbol_by_index(target)?.name()?;
                let address = match (variables.get(target), outline.names.get(target)) {
                    (Some(&variable), _) => writer.address(variable, relocation.addend()),
                    (None, Some(&function)) => writer.function_address(function),
                    // Nothing defines it, as for a pure virtual function.
                    (None, None) => continue,
                };
                pointers.insert((offset - range.start) as usize, address);
            }
            let data = section.data()?.get(range.start as usize..range.end as usize).unwrap_or_default();
            let value = writer.initializer(data, symbol.size(), &pointers);
            writer.variable(variables[name.as_str()], name, value, align, constant);
        }

        let added = writer.b.module();
        let assemble =
            |section: &[Instruction]| section.iter().flat_map(Assemble::assemble).collect::<Vec<_>>();
        let mut whole = [
            &words[..outline.first_type],
            &assemble(&added.annotations),
            &words[outline.first_type..outline.first_function],
            &assemble(&added.types_global_values),
            &words[outline.first_function..],
        ]
        .concat();
        whole[BOUND_WORD] = added.header.map_or(0, |header| header.bound);
        Ok(whole.into_iter().flat_map(Word::to_le_bytes).collect())
    }
}

/// Where the parts of a SPIR-V module start, and the ids of its named functions.
struct Outline {
    first_type: usize,
    first_function: usize,
    names: HashMap<String, Word>,
}

impl Outline {
    fn new(words: &[Word]) -> Option<Self> {
        let mut outline =
            Self { first_type: words.len(), first_function: words.len(), names: HashMap::new() };
        let (mut start, mut names) = (HEADER_WORDS, HashMap::new());
        words.get(BOUND_WORD)?;
        while let Some(&first) = words.get(start) {
            let operands = words.get(start + 1..start + (first >> 16) as usize)?;
            match Op::from_u32(first & 0xffff)? {
                Op::Name => _ = names.insert(*operands.first()?, &operands[1..]),
                Op::Function => {
                    outline.first_function = outline.first_function.min(start);
                    let id = *operands.get(1)?;
                    let bytes =
                        names.get(&id).into_iter().copied().flatten().flat_map(|word| word.to_le_bytes());
                    outline.names.insert(
                        String::from_utf8_lossy(&bytes.take_while(|&byte| byte != 0).collect::<Vec<_>>())
                            .into(),
                        id,
                    );
                }
                op if op.is_type() => outline.first_type = outline.first_type.min(start),
                _ => {}
            }
            start += 1 + operands.len();
        }
        Some(outline)
    }
}

/// A constant's type and id.
type Constant = (Word, Word);

struct Writer {
    b: Builder,
    byte: Word,
    long: Word,
    arrays: HashMap<(Word, u64), Word>,
    numbers: HashMap<(Word, u64), Word>,
}

impl Writer {
    fn new(bound: Word) -> Self {
        let header = Some(rspirv::dr::ModuleHeader::new(bound));
        let mut b = Builder::new_from_module(rspirv::dr::Module { header, ..Default::default() });
        let (byte, long) = (b.type_int(8, 0), b.type_int(64, 0));
        Self { b, byte, long, arrays: HashMap::new(), numbers: HashMap::new() }
    }

    /// Declares a type, or a constant of type `ty`. The builder's own methods would search all the others first.
    fn declare(&mut self, op: Op, ty: Option<Word>, operands: impl IntoIterator<Item = Operand>) -> Word {
        let id = self.b.id();
        self.b.insert_types_global_values(
            InsertPoint::End,
            Instruction::new(op, ty, Some(id), operands.into_iter().collect()),
        );
        id
    }

    fn number(&mut self, ty: Word, value: u64) -> Constant {
        let declare = || {
            if ty == self.long {
                self.b.constant_bit64(ty, value)
            } else {
                self.b.constant_bit32(ty, value as u32)
            }
        };
        (ty, *self.numbers.entry((ty, value)).or_insert_with(declare))
    }

    fn array_type(&mut self, element: Word, length: u64) -> Word {
        if let Some(&ty) = self.arrays.get(&(element, length)) {
            return ty;
        }
        let (_, count) = self.number(self.long, length);
        let ty = self.declare(Op::TypeArray, None, [element, count].map(Operand::IdRef));
        self.arrays.insert((element, length), ty);
        ty
    }

    fn operation(&mut self, op: Op, operands: &[Word]) -> Constant {
        let operands = [Operand::LiteralSpecConstantOpInteger(op)]
            .into_iter()
            .chain(operands.iter().copied().map(Operand::IdRef));
        (self.long, self.declare(Op::SpecConstantOp, Some(self.long), operands))
    }

    fn address(&mut self, pointer: Word, offset: i64) -> Constant {
        let ((_, start), (_, offset)) =
            (self.operation(Op::ConvertPtrToU, &[pointer]), self.number(self.long, offset as u64));
        self.operation(Op::IAdd, &[start, offset])
    }

    fn function_address(&mut self, function: Word) -> Constant {
        let ty = self.declare(
            Op::TypePointer,
            None,
            [StorageClass::CodeSectionINTEL.into(), Operand::IdRef(self.byte)],
        );
        let pointer = self.declare(Op::ConstantFunctionPointerINTEL, Some(ty), [Operand::IdRef(function)]);
        self.address(pointer, 0)
    }

    /// The parts one after another, with no padding.
    fn join(&mut self, parts: &[Constant]) -> Constant {
        let ty = match parts {
            &[only] => return only,
            _ if parts.len() > MOST_PARTS => {
                let groups: Vec<_> = parts.chunks(MOST_PARTS).map(|group| self.join(group)).collect();
                return self.join(&groups);
            }
            [(element, _), ..] if parts.iter().all(|part| part.0 == *element) => {
                self.array_type(*element, parts.len() as u64)
            }
            _ => {
                let ty = self.declare(Op::TypeStruct, None, parts.iter().map(|part| Operand::IdRef(part.0)));
                self.b.decorate(ty, Decoration::CPacked, []);
                ty
            }
        };
        (
            ty,
            self.declare(
                Op::SpecConstantComposite,
                Some(ty),
                parts.iter().map(|part| Operand::IdRef(part.1)),
            ),
        )
    }

    /// `size` bytes: `data` with `pointers` at their offsets, then zeros.
    fn initializer(&mut self, data: &[u8], size: u64, pointers: &BTreeMap<usize, Constant>) -> Constant {
        let last_byte = data.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
        let end = last_byte.max(pointers.last_key_value().map_or(0, |(offset, _)| offset + 8));
        let (mut parts, mut offset) = (Vec::new(), 0);
        while offset < end {
            let (part, width) =
                match (pointers.range(offset..offset + 8).next(), data[offset..].first_chunk()) {
                    (Some((&at, &pointer)), _) if at == offset => (pointer, 8),
                    (None, Some(&bytes)) => (self.number(self.long, u64::from_le_bytes(bytes)), 8),
                    _ => (self.number(self.byte, data[offset].into()), 1),
                };
            parts.push(part);
            offset += width;
        }
        if (offset as u64) < size {
            let ty = self.array_type(self.byte, size - offset as u64);
            parts.push((ty, self.b.constant_null(ty)));
        }
        self.join(&parts)
    }

    fn variable(&mut self, id: Word, name: &str, (ty, value): Constant, align: u32, constant: bool) {
        let pointer =
            self.declare(Op::TypePointer, None, [StorageClass::CrossWorkgroup.into(), Operand::IdRef(ty)]);
        self.b.variable(pointer, Some(id), StorageClass::CrossWorkgroup, Some(value));
        self.b.decorate(id, Decoration::LinkageAttributes, [name.into(), LinkageType::Export.into()]);
        self.b.decorate(id, Decoration::Alignment, [Operand::LiteralBit32(align)]);
        if constant {
            self.b.decorate(id, Decoration::Constant, []);
        }
    }
}

//! Has a host object register its kernels before any static initialiser of the program runs.
//!
//! Clang puts the registration after the file's own initialisers, which then cannot launch a kernel. So the prelude
//! gives each file an empty constructor of the first priority, and the two change places here.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use object::elf::Rela64;
use object::read::elf::{ElfFile64, SectionHeader, Sym};
use object::{LittleEndian as LE, Object, ObjectSection, ObjectSymbol, SymbolIndex};
use rosehip_llvm::{Input, Job};

use crate::{Failed, device};

const BITCODE_MAGIC: &[u8] = b"BC\xc0\xde";
const REGISTRATION: &str = "__hip_module_ctor";
const PLACEHOLDER: &str = "__rosehip_first_constructor";

/// Leaves alone a file that is no object, or that registers nothing.
pub fn register_first(path: &Path) -> Result<()> {
    let Some(bytes) = path.is_file().then(|| fs::read(path).ok()).flatten() else { return Ok(()) };
    let changed =
        if bytes.starts_with(BITCODE_MAGIC) { Some(swap_in_bitcode(bytes)?) } else { swap_in_elf(bytes) };
    changed
        .map_or(Ok(()), |bytes| fs::write(path, bytes))
        .with_context(|| format!("cannot write {}", path.display()))
}

/// Under `-flto` an object is bitcode. It loses ThinLTO's summary here, so the linker optimises it with the full kind.
fn swap_in_bitcode(bytes: Vec<u8>) -> Result<Vec<u8>> {
    let input = Input::SwapConstructors(bytes, [REGISTRATION, PLACEHOLDER].map(String::from));
    let outcome = device::run_here(&Job { input, optimization: 0, lists: false })?;
    Ok(outcome.map_err(|messages| Failed { messages })?.bitcode)
}

fn swap_in_elf(mut bytes: Vec<u8>) -> Option<Vec<u8>> {
    let (one, other) = entry_for(&bytes, REGISTRATION).zip(entry_for(&bytes, PLACEHOLDER))?;
    // A relocation's place stays, and its symbol and addend move.
    for offset in std::mem::offset_of!(Rela64<LE>, r_info)..size_of::<Rela64<LE>>() {
        bytes.swap(one + offset, other + offset);
    }
    Some(bytes)
}

/// Where the file has the relocation that lists `function` as a constructor.
fn entry_for(bytes: &[u8], function: &str) -> Option<usize> {
    let file = ElfFile64::<LE>::parse(bytes).ok()?;
    let function = file.symbol_by_name(function)?;
    let names_it = |entry: &Rela64<LE>| {
        file.symbol_by_index(SymbolIndex(entry.r_sym(LE, false) as usize)).is_ok_and(|base| {
            let address = base.elf_symbol().st_value(LE).wrapping_add_signed(entry.r_addend.get(LE));
            base.section() == function.section() && address == function.address()
        })
    };
    let mut lists =
        file.sections().filter(|it| it.name().is_ok_and(|name| name.starts_with(".rela.init_array")));
    lists.find_map(|list| {
        let (entries, _) = list.elf_section_header().rela(LE, bytes).ok()??;
        Some(list.file_range()?.0 as usize + entries.iter().position(names_it)? * size_of::<Rela64<LE>>())
    })
}

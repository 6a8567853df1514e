//! Writes a shim: a shared object with no code, some dependencies and symbols at fixed addresses.

use std::ffi::CStr;

use object::Endianness;
use object::elf::*;
use object::write::elf::{FileHeader, ProgramHeader, Sym, Writer};

use crate::elf::SearchPath;

const SEGMENT_COUNT: u32 = 3;
/// The entries that end the dynamic section.
const FIXED_ENTRIES: usize = 6;

/// The object's bytes. Of several `symbols` with one name, the first counts. Each address in it is its file offset.
pub fn write(
    needed: &[&CStr],
    search: Option<&SearchPath>,
    symbols: &[(&CStr, usize)],
) -> object::write::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut writer = Writer::new(Endianness::Little, true, &mut bytes);
    let paths = needed.iter().map(|&name| (DT_NEEDED, name));
    let paths = paths.chain(search.map(|search| (search.tag, search.folders.as_c_str())));
    let paths: Vec<_> = paths.map(|(tag, path)| (tag, writer.add_dynamic_string(path.to_bytes()))).collect();
    let names: Vec<_> = symbols.iter().map(|(name, _)| writer.add_dynamic_string(name.to_bytes())).collect();
    let count = symbols.len() as u32;
    (0..count).for_each(|_| _ = writer.reserve_dynamic_symbol_index());

    writer.reserve_file_header();
    writer.reserve_program_headers(SEGMENT_COUNT);
    let dynamic_at = writer.reserve_dynamic(paths.len() + FIXED_ENTRIES) as u64;
    let dynamic_size = writer.reserved_len() as u64 - dynamic_at;
    let symbols_at = writer.reserve_dynsym() as u64;
    // A single bucket keeps the symbols in their order.
    let hash_at = writer.reserve_gnu_hash(1, 1, count) as u64;
    let strings_at = writer.reserve_dynstr() as u64;
    let size = writer.reserved_len() as u64;

    writer.write_file_header(&FileHeader {
        os_abi: ELFOSABI_NONE,
        abi_version: 0,
        e_type: ET_DYN,
        e_machine: EM_X86_64,
        e_entry: 0,
        e_flags: 0,
    })?;
    writer.write_align_program_headers();
    // Without the last segment the loader would make every stack executable.
    for (p_type, start, size, p_align) in
        [(PT_LOAD, 0, size, 4096), (PT_DYNAMIC, dynamic_at, dynamic_size, 8), (PT_GNU_STACK, 0, 0, 16)]
    {
        writer.write_program_header(&ProgramHeader {
            p_type,
            p_flags: PF_R | PF_W,
            p_offset: start,
            p_vaddr: start,
            p_paddr: start,
            p_filesz: size,
            p_memsz: size,
            p_align,
        });
    }
    writer.write_align_dynamic();
    paths.into_iter().for_each(|(tag, path)| writer.write_dynamic_string(tag, path));
    let fixed: [_; FIXED_ENTRIES] = [
        (DT_SYMTAB, symbols_at),
        (DT_SYMENT, size_of::<Sym64<Endianness>>() as u64),
        (DT_GNU_HASH, hash_at),
        (DT_STRTAB, strings_at),
        (DT_STRSZ, size - strings_at),
        (DT_NULL, 0),
    ];
    fixed.into_iter().for_each(|(tag, value)| writer.write_dynamic(tag, value));
    writer.write_null_dynamic_symbol();
    for (name, &(_, address)) in names.into_iter().zip(symbols) {
        writer.write_dynamic_symbol(&Sym {
            name: Some(name),
            section: None,
            st_info: STB_GLOBAL << 4 | STT_NOTYPE,
            st_other: STV_DEFAULT,
            st_shndx: SHN_ABS,
            st_value: address as u64,
            st_size: 0,
        });
    }
    writer.write_gnu_hash(1, 0, 1, 1, count, |index| gnu_hash(symbols[index as usize].0.to_bytes()));
    writer.write_dynstr();
    Ok(bytes)
}

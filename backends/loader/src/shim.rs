//! Writes a shim: a shared object with no code, some dependencies and symbols at fixed addresses.

use std::ffi::CStr;

use crate::elf::{
    DT_GNU_HASH, DT_NEEDED, DT_NULL, DT_STRSZ, DT_STRTAB, DT_SYMENT, DT_SYMTAB, SHN_ABS, SearchPath,
};

const HEADER_SIZE: u64 = 64;
const SEGMENT_SIZE: u64 = 56;
const SEGMENT_COUNT: u64 = 3;
const SYMBOL_SIZE: u64 = 24;
/// The six entries that end the dynamic section.
const FIXED_ENTRIES_SIZE: u64 = 6 * 16;
/// Global binding, no type.
const GLOBAL: u64 = 0x10;

#[derive(Default)]
struct Bytes(Vec<u8>);

impl Bytes {
    /// Appends each value as a little-endian integer of `size` bytes.
    fn put(&mut self, size: usize, values: &[u64]) -> &mut Self {
        self.0.extend(values.iter().flat_map(|value| value.to_le_bytes().into_iter().take(size)));
        self
    }

    fn put_string(&mut self, text: &CStr) -> u64 {
        let offset = self.len();
        self.0.extend(text.to_bytes_with_nul());
        offset
    }

    fn len(&self) -> u64 {
        self.0.len() as u64
    }
}

/// The object's bytes. Of several `symbols` with one name, the first counts.
pub fn write(needed: &[&CStr], search: Option<&SearchPath>, symbols: &[(&CStr, usize)]) -> Vec<u8> {
    let (mut strings, mut table, mut hash) = (Bytes(vec![0]), Bytes::default(), Bytes::default());
    table.put(8, &[0; 3]);
    // One bucket, whose chain starts at symbol 1, behind a filter that lets every name through.
    hash.put(4, &[1, 1, 1, 0]).put(8, &[u64::MAX]).put(4, &[1]);
    for (index, &(name, address)) in symbols.iter().enumerate() {
        table
            .put(4, &[strings.put_string(name)])
            .put(2, &[GLOBAL, SHN_ABS.into()])
            .put(8, &[address as u64, 0]);
        let code = name
            .to_bytes()
            .iter()
            .fold(5381u32, |code, &byte| code.wrapping_mul(33).wrapping_add(byte.into()));
        hash.put(4, &[u64::from(code & !1) | u64::from(index + 1 == symbols.len())]);
    }

    let mut dynamic = Bytes::default();
    for name in needed {
        dynamic.put(8, &[DT_NEEDED, strings.put_string(name)]);
    }
    if let Some(search) = search {
        dynamic.put(8, &[search.tag, strings.put_string(&search.folders)]);
    }
    let dynamic_at = HEADER_SIZE + SEGMENT_COUNT * SEGMENT_SIZE;
    let dynamic_size = dynamic.len() + FIXED_ENTRIES_SIZE;
    let table_at = dynamic_at + dynamic_size;
    let hash_at = table_at + table.len();
    let strings_at = hash_at + hash.len();
    let size = strings_at + strings.len();
    dynamic.put(8, &[DT_SYMTAB, table_at, DT_SYMENT, SYMBOL_SIZE, DT_GNU_HASH, hash_at]);
    dynamic.put(8, &[DT_STRTAB, strings_at, DT_STRSZ, strings.len(), DT_NULL, 0]);

    // 64 bits, little-endian, version 1.
    let mut file = Bytes(b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0".to_vec());
    file.put(2, &[libc::ET_DYN.into(), libc::EM_X86_64.into()]).put(4, &[1]).put(8, &[0, HEADER_SIZE, 0]);
    file.put(4, &[0]).put(2, &[HEADER_SIZE, SEGMENT_SIZE, SEGMENT_COUNT, 0, 0, 0]);
    // Without the last segment the loader would make every stack executable.
    for (kind, start, size, align) in [
        (libc::PT_LOAD, 0, size, 4096),
        (libc::PT_DYNAMIC, dynamic_at, dynamic_size, 8),
        (libc::PT_GNU_STACK, 0, 0, 16),
    ] {
        file.put(4, &[kind.into(), (libc::PF_R | libc::PF_W).into()])
            .put(8, &[start, start, start, size, size, align]);
    }
    [file.0, dynamic.0, table.0, hash.0, strings.0].concat()
}

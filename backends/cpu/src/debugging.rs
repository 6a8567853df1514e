//! Shows a kernel's source lines to gdb and perf, in a copy of its object file that says where it was linked.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::ptr;
use std::sync::Mutex;

use object::elf::{self, FileHeader64, ProgramHeader64, SectionHeader64, Sym64};
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSection, ObjectSymbol, RelocationTarget, U16, U32, U64, pod};
use rosehip_hal::support::lock;
use rosehip_host::os;
use rosehip_host::pages::Anonymous;

const ORDER: Endianness = Endianness::Little;

/// A node of the list in gdb's interface for JIT compilers.
#[repr(C)]
struct Entry {
    next: *mut Entry,
    previous: *mut Entry,
    file: *const u8,
    size: u64,
}

#[repr(C)]
pub struct Descriptor {
    version: u32,
    action: u32,
    changed: *mut Entry,
    first: *mut Entry,
}

const REGISTER: u32 = 1;
const UNREGISTER: u32 = 2;

/// Debuggers look for these two names.
#[unsafe(no_mangle)]
static mut __jit_debug_descriptor: Descriptor =
    Descriptor { version: 1, action: 0, changed: ptr::null_mut(), first: ptr::null_mut() };

#[unsafe(no_mangle)]
#[inline(never)]
extern "C" fn __jit_debug_register_code() {
    // SAFETY: it does nothing, but the compiler cannot drop it or its call.
    unsafe { std::arch::asm!("nop", options(nostack)) };
}

/// Held while the list changes.
static LIST: Mutex<()> = Mutex::new(());

/// An executable file that describes one kernel's pages. Debuggers know of it until it is dropped.
pub struct Registration {
    entry: *mut Entry,
    file: Vec<u8>,
    /// The offset of the pages' contents in the file.
    contents: usize,
}

// SAFETY: the entry is only touched under `LIST`.
unsafe impl Send for Registration {}
// SAFETY: as above.
unsafe impl Sync for Registration {}

impl Registration {
    /// `None` if the object has no lines. Its sections have been linked into `bytes` at `starts`, and those put at `base`.
    pub fn new(object: &[u8], starts: &[Option<usize>], bytes: &[u8], base: usize) -> Option<Self> {
        let elf = ElfFile64::<Endianness>::parse(object).ok()?;
        elf.section_by_name(".debug_line")?;
        let contents =
            (object.len() + size_of::<ProgramHeader64<Endianness>>() + 8).next_multiple_of(os::page_size());
        let mut file = object.to_vec();
        file.resize(contents, 0);
        file.extend(bytes);
        link(&elf, &mut file, starts, [base, contents])?;
        let (next, previous) = (ptr::null_mut(), ptr::null_mut());
        let entry =
            Box::into_raw(Box::new(Entry { next, previous, file: file.as_ptr(), size: file.len() as u64 }));
        // SAFETY: the lock is held, and each entry in the list is live.
        unsafe {
            let (_changing, list) = (lock(&LIST), &raw mut __jit_debug_descriptor);
            (*entry).next = std::mem::replace(&mut (*list).first, entry);
            (*entry).next.as_mut().into_iter().for_each(|next| next.previous = entry);
            ((*list).action, (*list).changed) = (REGISTER, entry);
            __jit_debug_register_code();
        }
        Some(Self { entry, file, contents })
    }

    /// Has the kernel run from a file beside perf's map, since perf reads lines only from the files that code is in.
    /// It would take any name that starts with `/tmp/perf-` for a map.
    pub fn show_to_perf(&self, pages: &Anonymous) {
        let path = format!(
            "/tmp/kernel-{}-{:x}-{:x}.elf",
            std::process::id(),
            pages.start(),
            crate::imports::nanoseconds()
        );
        let written = File::options().read(true).write(true).create_new(true).mode(0o600).open(path);
        let written =
            written.and_then(|mut file| os::writing_files(|| file.write_all(&self.file)).map(|()| file));
        // SAFETY: the file holds the pages' own contents there.
        let _left_with_its_name = written.and_then(|file| unsafe { pages.run_from(&file, self.contents) });
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        // SAFETY: the lock is held, each entry in the list is live, and this one is the registration's own.
        unsafe {
            let (_changing, list) = (lock(&LIST), &raw mut __jit_debug_descriptor);
            let Entry { next, previous, .. } = *self.entry;
            next.as_mut().into_iter().for_each(|next| next.previous = previous);
            *previous.as_mut().map_or(&mut (*list).first, |previous| &mut previous.next) = next;
            ((*list).action, (*list).changed) = (UNREGISTER, self.entry);
            __jit_debug_register_code();
            drop(Box::from_raw(self.entry));
        }
    }
}

/// Turns the copy of `elf` at the start of `file` into an executable, whose one segment is at `base` and `contents`.
fn link(
    elf: &ElfFile64<Endianness>,
    file: &mut [u8],
    starts: &[Option<usize>],
    [base, contents]: [usize; 2],
) -> Option<()> {
    let address_of =
        |section: usize| starts.get(section).copied().flatten().map_or(0, |start| (base + start) as u64);
    for section in elf.sections().filter(|section| address_of(section.index().0) == 0) {
        for (offset, relocation) in section.relocations() {
            let RelocationTarget::Symbol(symbol) = relocation.target() else { return None };
            let symbol = elf.symbol_by_index(symbol).ok()?;
            let value = address_of(symbol.section_index()?.0) + symbol.address();
            let (at, size) =
                ((section.file_range()?.0 + offset) as usize, usize::from(relocation.size() / 8));
            let bytes = value.wrapping_add_signed(relocation.addend()).to_le_bytes();
            file.get_mut(at..at + size)?.copy_from_slice(bytes.get(..size)?);
        }
    }

    let (first, size) = elf.section_by_name(".symtab")?.file_range()?;
    let symbols =
        pod::slice_from_all_bytes_mut(file.get_mut(first as usize..(first + size) as usize)?).ok()?;
    for symbol @ &mut Sym64::<Endianness> { st_shndx, st_value, .. } in symbols {
        symbol.st_value.set(ORDER, address_of(st_shndx.get(ORDER).into()) + st_value.get(ORDER));
    }

    let header = *elf.elf_header();
    let table = file.get_mut(header.e_shoff.get(ORDER) as usize..)?;
    let sections =
        pod::slice_from_bytes_mut::<SectionHeader64<Endianness>>(table, header.e_shnum.get(ORDER).into());
    for (section, start) in sections.ok()?.0.iter_mut().zip(starts) {
        if let Some(start) = start {
            section.sh_addr.set(ORDER, (base + start) as u64);
            section.sh_offset.set(ORDER, (contents + start) as u64);
        } else if section.sh_type.get(ORDER) == elf::SHT_RELA {
            section.sh_size.set(ORDER, 0);
        }
    }

    let word = |value: usize| U64::new(ORDER, value as u64);
    let segment = ProgramHeader64 {
        p_type: U32::new(ORDER, elf::PT_LOAD),
        p_flags: U32::new(ORDER, elf::PF_R | elf::PF_X),
        p_offset: word(contents),
        p_vaddr: word(base),
        p_paddr: word(base),
        p_filesz: word(file.len() - contents),
        p_memsz: word(file.len() - contents),
        p_align: word(os::page_size()),
    };
    let (segment, half) = (pod::bytes_of(&segment), |value: usize| U16::new(ORDER, value as u16));
    file[contents - segment.len()..contents].copy_from_slice(segment);
    let header = FileHeader64 {
        e_type: U16::new(ORDER, elf::ET_EXEC),
        e_phoff: word(contents - segment.len()),
        e_phentsize: half(segment.len()),
        e_phnum: half(1),
        ..header
    };
    file[..size_of_val(&header)].copy_from_slice(pod::bytes_of(&header));
    Some(())
}

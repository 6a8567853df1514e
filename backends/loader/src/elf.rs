//! The dynamic sections of the objects that the process has loaded.

use std::ffi::{CStr, CString, OsStr, c_int, c_void};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::{ptr, slice};

use libc::{Elf64_Phdr, Elf64_Sym};

use crate::Library;

pub const DT_NULL: u64 = 0;
pub const DT_NEEDED: u64 = 1;
pub const DT_STRTAB: u64 = 5;
pub const DT_SYMTAB: u64 = 6;
pub const DT_STRSZ: u64 = 10;
pub const DT_SYMENT: u64 = 11;
const DT_FINI: u64 = 13;
const DT_RPATH: u64 = 15;
const DT_FINI_ARRAYSZ: u64 = 28;
const DT_RUNPATH: u64 = 29;
pub const DT_GNU_HASH: u64 = 0x6fff_fef5;
pub const SHN_ABS: u16 = 0xfff1;
const STT_OBJECT: u8 = 1;
const STT_FUNC: u8 = 2;
const STT_GNU_IFUNC: u8 = 10;

/// Where an object looks for libraries: a `DT_RPATH` or `DT_RUNPATH` entry, with `$ORIGIN` filled in.
pub struct SearchPath {
    pub tag: u64,
    pub folders: CString,
}

pub fn folder_of(file: &CStr) -> Option<&Path> {
    Path::new(OsStr::from_bytes(file.to_bytes())).parent()
}

/// A loaded object. All but [`Self::id`] needs it to stay loaded, as drivers and the C runtime do.
pub struct Object {
    base: usize,
    name: *const libc::c_char,
    segments: Vec<Elf64_Phdr>,
}

impl Object {
    pub fn all() -> Vec<Self> {
        unsafe extern "C" fn collect(info: *mut libc::dl_phdr_info, _: usize, objects: *mut c_void) -> c_int {
            // SAFETY: the loader passes a valid description, and `objects` is the vector below.
            unsafe {
                let info = &*info;
                let segments = slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()).to_vec();
                let object = Object { base: info.dlpi_addr as usize, name: info.dlpi_name, segments };
                (*objects.cast::<Vec<Object>>()).push(object);
            }
            0
        }
        let mut objects = Vec::new();
        // SAFETY: the callback matches its argument.
        unsafe { libc::dl_iterate_phdr(Some(collect), (&raw mut objects).cast()) };
        objects
    }

    pub fn containing(address: usize) -> Option<Self> {
        Self::all().into_iter().find(|object| object.span().contains(&address))
    }

    pub fn of(library: Library) -> Option<Self> {
        // A `link_map` starts with the object's base, its name and its dynamic section.
        let mut map: *const [usize; 3] = ptr::null();
        // SAFETY: this request stores one pointer.
        let found =
            unsafe { libc::dlinfo(library.0.as_ptr(), libc::RTLD_DI_LINKMAP, (&raw mut map).cast()) } == 0;
        // SAFETY: the map lives as long as the library.
        found.then(|| unsafe { (*map)[2] }).and_then(Self::containing)
    }

    pub fn id(&self) -> usize {
        self.base
    }

    pub fn name(&self) -> &'static CStr {
        // SAFETY: the loader keeps the name as long as the object.
        unsafe { CStr::from_ptr(self.name) }
    }

    fn segments(&self, kind: u32) -> impl Iterator<Item = Range<usize>> {
        self.segments.iter().filter(move |segment| segment.p_type == kind).map(|segment| {
            let start = self.base.wrapping_add(segment.p_vaddr as usize);
            start..start + segment.p_memsz as usize
        })
    }

    /// From the object's first byte to its last.
    pub fn span(&self) -> Range<usize> {
        self.segments(libc::PT_LOAD).reduce(|first, last| first.start..last.end).unwrap_or_default()
    }

    /// Where each dynamic entry with this tag keeps its value.
    fn entries(&self, tag: u64) -> impl Iterator<Item = *mut usize> {
        self.segments(libc::PT_DYNAMIC)
            .flat_map(|section| section.step_by(16))
            // SAFETY: the section is mapped, and each entry is a tag and a value.
            .map(|entry| (unsafe { *(entry as *const u64) }, (entry + 8) as *mut usize))
            .take_while(|&(found, _)| found != DT_NULL)
            .filter_map(move |(found, value)| (found == tag).then_some(value))
    }

    fn values(&self, tag: u64) -> impl Iterator<Item = usize> {
        // SAFETY: the entry is mapped.
        self.entries(tag).map(|value| unsafe { *value })
    }

    /// The loader adds the base to these entries, unless the section is read-only.
    fn table(&self, tag: u64) -> Option<usize> {
        self.values(tag).next().map(|address| if address < self.base { address + self.base } else { address })
    }

    fn strings(&self) -> impl Fn(usize) -> &'static CStr + use<> {
        let table = self.table(DT_STRTAB);
        // SAFETY: offsets come from the object's own tables.
        move |offset| table.map_or(c"", |table| unsafe { CStr::from_ptr((table + offset) as *const _) })
    }

    pub fn needed(&self) -> impl Iterator<Item = &'static CStr> {
        self.values(DT_NEEDED).map(self.strings())
    }

    pub fn search_path(&self) -> Option<SearchPath> {
        let (tag, offset) =
            [DT_RUNPATH, DT_RPATH].into_iter().find_map(|tag| Some((tag, self.values(tag).next()?)))?;
        let origin = folder_of(self.name())?.to_str()?;
        let folders = self.strings()(offset).to_str().ok()?.replace("${ORIGIN}", "$ORIGIN");
        Some(SearchPath { tag, folders: CString::new(folders.replace("$ORIGIN", origin)).ok()? })
    }

    /// The name of each function and variable that the object exports, and whether it is a function.
    pub fn exports(&self) -> Vec<(&'static CStr, bool)> {
        let (Some(hash), Some(symbols)) = (self.table(DT_GNU_HASH), self.table(DT_SYMTAB)) else {
            return Vec::new();
        };
        // SAFETY: the table is a header, a filter, buckets and chains. Exports are the symbols from `first` to the
        // end of the last chain, which a set low bit marks.
        let symbols = unsafe {
            let [bucket_count, first, filter_words, _] =
                (*(hash as *const [u32; 4])).map(|word| word as usize);
            let buckets = slice::from_raw_parts((hash + 16 + 8 * filter_words) as *const u32, bucket_count);
            let chains = buckets.as_ptr_range().end;
            let last_chain =
                buckets.iter().map(|&start| start as usize).filter(|&start| start >= first).max();
            let last =
                last_chain.and_then(|start| (start - first..).find(|&index| *chains.add(index) & 1 == 1));
            slice::from_raw_parts((symbols as *const Elf64_Sym).add(first), last.map_or(0, |last| last + 1))
        };
        let strings = self.strings();
        let export = |symbol: &Elf64_Sym| match symbol.st_info & 0xf {
            _ if matches!(symbol.st_shndx, 0 | SHN_ABS) => None,
            kind @ (STT_OBJECT | STT_FUNC | STT_GNU_IFUNC) => {
                Some((strings(symbol.st_name as usize), kind != STT_OBJECT))
            }
            _ => None,
        };
        symbols.iter().filter_map(export).collect()
    }

    /// Keeps the loader from running the object's destructors at exit.
    pub fn disable_destructors(&self) {
        extern "C" fn nothing() {}
        for value in self.entries(DT_FINI_ARRAYSZ) {
            self.overwrite(value, 0);
        }
        for value in self.entries(DT_FINI) {
            self.overwrite(value, (nothing as *const () as usize).wrapping_sub(self.base));
        }
    }

    fn overwrite(&self, entry: *mut usize, value: usize) {
        let page_size = rosehip_host::os::page_size();
        let page = entry as usize / page_size * page_size;
        let is_writable =
            |segment: &Elf64_Phdr| segment.p_type == libc::PT_DYNAMIC && segment.p_flags & libc::PF_W != 0;
        if !self.segments.iter().any(is_writable) {
            return;
        }
        // The loader has made the whole pages of this segment read-only.
        let was_protected = self
            .segments(libc::PT_GNU_RELRO)
            .any(|relro| relro.start < page + page_size && page + page_size <= relro.end);
        // SAFETY: the entry lies in a data page of this object, and the loader reads it again only at exit.
        unsafe {
            if libc::mprotect(page as *mut _, page_size, libc::PROT_READ | libc::PROT_WRITE) == 0 {
                entry.write(value);
                if was_protected {
                    libc::mprotect(page as *mut _, page_size, libc::PROT_READ);
                }
            }
        }
    }
}

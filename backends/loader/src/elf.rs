//! The dynamic sections of the objects that the process has loaded.

use std::ffi::{CStr, CString, OsStr, c_int, c_void};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::{ptr, slice};

use libc::Elf64_Phdr;
use object::NativeEndian;
use object::elf::*;
use object::read::elf::{GnuHashTable, Sym};

use crate::Library;

const ENDIAN: NativeEndian = NativeEndian {};

/// Where an object looks for libraries: a `DT_RPATH` or `DT_RUNPATH` entry, with `$ORIGIN` filled in.
pub struct SearchPath {
    pub tag: u32,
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
        self.segments(PT_LOAD).reduce(|first, last| first.start..last.end).unwrap_or_default()
    }

    /// Where each dynamic entry with this tag keeps its value.
    fn entries(&self, tag: u32) -> impl Iterator<Item = *mut usize> {
        self.segments(PT_DYNAMIC)
            .flat_map(|section| section.step_by(size_of::<Dyn64<NativeEndian>>()))
            // SAFETY: the section is mapped, and each entry is a tag and a value.
            .map(|entry| (unsafe { *(entry as *const u64) }, (entry + 8) as *mut usize))
            .take_while(|&(found, _)| found != DT_NULL.into())
            .filter_map(move |(found, value)| (found == tag.into()).then_some(value))
    }

    fn values(&self, tag: u32) -> impl Iterator<Item = usize> {
        // SAFETY: the entry is mapped.
        self.entries(tag).map(|value| unsafe { *value })
    }

    /// The loader adds the base to these entries, unless the section is read-only.
    fn table(&self, tag: u32) -> Option<usize> {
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

    /// The bytes from one of its tables to the end of that table's segment.
    fn bytes_from(&self, tag: u32) -> Option<&'static [u8]> {
        let start = self.table(tag)?;
        let segment = self.segments(PT_LOAD).find(|segment| segment.contains(&start))?;
        // SAFETY: the segment is mapped, and the loader's tables lie in one that no longer changes.
        Some(unsafe { slice::from_raw_parts(start as *const u8, segment.end - start) })
    }

    /// The symbols that its hash table covers, which are those that it defines.
    fn hashed_symbols(&self) -> Option<&'static [Sym64<NativeEndian>]> {
        let hash =
            GnuHashTable::<FileHeader64<NativeEndian>>::parse(ENDIAN, self.bytes_from(DT_GNU_HASH)?).ok()?;
        let count = hash.symbol_table_length(ENDIAN)? as usize;
        let (symbols, _) = object::pod::slice_from_bytes(self.bytes_from(DT_SYMTAB)?, count).ok()?;
        symbols.get(hash.symbol_base() as usize..)
    }

    /// The name of each function and variable that the object exports, and whether it is a function.
    pub fn exports(&self) -> Vec<(&'static CStr, bool)> {
        let strings = self.strings();
        let export = |symbol: &Sym64<NativeEndian>| match symbol.st_type() {
            _ if matches!(symbol.st_shndx(ENDIAN), SHN_UNDEF | SHN_ABS) => None,
            kind @ (STT_OBJECT | STT_FUNC | STT_GNU_IFUNC) => {
                Some((strings(symbol.st_name(ENDIAN) as usize), kind != STT_OBJECT))
            }
            _ => None,
        };
        self.hashed_symbols().into_iter().flatten().filter_map(export).collect()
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
        let is_writable = |segment: &Elf64_Phdr| segment.p_type == PT_DYNAMIC && segment.p_flags & PF_W != 0;
        if !self.segments.iter().any(is_writable) {
            return;
        }
        // The loader has made the whole pages of this segment read-only.
        let was_protected = self
            .segments(PT_GNU_RELRO)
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

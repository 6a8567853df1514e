//! The device code that `-fgpu-rdc` leaves in objects, archives and shared libraries for a later link.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use object::read::archive::ArchiveFile;
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectKind, ObjectSection, ObjectSymbol, ReadCache, ReadRef};
use rosehip_bundle::Entry;

/// Where clang embeds a file in an object. Linkers drop it.
const OBJECT_SECTION: &str = ".llvm.offloading";
/// Where a shared library keeps its bitcode. It is not loaded.
pub const LIBRARY_SECTION: &str = ".rosehip.bitcode";
/// With a unit's id appended, the symbols through which its object finds the linked code.
pub const BUNDLE_SYMBOL: &str = "__hip_fatbin_";
pub const HANDLE_SYMBOL: &str = "__hip_gpubin_handle_";
const ENTRY_ID: &str = "rosehip-bitcode";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Object,
    ArchiveMember,
    SharedLibrary,
}

/// What the inputs of a link hold.
#[derive(Default)]
pub struct Inventory {
    pub bitcode: Vec<(Origin, Vec<u8>)>,
    /// The ids of the objects that expect linked device code.
    pub units: BTreeSet<String>,
    /// The ids for which an earlier device link has made it.
    pub linked_units: BTreeSet<String>,
    /// Whether an object calls LLVM's OpenMP runtime.
    pub needs_libomp: bool,
}

/// Bitcode in a form that knows its length, since `ld -r` joins the sections of several objects.
pub fn wrap(bitcode: &[u8]) -> Vec<u8> {
    rosehip_bundle::write(&[Entry { id: ENTRY_ID, data: bitcode }])
}

impl Inventory {
    pub fn of(inputs: &[PathBuf]) -> Result<Self> {
        let mut inventory = Self::default();
        for input in inputs {
            inventory.add(input).with_context(|| format!("cannot read {}", input.display()))?;
        }
        Ok(inventory)
    }

    /// Adds a linker's input. What is missing, or is no ELF file or archive, is the linker's to judge.
    fn add(&mut self, path: &Path) -> Result<()> {
        let Ok(file) = File::open(path).map(ReadCache::new) else { return Ok(()) };
        let Ok(archive) = ArchiveFile::parse(&file) else { return self.add_elf(&file, Origin::Object) };
        for member in archive.members().map_while(Result::ok) {
            if member.is_thin() {
                let member = path.with_file_name(&*String::from_utf8_lossy(member.name()));
                if let Ok(file) = File::open(member).map(ReadCache::new) {
                    self.add_elf(&file, Origin::ArchiveMember)?;
                }
            } else {
                let (offset, size) = member.file_range();
                self.add_elf(file.range(offset, size), Origin::ArchiveMember)?;
            }
        }
        Ok(())
    }

    fn add_elf<'a>(&mut self, data: impl ReadRef<'a>, origin: Origin) -> Result<()> {
        let Ok(elf) = ElfFile64::<Endianness, _>::parse(data) else { return Ok(()) };
        let (origin, section) = match elf.kind() {
            ObjectKind::Dynamic => (Origin::SharedLibrary, LIBRARY_SECTION),
            _ => (origin, OBJECT_SECTION),
        };
        if origin != Origin::SharedLibrary {
            let mut wanted =
                elf.symbols().filter(|symbol| symbol.is_undefined()).filter_map(|one| one.name().ok());
            self.needs_libomp |= wanted.any(|name| name.starts_with("__kmpc_"));
        }
        if elf.section_by_name(".hipFatBinSegment").or(elf.section_by_name(".hip_fatbin")).is_some() {
            for symbol in elf.symbols().filter(|symbol| symbol.is_global() && origin != Origin::SharedLibrary)
            {
                let unit = symbol.name()?.strip_prefix(BUNDLE_SYMBOL);
                let units = if symbol.is_undefined() { &mut self.units } else { &mut self.linked_units };
                units.extend(
                    unit.filter(|id| id.bytes().all(|byte| byte.is_ascii_hexdigit())).map(String::from),
                );
            }
        }
        let Some(section) = elf.section_by_name(section) else { return Ok(()) };
        let mut rest = section.data()?;
        while let Ok(size) = rosehip_bundle::measure(|length| rest.get(..length)) {
            let ours = rosehip_bundle::entries(rest)?.into_iter().filter(|entry| entry.id == ENTRY_ID);
            self.bitcode.extend(ours.map(|entry| (origin, entry.data.to_vec())));
            rest = rest.get(size.next_multiple_of(8)..).unwrap_or_default();
        }
        Ok(())
    }
}

//! Links one of LLVM's object files into this process.
//!
//! `dlopen` would need a linker, a file and the loader's lock, and would slow down with each kernel.

use std::fs::File;
use std::io::Write;
use std::ops::Range;
use std::os::unix::fs::OpenOptionsExt;
use std::sync::LazyLock;

use object::elf::{R_X86_64_PC32, R_X86_64_PLT32, SHF_ALLOC, SHF_WRITE};
use object::read::elf::ElfFile64;
use object::{
    Endianness, Object, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget, SectionFlags,
};
use rosehip_hal::{Error, Result};
use rosehip_host::pages::Anonymous;
use rosehip_ir::{ENTRY_POINT, cpu};

use crate::debugging::Registration;
use crate::imports;

type Elf<'a> = ElfFile64<'a, Endianness>;

/// `jmp *0(%rip)`, which takes its target from the eight bytes that follow.
const JUMP: [u8; 6] = [0xff, 0x25, 0, 0, 0, 0];

/// A kernel's code and constants.
pub struct Image {
    /// If it has source lines.
    debugging: Option<Registration>,
    pages: Anonymous,
    /// The entry point, and the functions that follow it.
    entry: Range<usize>,
    pub needs: cpu::Needs,
}

/// The table of sections comes last, so a file that was cut short has none.
pub fn is_whole(object: &[u8]) -> bool {
    Elf::parse(object).is_ok_and(|elf| elf.symbol_by_name(ENTRY_POINT).is_some())
}

fn unusable(why: impl std::fmt::Display) -> Error {
    Error::Build(format!("its object file cannot be used: {why}"))
}

impl Image {
    pub fn load(object: &[u8]) -> Result<Self> {
        let elf = Elf::parse(object).map_err(unusable)?;
        let (mut bytes, mut starts) = (Vec::new(), vec![None; elf.sections().count() + 1]);
        for section in elf.sections() {
            let SectionFlags::Elf { sh_flags } = section.flags() else { continue };
            if sh_flags & u64::from(SHF_ALLOC | SHF_WRITE) == u64::from(SHF_ALLOC) {
                bytes.resize(bytes.len().next_multiple_of(section.align().clamp(1, 4096) as usize), 0);
                starts[section.index().0] = Some(bytes.len());
                bytes.extend(section.data().map_err(unusable)?);
            }
        }

        // Each import gets a jump, since its function may be too far away for a call.
        let mut places = vec![None; elf.symbols().count() + 1];
        for symbol in elf.symbols() {
            places[symbol.index().0] = match symbol.section_index() {
                Some(section) => {
                    starts.get(section.0).copied().flatten().map(|start| start + symbol.address() as usize)
                }
                None if symbol.is_undefined() => {
                    let name = symbol.name().map_err(unusable)?;
                    let address =
                        imports::address(name).ok_or_else(|| unusable(format!("it calls `{name}`")))?;
                    let place = bytes.len();
                    bytes.extend(JUMP.into_iter().chain(address.to_le_bytes()));
                    Some(place)
                }
                None => None,
            };
        }

        for section in elf.sections() {
            let Some(start) = starts[section.index().0] else { continue };
            for (offset, relocation) in section.relocations() {
                let (
                    RelocationFlags::Elf { r_type: R_X86_64_PC32 | R_X86_64_PLT32 },
                    RelocationTarget::Symbol(symbol),
                ) = (relocation.flags(), relocation.target())
                else {
                    return Err(unusable(format!("it has a relocation of {:?}", relocation.flags())));
                };
                let at = start + offset as usize;
                let (target, field) =
                    (places.get(symbol.0).copied().flatten().zip(bytes.get_mut(at..at + 4)))
                        .ok_or_else(|| unusable("a relocation leads outside it"))?;
                field.copy_from_slice(
                    &((target as i64 + relocation.addend() - at as i64) as i32).to_le_bytes(),
                );
            }
        }

        let range = |name| {
            let symbol = elf.symbol_by_name(name)?;
            let start = places[symbol.index().0]?;
            Some(start..start + symbol.size() as usize).filter(|range| range.end <= bytes.len())
        };
        let needs = range(cpu::NEEDS).and_then(|range| cpu::Needs::from_bytes(&bytes[range]));
        let (entry, needs) = range(ENTRY_POINT).zip(needs).ok_or_else(|| unusable("it holds no kernel"))?;
        let functions = elf.symbols().filter(|symbol| symbol.kind() == object::SymbolKind::Text);
        let ends = functions.filter_map(|symbol| Some(places[symbol.index().0]? + symbol.size() as usize));
        let entry = entry.start..ends.max().unwrap_or(entry.end);
        let pages = Anonymous::executable(&bytes)
            .map_err(|error| Error::Build(format!("the system refuses memory for its code: {error}")))?;
        Ok(Self { debugging: Registration::new(object, &starts, &bytes, pages.start()), pages, entry, needs })
    }

    pub fn entry(&self) -> cpu::Entry {
        // SAFETY: the kernel compiler gives the entry point this type.
        unsafe { std::mem::transmute::<usize, cpu::Entry>(self.pages.start() + self.entry.start) }
    }

    /// Tells `perf` the code's name and lines, if that has started the program or `ROSEHIP_PERF_MAP` is set.
    pub fn announce(&self, name: &str) {
        static MAP: LazyLock<Option<File>> = LazyLock::new(|| {
            let wish = std::env::var_os("ROSEHIP_PERF_MAP").filter(|value| !value.is_empty());
            // `perf record` leaves this variable in the environment.
            wish.or_else(|| std::env::var_os("PERF_BUILDID_DIR")).filter(|value| value != "0")?;
            // The place is perf's choice, and anyone may have put a link there.
            let path = format!("/tmp/perf-{}.map", std::process::id());
            File::options()
                .append(true)
                .create(true)
                .mode(0o600)
                .custom_flags(libc::O_NOFOLLOW)
                .open(path)
                .ok()
        });
        if let Some(mut map) = MAP.as_ref() {
            self.debugging.as_ref().inspect(|debugging| debugging.show_to_perf(&self.pages));
            let (start, name) = (self.pages.start() + self.entry.start, name.replace(char::is_control, " "));
            let _unwritable = map.write_all(format!("{start:x} {:x} {name}\n", self.entry.len()).as_bytes());
        }
    }
}

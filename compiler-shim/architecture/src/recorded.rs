//! Reads back the architectures that the compiler recorded.

use std::ffi::{c_int, c_void};
use std::slice;

use crate::Architecture;

/// A module says this and its architecture's number, in an `OpModuleProcessed`.
pub const MODULE_RECORD: &str = "rosehip architecture ";

/// The ELF note that `hip/detail/architecture.h` puts in each object, up to the architecture's number: the sizes of its
/// name and of that number, its type, and its name.
const NOTE_START: &[u8; 20] = b"\x08\0\0\0\x04\0\0\0\x01\0\0\0rosehip\0";

impl Architecture {
    /// The architecture of a SPIR-V module, if it names one.
    pub fn of_module(spirv: &[u8]) -> Option<Self> {
        const HEADER_BYTES: usize = 20;
        const OP_MODULE_PROCESSED: u16 = 330;
        const OP_FUNCTION: u16 = 54;
        let mut rest = spirv.get(HEADER_BYTES..)?;
        loop {
            let first = u32::from_le_bytes(*rest.first_chunk()?);
            let (instruction, after) = rest.split_at_checked((first >> 16) as usize * 4)?;
            match (first as u16, instruction.get(4..)?.strip_prefix(MODULE_RECORD.as_bytes())) {
                (OP_MODULE_PROCESSED, Some(number)) => {
                    return Self::from_number(
                        str::from_utf8(number).ok()?.trim_end_matches('\0').parse().ok()?,
                    );
                }
                (OP_FUNCTION, _) => return None,
                _ => rest = after,
            }
        }
    }
}

/// What every device presents, given the architectures of all the code in the process.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Presented {
    /// The newest, since a real device of that kind would run them all.
    newest_sm: Option<u32>,
    /// Waves of 64 prevail, since code has them only where its build asked for them.
    amd: Option<Architecture>,
}

impl Presented {
    /// It looks at the program and the libraries that are loaded now, whether or not their initialisers have run.
    pub fn in_this_process() -> Self {
        extern "C" fn visit(object: *mut libc::dl_phdr_info, _: usize, presented: *mut c_void) -> c_int {
            // SAFETY: the loader passes a valid description, and `presented` is the value below.
            let (object, presented) = unsafe { (&*object, &mut *presented.cast::<Presented>()) };
            // SAFETY: a description has that many program headers.
            let segments = unsafe { slice::from_raw_parts(object.dlpi_phdr, object.dlpi_phnum.into()) };
            let is_mapped = |notes: &libc::Elf64_Phdr| {
                segments.iter().filter(|part| part.p_type == libc::PT_LOAD).any(|part| {
                    part.p_vaddr <= notes.p_vaddr
                        && notes.p_vaddr + notes.p_memsz <= part.p_vaddr + part.p_memsz
                })
            };
            for notes in segments.iter().filter(|part| part.p_type == libc::PT_NOTE && is_mapped(part)) {
                let start = object.dlpi_addr.wrapping_add(notes.p_vaddr) as *const u8;
                // SAFETY: the segment is mapped, and the loader unmaps nothing during a visit.
                presented.add_notes(unsafe { slice::from_raw_parts(start, notes.p_memsz as usize) });
            }
            0
        }
        let mut presented = Self::default();
        // SAFETY: `visit` expects exactly this value.
        unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut presented).cast()) };
        presented
    }

    fn add_notes(&mut self, notes: &[u8]) {
        for at in (0..notes.len()).step_by(4) {
            let number = notes[at..].strip_prefix(NOTE_START).and_then(<[u8]>::first_chunk);
            match number.and_then(|&number| Architecture::from_number(u32::from_le_bytes(number))) {
                Some(Architecture::Sm(number)) => self.newest_sm = self.newest_sm.max(Some(number)),
                Some(amd) if self.amd != Some(Architecture::Gfx906) => self.amd = Some(amd),
                _ => {}
            }
        }
    }

    /// It gives `gcnArchName` and `warpSize`.
    pub fn amd(self) -> Architecture {
        self.amd.unwrap_or(Architecture::Gfx1030)
    }

    /// `major` times ten, plus `minor`. HIP programs go by the name instead, so CUDA's numbers prevail.
    pub fn capability(self) -> u32 {
        self.newest_sm.or(self.amd.map(Architecture::capability)).unwrap_or(Architecture::DEFAULT_SM)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn presented(numbers: &[u32]) -> (u32, String) {
        let notes = numbers.iter().flat_map(|number| [&NOTE_START[..], &number.to_le_bytes()].concat());
        let mut presented = Presented::default();
        presented.add_notes(&notes.collect::<Vec<_>>());
        (presented.capability(), presented.amd().name())
    }

    #[test]
    fn a_mixture_presents_one_architecture() {
        assert_eq!(presented(&[]), (80, "gfx1030".into()));
        assert_eq!(presented(&[1030]), (103, "gfx1030".into()));
        assert_eq!(presented(&[1030, 906, 1030]), (90, "gfx906".into()));
        assert_eq!(presented(&[75, 1030, 61, 7]), (75, "gfx1030".into()));
    }

    #[test]
    fn a_cut_module_has_no_architecture() {
        let mut module = vec![0; 20];
        module.extend((7 << 16 | 330_u32).to_le_bytes());
        module.extend(b"rosehip architecture 75\0");
        assert_eq!(Architecture::of_module(&module), Some(Architecture::Sm(75)));
        assert!((0..module.len()).all(|length| Architecture::of_module(&module[..length]).is_none()));
        assert_eq!(Architecture::of_module(&[0; 64]), None);
    }
}

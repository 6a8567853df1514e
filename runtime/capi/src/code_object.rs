//! Code objects in the program's memory. They come with no length and may be damaged or unmapped, so their pages
//! are probed before they are read.

use rosehip_bundle as bundle;
use rosehip_core::code::Source;
use std::ffi::{CStr, c_int, c_void};
use std::hash::{DefaultHasher, Hash, Hasher};

const WRAPPER_MAGIC: &[u8] = &0x4849_5046_u32.to_le_bytes();

/// Whether the process may read these bytes. Where the kernel will not say, they are taken on trust.
pub fn is_readable(start: usize, size: usize) -> bool {
    /// The most that one call takes.
    const PAGES_PER_CALL: usize = 1024;
    let page = rosehip_host::os::page_size();
    let Some(end) = start.checked_add(size).filter(|_| start != 0) else { return false };
    (start - start % page..end).step_by(page * PAGES_PER_CALL).all(|first| {
        let pages = (first..end).step_by(page).take(PAGES_PER_CALL);
        let from: Vec<_> =
            pages.map(|address| libc::iovec { iov_base: address as *mut c_void, iov_len: 1 }).collect();
        let mut bytes = vec![0u8; from.len()];
        let to = libc::iovec { iov_base: bytes.as_mut_ptr().cast(), iov_len: bytes.len() };
        // SAFETY: the kernel checks the sources, and writes only to `bytes`.
        let read =
            unsafe { libc::process_vm_readv(libc::getpid(), &to, 1, from.as_ptr(), from.len() as _, 0) };
        read == bytes.len() as isize
            || read < 0 && std::io::Error::last_os_error().raw_os_error() != Some(libc::EFAULT)
    })
}

fn bytes<'a>(start: usize, size: usize) -> Option<&'a [u8]> {
    // SAFETY: the pages are mapped, and the program does not change or unmap a code object while it uses it.
    is_readable(start, size).then(|| unsafe { std::slice::from_raw_parts(start as *const u8, size) })
}

/// The SPIR-V of the bundle at `address`, or of the one that the compiler's wrapper there points to.
fn read(address: usize) -> bundle::Result<Vec<u8>> {
    let address = match bytes(address, WRAPPER_MAGIC.len()) {
        Some(WRAPPER_MAGIC) => {
            bytes(address + 8, 8).and_then(<[u8]>::first_chunk).map_or(0, |to| usize::from_le_bytes(*to))
        }
        _ => address,
    };
    let size = bundle::measure(|size| bytes(address, size))?;
    let image =
        bytes(address, size).ok_or(bundle::Error::Damaged("it is larger than the memory that holds it"))?;
    Ok(bundle::spirv(image)?.into_owned())
}

pub fn in_memory(address: usize) -> Source {
    Box::new(move || read(address))
}

pub fn from_file(image: Vec<u8>) -> Source {
    Box::new(move || Ok(bundle::spirv(&image)?.into_owned()))
}

/// Identifies the loaded program or library that holds `address`, by its place and name.
pub fn holder(address: usize) -> Option<u64> {
    extern "C" fn visit(object: *mut libc::dl_phdr_info, _: usize, search: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid description, and `search` is the pair below.
        let (object, (address, found)) = unsafe { (&*object, &mut *search.cast::<(u64, Option<u64>)>()) };
        // SAFETY: a description has that many program headers, and a name.
        let (segments, name) = unsafe {
            (
                std::slice::from_raw_parts(object.dlpi_phdr, object.dlpi_phnum.into()),
                CStr::from_ptr(object.dlpi_name),
            )
        };
        let offset = address.wrapping_sub(object.dlpi_addr);
        if segments
            .iter()
            .any(|part| part.p_type == libc::PT_LOAD && offset.wrapping_sub(part.p_vaddr) < part.p_memsz)
        {
            let mut hasher = DefaultHasher::new();
            (object.dlpi_addr, name).hash(&mut hasher);
            *found = Some(hasher.finish());
        }
        found.is_some().into()
    }
    let mut search = (address as u64, None);
    // SAFETY: `visit` expects exactly this pair.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut search).cast()) };
    search.1
}

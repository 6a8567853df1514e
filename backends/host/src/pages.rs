//! The host's pages as things to share and to place, for devices whose memory is the host's own.

use std::ffi::c_void;
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::sync::atomic::AtomicU64;

use rosehip_hal::{HostRange, Memory, fits};

use crate::os;

/// Zeroed pages of a fixed size that have no address yet, and that other processes can open.
pub struct Pages {
    file: File,
    size: usize,
}

/// How another process of the same user finds some [`Pages`], for as long as they are open here.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PagesName {
    pub process: u32,
    pub descriptor: u32,
    pub inode: u64,
}

const SEALS: i32 = libc::F_SEAL_SHRINK | libc::F_SEAL_GROW | libc::F_SEAL_SEAL;
const READ_WRITE: i32 = libc::PROT_READ | libc::PROT_WRITE;
const UNBACKED: i32 = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;

fn checked(result: i32) -> io::Result<i32> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

/// # Safety
/// With `MAP_FIXED`, nothing may rely on what was at `address`.
unsafe fn map(
    address: usize,
    size: usize,
    protection: i32,
    flags: i32,
    file: i32,
    offset: usize,
) -> io::Result<usize> {
    // SAFETY: by the caller's word.
    let start =
        unsafe { libc::mmap(address as *mut c_void, size, protection, flags, file, offset as libc::off_t) };
    if start == libc::MAP_FAILED { Err(io::Error::last_os_error()) } else { Ok(start as usize) }
}

impl Pages {
    pub fn new(size: usize) -> io::Result<Self> {
        // SAFETY: the name is a C string, and the new descriptor is nobody else's.
        let file = unsafe {
            let flags = libc::MFD_CLOEXEC | libc::MFD_ALLOW_SEALING;
            File::from_raw_fd(checked(libc::memfd_create(c"rosehip".as_ptr(), flags))?)
        };
        os::writing_files(|| file.set_len(size as u64))?;
        // SAFETY: the descriptor is open.
        checked(unsafe { libc::fcntl(file.as_raw_fd(), libc::F_ADD_SEALS, SEALS) })?;
        Ok(Self { file, size })
    }

    pub fn holding(bytes: &[u8]) -> io::Result<Self> {
        let pages = Self::new(bytes.len())?;
        pages.file.write_all_at(bytes, 0).map(|()| pages)
    }

    /// Its first bytes.
    pub fn start<const N: usize>(&self) -> io::Result<[u8; N]> {
        let mut bytes = [0; N];
        self.file.read_exact_at(&mut bytes, 0).map(|()| bytes)
    }

    /// Takes a copy of a descriptor from [`Self::export`]. Only sealed pages pass, so a mapping never faults.
    pub fn import(descriptor: i32) -> io::Result<Self> {
        // SAFETY: both calls fail on a descriptor that is not open, and the copy is nobody else's.
        let file = unsafe {
            if checked(libc::fcntl(descriptor, libc::F_GET_SEALS))? != SEALS {
                return Err(io::ErrorKind::InvalidInput.into());
            }
            File::from_raw_fd(checked(libc::fcntl(descriptor, libc::F_DUPFD_CLOEXEC, 0))?)
        };
        Ok(Self { size: file.metadata()?.len() as usize, file })
    }

    pub fn export(&self) -> io::Result<File> {
        self.file.try_clone()
    }

    pub fn name(&self) -> io::Result<PagesName> {
        let (process, descriptor) = (std::process::id(), self.file.as_raw_fd() as u32);
        Ok(PagesName { process, descriptor, inode: self.file.metadata()?.ino() })
    }

    pub fn open(name: PagesName) -> io::Result<Self> {
        let path = format!("/proc/{}/fd/{}", name.process, name.descriptor);
        // A stale name may lead to any file of any process, which must not even be opened.
        let is_ours = fs::read_link(&path)?.to_string_lossy().starts_with("/memfd:rosehip");
        if !is_ours || fs::metadata(&path)?.ino() != name.inode {
            return Err(io::ErrorKind::NotFound.into());
        }
        Self::import(File::options().read(true).write(true).open(path)?.as_raw_fd())
    }

    pub fn size(&self) -> usize {
        self.size
    }

    /// Moves a device's memory onto new pages, at the same address. A write to it meanwhile may be lost.
    ///
    /// The device must have [`rosehip_hal::Capabilities::register_host_memory`]: its memory is then whole pages of its own.
    pub fn adopt(memory: &dyn Memory) -> io::Result<Self> {
        let page = os::page_size();
        let range = memory.host().filter(|range| range.address().is_multiple_of(page as u64));
        let range = range.ok_or(io::ErrorKind::Unsupported)?;
        let pages = Self::new(range.len().next_multiple_of(page))?;
        let mut chunk = vec![0; 16 * page];
        for offset in (0..range.len()).step_by(chunk.len()) {
            let bytes = &mut chunk[..(range.len() - offset).min(16 * page)];
            range.get(offset, bytes.len()).ok_or(io::ErrorKind::InvalidInput)?.read(bytes);
            // Zeroes are left out, so that memory that was never touched still costs nothing.
            if bytes.iter().fold(0, |any, byte| any | byte) != 0 {
                pages.file.write_all_at(bytes, offset as u64)?;
            }
        }
        let (start, flags) = (range.address() as usize, libc::MAP_SHARED | libc::MAP_FIXED);
        // SAFETY: the pages are the memory's own, and they get the same contents.
        unsafe { map(start, pages.size, READ_WRITE, flags, pages.file.as_raw_fd(), 0) }?;
        Ok(pages)
    }
}

/// Zeroed pages of this process's own.
pub struct Anonymous {
    start: usize,
    size: usize,
    /// With the slack.
    whole: (usize, usize),
}

impl Anonymous {
    /// For a device's memory: in huge pages where it is large enough.
    pub fn new(size: usize) -> io::Result<Self> {
        const HUGE_PAGE_SIZE: usize = 2 << 20;
        let align = if size >= HUGE_PAGE_SIZE { HUGE_PAGE_SIZE } else { os::page_size() };
        let pages = Self::aligned(size, align, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS)?;
        if align == HUGE_PAGE_SIZE {
            // SAFETY: the range lies inside the mapping, and the advice changes no contents.
            unsafe { libc::madvise(pages.start as *mut c_void, size, libc::MADV_HUGEPAGE) };
        }
        Ok(pages)
    }

    /// For memory of which little may ever be touched.
    pub fn sparse(size: usize) -> io::Result<Self> {
        Self::aligned(size, os::page_size(), UNBACKED)
    }

    /// A copy of `code` that can be run, and not changed.
    pub fn executable(code: &[u8]) -> io::Result<Self> {
        let pages = Self::sparse(code.len())?;
        // SAFETY: the pages are new, and large enough.
        unsafe {
            HostRange::new(pages.start as *mut u8, code.len()).write(code);
            checked(libc::mprotect(
                pages.start as *mut c_void,
                pages.whole.1,
                libc::PROT_READ | libc::PROT_EXEC,
            ))?;
        }
        Ok(pages)
    }

    /// Maps executable pages from a file instead. They stay as they are if its file system forbids that.
    ///
    /// # Safety
    /// The file holds their contents at `offset`, which is a multiple of the page size, and does not change.
    pub unsafe fn run_from(&self, file: &File, offset: usize) -> io::Result<()> {
        let (protection, flags) = (libc::PROT_READ | libc::PROT_EXEC, libc::MAP_PRIVATE | libc::MAP_FIXED);
        // SAFETY: the pages are these, and by the caller's word keep their contents.
        unsafe { map(self.start, self.size, protection, flags, file.as_raw_fd(), offset) }.map(drop)
    }

    fn aligned(size: usize, align: usize, flags: i32) -> io::Result<Self> {
        // The slack also forgives a kernel that reads just past the end, as a GPU would.
        let padded = size.checked_next_multiple_of(os::page_size()).and_then(|size| size.checked_add(align));
        let padded = padded.ok_or(io::ErrorKind::OutOfMemory)?;
        // SAFETY: without `MAP_FIXED`, this touches nothing that exists.
        let first = unsafe { map(0, padded, READ_WRITE, flags, -1, 0) }?;
        Ok(Self { start: first.next_multiple_of(align), size, whole: (first, padded) })
    }

    pub fn start(&self) -> usize {
        self.start
    }

    pub fn size(&self) -> usize {
        self.size
    }
}

impl Drop for Anonymous {
    fn drop(&mut self) {
        // SAFETY: this is the mapping that `aligned` made.
        unsafe { libc::munmap(self.whole.0 as *mut c_void, self.whole.1) };
    }
}

/// Addresses that are kept from other use until it is dropped. They fault until [`Pages`] are put there.
pub struct Addresses {
    start: usize,
    size: usize,
    /// With the slack for alignment.
    whole: (usize, usize),
}

impl Addresses {
    /// `size` and `align` are multiples of the page size. The range is at `wish` if that is free and aligned.
    pub fn reserve(size: usize, align: usize, wish: usize) -> io::Result<Self> {
        let padded = size.checked_add(align - os::page_size()).ok_or(io::ErrorKind::OutOfMemory)?;
        // SAFETY: without `MAP_FIXED`, this touches nothing that exists.
        let first = unsafe { map(wish, padded, libc::PROT_NONE, UNBACKED, -1, 0) }?;
        Ok(Self { start: first.next_multiple_of(align), size, whole: (first, padded) })
    }

    pub fn start(&self) -> u64 {
        self.start as u64
    }

    pub fn size(&self) -> usize {
        self.size
    }

    fn part(&self, offset: usize, size: usize) -> io::Result<usize> {
        let inside = fits(offset, size, self.size);
        inside.then(|| self.start + offset).ok_or(io::ErrorKind::InvalidInput.into())
    }

    /// Puts `size` bytes of `pages`, from `source`, at `offset`. The range lasts until they are removed.
    pub fn place(
        &self,
        offset: usize,
        size: usize,
        pages: &Pages,
        source: usize,
    ) -> io::Result<HostRange<'static>> {
        if !fits(source, size, pages.size) {
            return Err(io::ErrorKind::InvalidInput.into());
        }
        let (start, flags) = (self.part(offset, size)?, libc::MAP_SHARED | libc::MAP_FIXED);
        // SAFETY: the addresses are this object's, and are readable and writable from now on.
        unsafe {
            map(start, size, READ_WRITE, flags, pages.file.as_raw_fd(), source)
                .map(|_| HostRange::new(start as *mut u8, size))
        }
    }

    /// Takes pages away again. Zeroes stand in for them, so that a range from [`Self::place`] stays harmless.
    pub fn remove(&self, offset: usize, size: usize) -> io::Result<()> {
        // SAFETY: the addresses are this object's, and stay readable and writable.
        unsafe { map(self.part(offset, size)?, size, READ_WRITE, UNBACKED | libc::MAP_FIXED, -1, 0) }
            .map(drop)
    }
}

impl Drop for Addresses {
    fn drop(&mut self) {
        // SAFETY: this is the mapping that `reserve` made.
        unsafe { libc::munmap(self.whole.0 as *mut c_void, self.whole.1) };
    }
}

/// Two counters that processes share.
pub struct Counters {
    pub pages: Pages,
    addresses: Addresses,
}

impl Counters {
    pub fn on(pages: Pages) -> io::Result<Self> {
        let page = os::page_size();
        let addresses = Addresses::reserve(page, page, 0)?;
        addresses.place(0, page, &pages, 0)?;
        Ok(Self { pages, addresses })
    }

    pub fn get(&self) -> &[AtomicU64; 2] {
        // SAFETY: a whole page is mapped there for as long as `self` lives, and only atomics touch it.
        unsafe { &*(self.addresses.start as *const [AtomicU64; 2]) }
    }
}

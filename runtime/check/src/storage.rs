//! The bytes of an allocation and their cells, and the windows through which they are reached.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use rosehip_host::pages::Anonymous;

use crate::cells::{self, Cell, WRITTEN};

/// Zeroed memory that is aligned for cells, and costs little until it is touched.
pub enum Zeroed {
    Small(Vec<u64>),
    Large(Anonymous),
}

impl Zeroed {
    pub fn new(size: u64) -> Option<Self> {
        const SMALL: usize = 128 << 10;
        let size = usize::try_from(size).ok()?;
        if size <= SMALL {
            return Some(Self::Small(vec![0; size.div_ceil(8)]));
        }
        Anonymous::new(size).or_else(|_| Anonymous::sparse(size)).ok().map(Self::Large)
    }

    pub fn address(&self) -> u64 {
        match self {
            Self::Small(words) => words.as_ptr().expose_provenance() as u64,
            Self::Large(pages) => pages.start() as u64,
        }
    }
}

pub enum Bytes {
    /// Device memory. Nothing is mapped at the addresses that the program has for it.
    Hidden(Zeroed),
    /// Pages of ours at the program's addresses, which are given back on drop.
    Visible,
    /// The program's own.
    Registered,
}

pub struct Storage {
    range: Range<u64>,
    bytes: Bytes,
    /// The cells of writes and of reads. The runtime's own buffers have none.
    cells: OnceLock<[Zeroed; 2]>,
    /// Some cell may hold a tick.
    has_ticks: AtomicBool,
    /// Something may have written a part of it.
    pub was_written: AtomicBool,
    /// All the bytes below this address are known to have been written.
    written_up_to: AtomicU64,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Kind {
    /// Only its bounds are checked.
    #[default]
    Plain,
    Global,
    Shared,
    Private,
}

/// One array, with what to add to an address in it to find its bytes and all that is known of them.
///
/// Whoever holds one keeps that memory. Other threads change it meanwhile, as they do a kernel's data.
#[derive(Clone, Copy, Default)]
pub struct Window {
    pub start: u64,
    pub size: u64,
    pub kind: Kind,
    pub data: u64,
    pub writes: u64,
    pub reads: u64,
    /// Of shared memory: a second cell for reads, which always takes the latest.
    pub latest_reads: u64,
    /// Of shared and private memory: each byte's taint.
    pub taints: u64,
    /// Of private memory: the bytes from one thread's copy to the next.
    pub stride: u64,
    /// [`WRITTEN`] if its cells must be asked whether it was written, and otherwise 0.
    pub must_be_written: Cell,
}

impl Window {
    /// What to keep in [`Self::writes`] for cells at `cells` that describe the bytes from `start`.
    pub fn write_bias(cells: u64, start: u64) -> u64 {
        cells.wrapping_sub(start / 8 * 16)
    }

    pub fn read_bias(cells: u64, start: u64) -> u64 {
        cells.wrapping_sub(start / 8 * 8)
    }

    #[inline(always)]
    pub fn holds(&self, address: u64, size: u64) -> bool {
        address.wrapping_sub(self.start) < self.size && size <= self.start + self.size - address
    }

    #[inline(always)]
    pub fn byte(&self, address: u64) -> *mut u8 {
        self.data.wrapping_add(address) as *mut u8
    }

    #[inline(always)]
    pub fn taint(&self, address: u64) -> *mut u8 {
        self.taints.wrapping_add(address) as *mut u8
    }

    #[inline(always)]
    pub fn write_cell(&self, address: u64) -> *mut Cell {
        self.writes.wrapping_add(address / 4 * 8) as *mut Cell
    }

    #[inline(always)]
    pub fn read_cell(&self, address: u64) -> *mut Cell {
        self.reads.wrapping_add(address / 8 * 8) as *mut Cell
    }

    #[inline(always)]
    pub fn latest_read_cell(&self, address: u64) -> *mut Cell {
        self.latest_reads.wrapping_add(address / 8 * 8) as *mut Cell
    }
}

impl Storage {
    pub fn new(range: Range<u64>, bytes: Bytes) -> Self {
        let written_up_to = range.start.into();
        Self {
            range,
            bytes,
            written_up_to,
            cells: OnceLock::new(),
            has_ticks: false.into(),
            was_written: false.into(),
        }
    }

    fn pairs_of_words(&self) -> u64 {
        self.range.end.div_ceil(8) - self.range.start / 8
    }

    /// Gives it cells, if there is memory for them.
    pub fn watch(&self) -> bool {
        let cells = Zeroed::new(16 * self.pairs_of_words()).zip(Zeroed::new(8 * self.pairs_of_words()));
        cells.map(|cells| self.cells.get_or_init(|| cells.into())).is_some()
    }

    /// For memory that has a value everywhere, whatever its cells say.
    pub fn note_all_written(&self) {
        self.was_written.store(true, Relaxed);
        self.written_up_to.store(self.range.end, Relaxed);
    }

    /// It goes on from where it last found a gap, so all its calls together read each cell once.
    pub fn is_all_written(&self) -> bool {
        let (from, end) = (self.written_up_to.load(Relaxed), self.range.end);
        let Some([writes, _]) = self.cells.get().filter(|_| from < end) else { return true };
        let window =
            Window { writes: Window::write_bias(writes.address(), self.range.start), ..Window::default() };
        // SAFETY: each of its words has a cell.
        let gap = cells::words(from, end - from)
            .find(|&(word, bytes)| !unsafe { *window.write_cell(word) } >> 4 & bytes != 0);
        self.written_up_to.fetch_max(gap.map_or(end, |gap| gap.0), Relaxed);
        gap.is_none()
    }

    /// A window on a part of it, through which cells are left alone.
    pub fn plain_window(&self, part: Range<u64>) -> Window {
        let start = self.range.start;
        let data =
            if let Bytes::Hidden(bytes) = &self.bytes { bytes.address().wrapping_sub(start) } else { 0 };
        Window { start: part.start, size: part.end - part.start, data, ..Window::default() }
    }

    pub fn window(&self, part: Range<u64>) -> Window {
        let (start, plain) = (self.range.start, self.plain_window(part));
        let Some([writes, reads]) = self.cells.get() else { return plain };
        self.has_ticks.store(true, Relaxed);
        Window {
            kind: Kind::Global,
            writes: Window::write_bias(writes.address(), start),
            reads: Window::read_bias(reads.address(), start),
            must_be_written: if self.is_all_written() { 0 } else { WRITTEN },
            ..plain
        }
    }

    /// Forgets every access, but not what has been written. No command may be running.
    pub fn forget_ticks(&self) {
        let Some(cells) = self.cells.get().filter(|_| self.has_ticks.swap(false, Relaxed)) else { return };
        for (cells, count, kept) in [(&cells[0], 2, WRITTEN), (&cells[1], 1, 0)] {
            // SAFETY: there are so many cells, and nothing else uses them now.
            let cells = unsafe {
                std::slice::from_raw_parts_mut(
                    cells.address() as *mut Cell,
                    (count * self.pairs_of_words()) as usize,
                )
            };
            // A page that was never touched stays so.
            cells.iter_mut().filter(|cell| **cell & !kept != 0).for_each(|cell| *cell &= kept);
        }
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        if let Bytes::Visible = self.bytes {
            let Range { start, end } = self.range;
            // SAFETY: the pages belong to this allocation alone, and stay mapped.
            unsafe { libc::madvise(start as *mut _, (end - start) as usize, libc::MADV_DONTNEED) };
        }
    }
}

//! Prefix sums and a stable sort, of 64-bit integers in the device's memory. A thread takes a chunk of them, so no
//! kernel waits at a barrier.

use crate::Result;
use crate::entries::{Entries, Layout};
use crate::handle::Handle;
use rosehip_library::runtime::{Memory, pieces};

// As in the kernels.
const CHUNK: i64 = 256;
const DIGIT_BITS: u32 = 6;

#[repr(C)]
struct Scan {
    numbers: usize,
    /// For each chunk, or null if there is only one.
    sums: usize,
    count: i64,
}

#[repr(C)]
struct Pass {
    /// Keys and their places. With no places, each key is still in its own.
    from: [usize; 2],
    to: [usize; 2],
    /// For each digit and chunk.
    counts: usize,
    count: i64,
    shift: i64,
}

/// Entries in the order of their rows and columns.
pub struct Sorted {
    /// Its values are still in their old order.
    pub entries: Entries,
    /// Each entry's old place, or null if none has moved.
    pub places: usize,
    _buffers: [Memory; 2],
}

impl Handle {
    /// Replaces each number with the sum of those before it.
    pub fn scan(self, numbers: usize, count: i64) -> Result {
        let chunks = pieces(count, CHUNK);
        let sums = (chunks > 1).then(|| self.scratch(chunks, 8)).transpose()?;
        let it = Scan { numbers, sums: sums.as_ref().map_or(0, |sums| sums.address), count };
        if chunks > 1 {
            self.launch("add_up_chunks", chunks, &it)?;
            self.scan(it.sums, chunks)?;
        }
        self.launch("scan_chunks", chunks, &it)
    }

    /// Number `index` of an array, once the stream has got there.
    pub fn fetch(self, numbers: usize, index: i64) -> Result<i64> {
        let mut number = 0_i64;
        self.stream.copy_now(&raw mut number as usize, numbers + 8 * index as usize, 8)?;
        Ok(number)
    }

    /// Sorts the keys that `make` writes for a matrix like `shape`. With `by_columns` false, each row's columns are
    /// in order already.
    pub fn sort(
        self,
        shape: Entries,
        by_columns: bool,
        make: impl FnOnce(Entries) -> Result,
    ) -> Result<Sorted> {
        crate::supported(shape.rows.max(shape.columns) < 1 << 31)?;
        let (count, chunks) = (shape.count, pieces(shape.count, CHUNK));
        let buffers = [self.scratch(count, 16)?, self.scratch(count, 16)?];
        let halves = buffers.each_ref().map(|buffer| [buffer.address, buffer.address + 8 * count as usize]);
        let (mut from, counts) = ([halves[0][0], 0], self.scratch(chunks << DIGIT_BITS, 8)?);
        make(shape.indexed_by(Layout::Keys, from[0]))?;

        // An index may be as large as the size, since some calls are not told that the first is 1.
        let shifts =
            |first: u32, size: i64| (first..first + 64 - size.leading_zeros()).step_by(DIGIT_BITS as usize);
        let digits = shifts(0, if by_columns { shape.columns } else { 0 }).chain(shifts(32, shape.rows));
        for (shift, &to) in digits.zip(halves.iter().cycle().skip(1)) {
            let pass = Pass { from, to, counts: counts.address, count, shift: shift.into() };
            self.launch("count_digits", chunks, &pass)?;
            self.scan(pass.counts, chunks << DIGIT_BITS)?;
            self.launch("move_by_digit", chunks, &pass)?;
            from = to;
        }
        Ok(Sorted { entries: shape.indexed_by(Layout::Keys, from[0]), places: from[1], _buffers: buffers })
    }
}

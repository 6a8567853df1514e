//! What memory remembers of the accesses to it: the last write of each 4 bytes, and one read of each 8.
//!
//! A cell is one `u64`, so that threads never see half of one. From the top it holds a *tick*, a line, a thread's number
//! in its block, and flags. Each block of each launch has a range of ticks, and takes the next at a sync point. So a
//! tick tells the launch, the block and the time, and cells compare as their ticks do. Zero stands for no access.

pub type Cell = u64;

const TICK_SHIFT: u32 = 30;
const LINE_SHIFT: u32 = 20;
const THREAD_SHIFT: u32 = 10;

/// No tick is this large.
pub const TICKS: u64 = u64::MAX >> TICK_SHIFT;
pub const ONE_TICK: Cell = 1 << TICK_SHIFT;
pub const ONE_THREAD: Cell = 1 << THREAD_SHIFT;
pub const THREAD: Cell = (1 << LINE_SHIFT) - ONE_THREAD;
pub const FLAGS: Cell = ONE_THREAD - 1;

/// A bit for each byte of a word that the access has touched.
pub const BYTES: Cell = 0xf;

/// Of a write: a bit for each byte of the word that anything has ever written.
pub const WRITTEN: Cell = 0xf0;
/// It was atomic or `volatile`.
pub const STRONG: Cell = 1 << 8;
/// It stored what was there already, so no read can tell when it happened.
pub const SILENT: Cell = 1 << 9;

/// Of a read: which of the two words it has touched.
pub const LOW_WORD: Cell = 1 << 4;
pub const HIGH_WORD: Cell = 1 << 5;
/// The high word was read by the next thread.
pub const PAIR: Cell = 1 << 6;

pub const fn at_tick(tick: u64) -> Cell {
    tick << TICK_SHIFT
}

/// A line that does not fit counts as unknown.
pub fn of_line(line: u32) -> Cell {
    if line < 1 << (TICK_SHIFT - LINE_SHIFT) { u64::from(line) << LINE_SHIFT } else { 0 }
}

pub fn tick(cell: Cell) -> u64 {
    cell >> TICK_SHIFT
}

pub fn line(cell: Cell) -> u32 {
    ((cell % ONE_TICK) >> LINE_SHIFT) as u32
}

pub fn thread(cell: Cell) -> usize {
    ((cell & THREAD) >> THREAD_SHIFT) as usize
}

/// The flag of a read for the word that holds `address`.
pub fn word_flag(address: u64) -> Cell {
    LOW_WORD << (address / 4 % 2)
}

/// The read of the word at `address`, as a cell of its own, if `read` covers that word.
pub fn read_of_word(read: Cell, address: u64) -> Option<Cell> {
    let is_next = read & PAIR != 0 && word_flag(address) == HIGH_WORD;
    (read & word_flag(address) != 0).then(|| read + ONE_THREAD * u64::from(is_next))
}

/// The address of each word that some bytes touch, with a bit for each of those bytes in it.
pub fn words(address: u64, size: u64) -> impl Iterator<Item = (u64, Cell)> {
    let end = address + size;
    (address / 4..end.div_ceil(4)).map(move |word| {
        let (first, last) = (address.saturating_sub(4 * word), (end - 4 * word).min(4));
        (4 * word, (1 << last) - (1 << first))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_cover_exactly_the_bytes() {
        for (address, size) in (0..8).flat_map(|address| (1..=16).map(move |size| (address, size))) {
            let bytes = words(address, size).flat_map(|(word, bits)| {
                (0..4).filter(move |byte| bits >> byte & 1 != 0).map(move |byte| word + byte)
            });
            assert!(bytes.eq(address..address + size), "{size} bytes at {address}");
        }
    }

    #[test]
    fn fields_keep_apart() {
        let cell = at_tick(TICKS - 1) | of_line(1023) | (1022 * ONE_THREAD) | PAIR | HIGH_WORD | BYTES;
        assert_eq!((tick(cell), line(cell), thread(cell)), (TICKS - 1, 1023, 1022));
        assert_eq!((read_of_word(cell, 8), read_of_word(cell, 12).map(thread)), (None, Some(1023)));
        assert_eq!(of_line(1024), 0);
    }
}

//! Copies and fills, which the checker does itself.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rosehip_hal::{Extent, HostRange, Pitch};

use crate::allocations::{self, Allocation};
use crate::cells::{self, BYTES, Cell, HIGH_WORD, LOW_WORD, SILENT, WRITTEN};
use crate::history::{self, Recent, Running};
use crate::report::{self, Kind, key_of};
use crate::storage::{self, Storage, Window};
use crate::wording::{self, Described};

/// The bytes that are checked and then moved while they are in the cache. A fill's pattern divides it.
const PIECE: u64 = 4096;

/// A box of bytes, with the memory that it is in.
pub struct Side {
    address: u64,
    pitch: Pitch,
    /// Pageable memory has none.
    memory: Option<(Arc<Allocation>, Arc<Storage>)>,
}

pub enum Source {
    Memory(Side),
    Pattern([u8; 16]),
}

pub struct Transfer {
    pub to: Side,
    pub from: Source,
    pub extent: Extent,
}

impl Side {
    pub fn new(address: u64, span: usize, pitch: Pitch) -> Self {
        let holds = |found: &Arc<Allocation>| {
            found.range.start <= address && address + span as u64 <= found.range.end
        };
        let memory = allocations::near(address)
            .filter(holds)
            .and_then(|found| Some(found.clone()).zip(found.storage()));
        Self { address, pitch, memory }
    }

    fn window(&self, needs_cells: bool) -> Window {
        self.memory.as_ref().map_or_else(Window::default, |(whole, storage)| match needs_cells {
            true => storage.window(whole.range.clone()),
            false => storage.plain_window(whole.range.clone()),
        })
    }
}

impl Transfer {
    pub fn run(&self, running: &Running) {
        let mut watcher =
            Watcher { running, own: cells::at_tick(running.command.ticks.start), recent: Recent::default() };
        let (has_rivals, mut has_gaps) = (!history::has_one_stream(), false);
        if let Some((whole, storage)) = &self.to.memory {
            let is_whole = self.extent == Extent::row((whole.range.end - whole.range.start) as usize);
            // With rivals, its cells must first tell whether it changes anything.
            if is_whole && !has_rivals {
                storage.note_all_written();
            }
            storage.was_written.store(true, Relaxed);
            has_gaps = !storage.is_all_written();
        }
        let (to, mut filled) = (self.to.window(has_rivals || has_gaps), Vec::new());
        let (from, first, pitch) = match &self.from {
            Source::Memory(side) => {
                self.warn_if_unwritten(side, running);
                (side.window(has_rivals), side.address, side.pitch)
            }
            Source::Pattern(pattern) => {
                filled = pattern.repeat(self.extent.width.min(PIECE as usize).div_ceil(16));
                (Window::default(), filled.as_ptr().expose_provenance() as u64, Pitch { row: 0, slice: 0 })
            }
        };
        for (target, source) in self.extent.rows(self.to.pitch).zip(self.extent.rows(pitch)) {
            for offset in (0..self.extent.width as u64).step_by(PIECE as usize) {
                let (target, size) =
                    (self.to.address + target as u64 + offset, PIECE.min(self.extent.width as u64 - offset));
                let source = first + source as u64 + if filled.is_empty() { offset } else { 0 };
                // SAFETY: each side is inside its window, or is the program's memory that the runtime was given.
                unsafe {
                    if from.kind == storage::Kind::Global {
                        watcher.read(&from, source, size);
                    }
                    if to.kind == storage::Kind::Global {
                        watcher.write(&to, target, size, from.byte(source));
                    }
                    let range = |start| HostRange::new(start, size as usize);
                    range(to.byte(target)).copy_from(range(from.byte(source)));
                }
            }
        }
    }

    /// Programs often copy back more than their kernels have filled, so only memory that is all unwritten is suspect.
    fn warn_if_unwritten(&self, from: &Side, running: &Running) {
        let is_unwritten =
            from.memory.as_ref().is_some_and(|(_, storage)| !storage.was_written.load(Relaxed));
        if let Some(array) = is_unwritten.then(|| Described::for_host(from.address)).flatten() {
            report::found(key_of((Kind::UnwrittenCopy, running.command.place(0))), || {
                let message = format!("a copy reads {} that nothing has ever written", array.name);
                array.finding(Kind::UnwrittenCopy, message, [running.command.step("read", 0)])
            });
        }
    }
}

/// Compares a transfer with the accesses that came before it, and leaves its own in their cells.
struct Watcher<'a> {
    running: &'a Running,
    own: Cell,
    recent: Recent,
}

/// # Safety
/// There are that many cells from `first`.
unsafe fn cells_at<'a>(first: *mut Cell, count: u64) -> &'a mut [Cell] {
    // SAFETY: by the caller's word.
    unsafe { std::slice::from_raw_parts_mut(first, count as usize) }
}

impl Watcher<'_> {
    /// Whether a cell may be of another command that is out of order with this one.
    fn has_suspect(&self, cells: &[Cell]) -> bool {
        let is_suspect = |cell: Cell| (cell >= self.running.horizon) & ((cell ^ self.own) >= cells::ONE_TICK);
        cells.iter().fold(false, |any, &cell| any | is_suspect(cell))
    }

    fn compare(&mut self, other: Cell, writes: [bool; 2], address: u64) {
        let (running, own) = (self.running, self.own);
        let Some(rival) =
            (other >= running.horizon).then(|| running.rival(other, &mut self.recent)).flatten()
        else {
            return;
        };
        let mut places = [running.command.place(own), rival.place(other)];
        places.sort_unstable();
        report::found(key_of((Kind::StreamRace, places)), || {
            let steps = [
                running.command.step(wording::action(writes[0]), own),
                rival.step(wording::action(writes[1]), other),
            ];
            let array = allocations::near(address).expect("a transfer keeps its memory").array_near(address);
            let array = Described::of_array(array, false);
            let message = wording::race(writes, &array.place(address), wording::UNORDERED_STREAMS);
            array.finding(Kind::StreamRace, message, steps)
        });
    }

    /// # Safety
    /// The bytes are inside the window, which has cells.
    unsafe fn read(&mut self, window: &Window, address: u64, size: u64) {
        let end = address + size;
        // SAFETY: these are the cells of those bytes.
        unsafe {
            if self.has_suspect(cells_at(window.write_cell(address), end.div_ceil(4) - address / 4)) {
                for (word, bytes) in cells::words(address, size) {
                    let write = *window.write_cell(word);
                    if write & bytes != 0 && write & SILENT == 0 {
                        self.compare(write, [false, true], word);
                    }
                }
            }
            let whole = address.next_multiple_of(8);
            let read = self.own | LOW_WORD | HIGH_WORD | BYTES;
            cells_at(window.read_cell(whole), (end / 8).saturating_sub(whole / 8)).fill(read);
            let edges = [(address, whole.min(end)), ((end / 8 * 8).max(whole), end)];
            for (word, bytes) in edges
                .into_iter()
                .filter(|(from, to)| from < to)
                .flat_map(|(from, to)| cells::words(from, to - from))
            {
                *window.read_cell(word) = self.own | cells::word_flag(word) | bytes;
            }
        }
    }

    /// # Safety
    /// As for [`Self::read`], and there are `size` bytes at `new`.
    unsafe fn write(&mut self, window: &Window, address: u64, size: u64, new: *const u8) {
        let end = address + size;
        // SAFETY: these are those bytes, and their cells.
        unsafe {
            let writes = cells_at(window.write_cell(address), end.div_ceil(4) - address / 4);
            let reads = cells_at(window.read_cell(address), end.div_ceil(8) - address / 8);
            let bytes = |start: *const u8| std::slice::from_raw_parts(start, size as usize);
            let is_silent =
                !writes[0] & window.must_be_written == 0 && bytes(new) == bytes(window.byte(address));
            if !is_silent && (self.has_suspect(writes) || self.has_suspect(reads)) {
                for (word, bytes) in cells::words(address, size) {
                    let (write, read) =
                        (*window.write_cell(word), cells::read_of_word(*window.read_cell(word), word));
                    for (other, is_write) in [(write, true), (read.unwrap_or(0), false)] {
                        if other & bytes != 0 {
                            self.compare(other, [true, is_write], word);
                        }
                    }
                }
            }
            let (own, whole) = (self.own | if is_silent { SILENT } else { 0 }, address.next_multiple_of(4));
            cells_at(window.write_cell(whole), (end / 4).saturating_sub(whole / 4))
                .fill(own | WRITTEN | BYTES);
            let edges = [(address, whole.min(end)), ((end / 4 * 4).max(whole), end)];
            for (word, bytes) in edges
                .into_iter()
                .filter(|(from, to)| from < to)
                .flat_map(|(from, to)| cells::words(from, to - from))
            {
                let cell = AtomicU64::from_ptr(window.write_cell(word));
                cell.update(Relaxed, Relaxed, |old| own | old & WRITTEN | bytes << 4 | bytes);
            }
        }
    }
}

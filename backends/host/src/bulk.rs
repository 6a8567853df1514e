//! Copies and fills of host memory, the large ones on several threads.

use std::convert::Infallible;
use std::panic::resume_unwind;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use rosehip_hal::{Extent, HostRange, Pitch, Run};

use crate::os;

/// What a thread takes at a time.
pub const CHUNK: usize = 2 << 20;
/// Each thread gets at least this much, which pays for starting it.
pub const BYTES_PER_THREAD: usize = 4 << 20;
pub const MAX_THREADS: usize = 6;

static CORES: LazyLock<usize> = LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));

/// Hands out the offset and size of each chunk of a job once.
pub struct Chunks {
    next: AtomicUsize,
    size: usize,
}

impl Iterator for &Chunks {
    type Item = (usize, usize);

    fn next(&mut self) -> Option<Self::Item> {
        let offset = self.next.fetch_add(CHUNK, Ordering::Relaxed);
        (offset < self.size).then(|| (offset, CHUNK.min(self.size - offset)))
    }
}

/// How many threads suit a job of `size` bytes.
pub fn threads(size: usize) -> usize {
    match size / BYTES_PER_THREAD {
        0 | 1 => 1,
        wanted => wanted.min(MAX_THREADS).min(*CORES),
    }
}

/// Runs `work` on this thread and on as many more as suit `size` and can be started.
pub fn share<E: Send>(size: usize, work: impl Fn(&Chunks) -> Result<(), E> + Sync) -> Result<(), E> {
    let chunks = Chunks { next: AtomicUsize::new(0), size };
    thread::scope(|scope| {
        let start =
            |_| thread::Builder::new().name("rosehip-copy".into()).spawn_scoped(scope, || work(&chunks)).ok();
        let helpers: Vec<_> = os::with_signals_blocked(|| (1..threads(size)).filter_map(start).collect());
        let outcome = work(&chunks);
        helpers
            .into_iter()
            .map(|helper| helper.join().unwrap_or_else(|panic| resume_unwind(panic)))
            .fold(outcome, Result::and)
    })
}

/// A box in host memory. Its range reaches from its first byte to its last.
#[derive(Clone, Copy)]
pub struct HostBox<'a> {
    pub range: HostRange<'a>,
    pub pitch: Pitch,
}

impl HostBox<'_> {
    /// Copies a box that shares no byte with this one.
    pub fn copy_from(self, from: HostBox<'_>, extent: Extent) {
        in_parts(extent, |offset, size| {
            extent.runs(offset, size).for_each(|run| self.run(run).copy_from(from.run(run)));
        });
    }

    /// Repeats `pattern`, whose length is a power of two that divides the width, along each row.
    pub fn fill(self, pattern: &[u8], extent: Extent) {
        in_parts(extent, |offset, size| {
            extent.runs(offset, size).for_each(|run| self.run(run).fill(pattern))
        });
    }

    /// # Panics
    /// If the run lies outside the range.
    #[inline]
    pub fn run(&self, run: Run) -> HostRange<'_> {
        self.range.get(run.offset(self.pitch), run.length).expect("a box lies inside its range")
    }
}

/// Calls `work` with the offset and size of each part of a box, on several threads if it is large.
fn in_parts(extent: Extent, work: impl Fn(usize, usize) + Sync) {
    if threads(extent.volume()) == 1 {
        return work(0, extent.volume());
    }
    let Ok(()) = share::<Infallible>(extent.volume(), |chunks| {
        chunks.for_each(|(offset, size)| work(offset, size));
        Ok(())
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn boxes_of_any_shape_change_their_rows_and_no_gap() {
        let shapes =
            [(0, 3, 1), (6, 5, 3), (2, 1, 1), (3 * CHUNK + 2, 2, 1), (1002, 1500, 7), (9 << 20, 1, 1)];
        for (width, height, depth) in shapes {
            let extent = Extent { width, height, depth };
            let pitch = |gap| Pitch { row: width + gap, slice: (width + gap) * (height + 1) + 1 };
            let span = |gap| extent.span(pitch(gap)).unwrap();
            let mut source: Vec<_> = (0..=250).collect::<Vec<u8>>().repeat(span(3) / 251 + 1);
            let (mut copied, mut filled) = (vec![255; span(8)], vec![255; span(8)]);
            let (mut expected_copy, mut expected_fill) = (copied.clone(), filled.clone());
            for (to, from) in extent.rows(pitch(8)).zip(extent.rows(pitch(3))).filter(|_| width > 0) {
                expected_copy[to..][..width].copy_from_slice(&source[from..][..width]);
                expected_fill[to..][..width].copy_from_slice(&[1, 2].repeat(width / 2));
            }
            let from = HostBox { range: source[..].as_mut().into(), pitch: pitch(3) };
            HostBox { range: copied[..].as_mut().into(), pitch: pitch(8) }.copy_from(from, extent);
            HostBox { range: filled[..].as_mut().into(), pitch: pitch(8) }.fill(&[1, 2], extent);
            assert!(copied == expected_copy && filled == expected_fill, "{extent:?}");
        }
    }
}

//! A command that threads share. Whichever of them finishes its last unit goes on with the sequence.

use std::cell::Cell;
use std::ffi::c_void;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::*};
use std::thread;
use std::time::{Duration, Instant};

use crate::pool::{self, CORES, RESIDENT_BLOCKS};
use crate::sequence::Sequence;
use crate::work::Work;

/// What a thread takes at a time should last about this long.
const CHUNK_TIME: Duration = Duration::from_micros(25);
/// For this long, a core is left to the thread that has queued the job, in case it comes to wait.
const SEAT_KEPT: Duration = Duration::from_micros(150);

/// Units that one thread starts with, so that it meets the same memory in each launch. Others help once they are idle.
#[repr(align(128))]
struct Slice {
    next: AtomicU64,
    end: u64,
}

pub struct Job {
    pub sequence: Arc<Sequence>,
    work: Work,
    slices: Box<[Slice]>,
    /// The most units that a thread takes at a time, before rounding up to a multiple of the grain.
    chunk: u64,
    grain: u64,
    unfinished: AtomicU64,
    /// The threads that have joined, and those of them that are not polling.
    members: AtomicUsize,
    running: AtomicUsize,
    /// How many threads it can keep busy.
    pub width: usize,
}

impl Job {
    /// The caller is its first member.
    pub fn new(sequence: Arc<Sequence>, work: Work, units: Range<u64>) -> Self {
        let count = units.end - units.start;
        let width = count.min(*CORES as u64);
        // Blocks that may wait for one another start one by one and in order, as on a GPU.
        let parts = if work.polls() { 1 } else { width };
        let bound =
            |part: u64| units.start + (u128::from(count) * u128::from(part) / u128::from(parts)) as u64;
        let slices =
            (0..parts).map(|part| Slice { next: bound(part).into(), end: bound(part + 1) }).collect();
        let chunk = match work.estimate(count) {
            _ if work.polls() => 1,
            Some(time) => (count / time.div_duration_f32(CHUNK_TIME).max(1.0) as u64).min(count / parts / 4),
            None => count / parts / 32,
        };
        let grain = work.grain().min(count / parts / 2).max(1);
        let (members, running, width) = (1.into(), 1.into(), width as usize);
        Self {
            sequence,
            work,
            slices,
            chunk: chunk.max(1),
            grain,
            unfinished: count.into(),
            members,
            running,
            width,
        }
    }

    /// It is sure to outlast the wait for the thread that has queued it.
    pub fn is_long(&self) -> bool {
        self.work
            .estimate(self.unfinished.load(Relaxed))
            .is_none_or(|time| time > 8 * SEAT_KEPT * self.width as u32)
    }

    pub fn has_unclaimed(&self) -> bool {
        self.slices.iter().any(|slice| slice.next.load(Relaxed) < slice.end)
    }

    /// A thread may join if a core is free, and in any case if nobody is getting on with it.
    pub fn wants_member(&self) -> bool {
        self.has_unclaimed()
            && self.members.load(SeqCst) < *RESIDENT_BLOCKS
            && (pool::free_cores() > 0 || self.running.load(SeqCst) == 0)
    }

    pub fn is_stalled(&self) -> bool {
        self.running.load(SeqCst) == 0 && self.wants_member()
    }

    pub fn join(&self) {
        self.members.fetch_add(1, SeqCst);
        self.running.fetch_add(1, SeqCst);
    }

    /// Runs units, as a member, until none is left or its core is needed. Returns whether it has finished the last.
    pub fn take_part(&self) -> bool {
        let poller = Poller { job: self, has_given_way: Cell::new(false) };
        let (start, mut done, mut has_called) = (Instant::now(), 0, false);
        let (before, after) = self.slices.split_at(pool::seat() % self.slices.len());
        let mut chunks = after.iter().chain(before).flat_map(|slice| self.chunks(slice));
        loop {
            let Some(units) = chunks.next() else {
                self.running.fetch_sub(1, SeqCst);
                break;
            };
            done += units.end - units.start;
            self.sequence.note(self.work.run(units, (&raw const poller).cast()));
            poller.resume();
            let free = pool::free_cores();
            if free < 0
                && self.running.try_update(SeqCst, SeqCst, |count| (count > 1).then(|| count - 1)).is_ok()
            {
                break;
            } else if free > 0 && !has_called && start.elapsed() > SEAT_KEPT && self.has_unclaimed() {
                has_called = true;
                pool::call((free as usize).min(self.width - 1));
            }
        }
        self.work.note_time(done, start.elapsed());
        if self.members.fetch_sub(1, SeqCst) >= *RESIDENT_BLOCKS && self.wants_member() {
            pool::call(1);
        }
        done > 0 && self.unfinished.fetch_sub(done, AcqRel) == done
    }

    fn chunks<'a>(&'a self, slice: &'a Slice) -> impl Iterator<Item = Range<u64>> + 'a {
        std::iter::from_fn(move || {
            // Chunks shrink towards the end, so that the threads finish together.
            let left = slice.end.checked_sub(slice.next.load(Relaxed)).filter(|&left| left > 0)?;
            let size = self.chunk.min(left.div_ceil(2).max(self.chunk / 4)).next_multiple_of(self.grain);
            let start = slice.next.fetch_add(size, Relaxed);
            (start < slice.end).then(|| start..slice.end.min(start + size))
        })
    }
}

/// A member, as a block that polls memory knows it.
struct Poller<'a> {
    job: &'a Job,
    /// It has given up its core for the rest of the block.
    has_given_way: Cell<bool>,
}

impl Poller<'_> {
    fn resume(&self) {
        if self.has_given_way.take() {
            self.job.running.fetch_add(1, SeqCst);
            pool::occupy_core();
        }
    }
}

/// Called by a block in which every warp has polled or waited for `rounds` rounds. What it waits for may not have started.
///
/// # Safety
/// `poller` is what [`Job::take_part`] gave to the kernel.
pub unsafe extern "C" fn give_way(poller: *const c_void, rounds: u32) {
    /// Until here it may be a loop that retries, or a wait for a block that is running.
    const SPIN: u32 = 256;
    const SLEEP: u32 = 4096;
    // SAFETY: by the caller's word.
    let poller = unsafe { &*poller.cast::<Poller>() };
    if !poller.has_given_way.get() {
        if rounds < SPIN {
            return;
        }
        poller.has_given_way.set(true);
        poller.job.running.fetch_sub(1, SeqCst);
        pool::free_core();
        pool::call_if_needed();
    }
    match rounds {
        // A long loop may also be doing work of its own, so most of its rounds cost nothing.
        _ if !rounds.is_multiple_of(16) => {}
        SLEEP.. if rounds.is_multiple_of(1024) => thread::sleep(Duration::from_micros(20)),
        SLEEP.. if !rounds.is_multiple_of(128) => {}
        _ => thread::yield_now(),
    }
}

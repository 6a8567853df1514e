//! Which earlier accesses are in order with a thread's next one.
//!
//! Within a block that follows from barriers and `_sync` operations. Between any threads of a launch it also follows
//! from a fence and a strong write (a *release*), and a strong read of the same place (an *acquire*). Releases are
//! numbered, and whoever acquires one is taken to follow all with lower numbers. That may hide a race, and invents none.

use std::sync::atomic::{AtomicU64, Ordering::*};

use crate::cells::{self, Cell, ONE_THREAD, ONE_TICK, THREAD, TICKS};
use crate::launch::Launch;
use crate::storage::Zeroed;

const MOST_WARPS: usize = 32;
/// The places that strong writes reach share so many numbers of releases.
const PLACES: usize = 4096;

/// A block's time, for its accesses to one kind of memory. Each value is a cell with only a tick.
#[derive(Default)]
pub struct Clock {
    /// Whatever is below came before the launch, or in shared memory before the block.
    horizon: Cell,
    first: Cell,
    now: Cell,
    end: Cell,
    /// Some access has the tick `now`.
    is_used: bool,
    /// What is below these came before the last barrier, or the last meeting of a whole warp or of a thread with others.
    barrier: Cell,
    warps: [Cell; MOST_WARPS],
    threads: Vec<Cell>,
    /// Likewise for the last fence of any thread.
    fence: Cell,
    released: Release,
}

/// What one block has released.
#[derive(Default)]
#[repr(C)]
struct Release {
    /// The cells below `latest` were released under `number`, and those below `earlier` under some lower one.
    earlier: AtomicU64,
    latest: AtomicU64,
    number: AtomicU64,
}

/// The releases of a launch that has fences.
pub struct Releases {
    count: AtomicU64,
    places: Vec<AtomicU64>,
    /// A [`Release`] for each block.
    blocks: Option<Zeroed>,
}

pub struct Order {
    /// For global memory, and for shared.
    clocks: [Clock; 2],
    is_lockstep: bool,
    /// The bits of a cell that tell its warp.
    warp_bits: Cell,
    /// The cells of the launch's own accesses start here, and span this much.
    launch: (Cell, Cell),
    /// The last fence that reaches other blocks.
    wide_fence: Cell,
    /// For each warp, the highest number of a release that it follows. And the highest that shared memory holds.
    acquired: [u64; MOST_WARPS],
    released_in_shared: u64,
}

/// All that is needed to see at a glance that an access is in order with those of one warp.
#[derive(Clone, Copy, Default)]
pub struct View {
    horizon: Cell,
    first: Cell,
    barrier: Cell,
    warp: Cell,
    end: Cell,
    warp_bits: Cell,
    /// The reads that may be worth keeping start here, and span this much.
    rivals: (Cell, Cell),
    /// The cell of an access by the warp's first lane, with no flags.
    pub own: Cell,
}

impl View {
    /// Whether `earlier` plainly came before an access by the thread of `own`. With `alike`, more bits than the thread's
    /// must be equal for the two to count as one thread's.
    #[inline(always)]
    pub fn is_before(&self, earlier: Cell, own: Cell, alike: Cell) -> bool {
        let differences = earlier ^ own;
        let in_warp = (differences & self.warp_bits == 0) & (earlier < self.warp);
        let in_thread = (differences & (THREAD | alike) == 0) & (earlier < self.end);
        (earlier < self.horizon) | (earlier >= self.first) & ((earlier < self.barrier) | in_warp | in_thread)
    }

    /// Which of two reads to remember. A later write most often comes from the later reader, so the earlier stays if
    /// the two are not in order.
    #[inline(always)]
    pub fn kept_read(&self, earlier: Cell, own: Cell) -> Cell {
        let is_rival = earlier.wrapping_sub(self.rivals.0) < self.rivals.1;
        if is_rival & !self.is_before(earlier, own, 0) { earlier } else { own }
    }

    pub fn is_of_this_block(&self, cell: Cell) -> bool {
        (self.first..self.end).contains(&cell)
    }
}

impl Clock {
    fn start(&mut self, horizon: Cell, first: Cell, end: Cell, is_lockstep: bool) {
        let mut threads = std::mem::take(&mut self.threads);
        threads.clear();
        let warps = [if is_lockstep { end } else { 0 }; MOST_WARPS];
        *self = Self { horizon, first, now: first, end, warps, threads, ..Self::default() };
    }

    /// A value above the cells of all accesses so far, and not above later ones, unless the ticks have run out.
    fn boundary(&mut self) -> Cell {
        if self.is_used && self.now + ONE_TICK >= self.end {
            return self.end;
        }
        self.now += ONE_TICK * u64::from(std::mem::take(&mut self.is_used));
        self.now
    }
}

impl Release {
    fn add(&self, boundary: Cell, number: u64) {
        if self.latest.load(Relaxed) < boundary {
            self.earlier.store(self.latest.load(Relaxed), Release);
            self.number.store(number, Release);
            self.latest.store(boundary, Release);
        }
    }

    fn covers(&self, cell: Cell, acquired: u64) -> bool {
        let is_latest = cell < self.latest.load(Acquire) && self.number.load(Acquire) <= acquired;
        acquired > 0 && (is_latest || cell < self.earlier.load(Acquire))
    }
}

impl Releases {
    pub fn new(blocks: u64) -> Self {
        let places = (0..PLACES).map(|_| AtomicU64::new(0)).collect();
        Self {
            count: 0.into(),
            places,
            blocks: Zeroed::new(blocks.saturating_mul(size_of::<Release>() as u64)),
        }
    }

    fn of_block(&self, block: u64) -> Option<&Release> {
        // SAFETY: there is one for each block, and zeroes are a valid one.
        self.blocks.as_ref().map(|all| unsafe { &*(all.address() as *const Release).add(block as usize) })
    }

    /// A read and a write of different sizes find the same place.
    fn at(&self, address: u64) -> &AtomicU64 {
        &self.places[((address / 16).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40) as usize % PLACES]
    }
}

impl Order {
    pub fn new(launch: &Launch, is_lockstep: bool) -> Self {
        let ticks = &launch.running().command.ticks;
        Self {
            clocks: Default::default(),
            is_lockstep,
            warp_bits: THREAD & !(u64::from(launch.grid.kernel.checks.lanes - 1) * ONE_THREAD),
            launch: (cells::at_tick(ticks.start), cells::at_tick(ticks.end - ticks.start)),
            wide_fence: 0,
            acquired: [0; MOST_WARPS],
            released_in_shared: 0,
        }
    }

    /// Returns whether the ticks of shared memory start again, so that its cells must be cleared.
    pub fn start_block(&mut self, launch: &Launch, block: u64) -> bool {
        let span = if self.launch.1 == 0 { 0 } else { cells::at_tick(launch.grid.ticks_per_block) };
        let (first, [global, shared]) = (self.launch.0 + block * span, &mut self.clocks);
        global.start(launch.running().horizon, first, first + span, self.is_lockstep);
        let starts_again = cells::tick(shared.now) > TICKS / 2;
        let first = ONE_TICK + if starts_again { 0 } else { shared.now };
        shared.start(first, first, cells::at_tick(TICKS), self.is_lockstep);
        (self.wide_fence, self.acquired, self.released_in_shared) = (0, [0; MOST_WARPS], 0);
        starts_again
    }

    /// For an access by `warp`, whose first thread is `first_thread`.
    #[inline(always)]
    pub fn view(&mut self, is_shared: bool, warp: usize, first_thread: usize, line: u32) -> View {
        let (clock, warp) = (&mut self.clocks[usize::from(is_shared)], warp % MOST_WARPS);
        clock.is_used = true;
        let rivals = if is_shared { (clock.first, clock.end - clock.first) } else { self.launch };
        View {
            horizon: clock.horizon,
            first: clock.first,
            barrier: clock.barrier,
            warp: clock.warps[warp],
            end: clock.end,
            warp_bits: self.warp_bits,
            rivals: if self.acquired[warp] == 0 { rivals } else { (0, 0) },
            own: clock.now | cells::of_line(line) | (first_thread as u64 * ONE_THREAD),
        }
    }

    pub fn barrier(&mut self) {
        self.clocks.iter_mut().for_each(|clock| clock.barrier = clock.boundary());
        self.acquired = [self.acquired.into_iter().fold(0, u64::max); MOST_WARPS];
    }

    /// All the lanes of a warp have met.
    pub fn meet_in_warp(&mut self, warp: usize) {
        if !self.is_lockstep {
            self.clocks.iter_mut().for_each(|clock| clock.warps[warp] = clock.boundary());
        }
    }

    /// These threads of one warp have met, in a block of `count`.
    pub fn meet(&mut self, threads: impl Iterator<Item = usize>, count: usize) {
        if !self.is_lockstep {
            let boundaries = self.clocks.each_mut().map(Clock::boundary);
            self.clocks.iter_mut().for_each(|clock| clock.threads.resize(count, 0));
            for thread in threads {
                self.clocks
                    .iter_mut()
                    .zip(boundaries)
                    .for_each(|(clock, boundary)| clock.threads[thread] = boundary);
            }
        }
    }

    pub fn fence(&mut self, reaches_other_blocks: bool) {
        self.clocks.iter_mut().for_each(|clock| clock.fence = clock.boundary());
        if reaches_other_blocks {
            self.wide_fence = self.clocks[0].fence;
        }
    }

    pub fn has_wide_fence(&self) -> bool {
        self.wide_fence != 0
    }

    /// A warp is about to make a strong write at `address`, which is `None` in shared memory.
    pub fn release(&mut self, releases: &Releases, block: u64, warp: usize, address: Option<u64>) {
        let to_all = releases.of_block(block).map(|release| (release, self.wide_fence));
        let own = || self.clocks.iter().map(|clock| (&clock.released, clock.fence)).chain(to_all);
        if own().any(|(release, fence)| release.latest.load(Relaxed) < fence) {
            let number = releases.count.fetch_add(1, AcqRel) + 1;
            own().for_each(|(release, fence)| release.add(fence, number));
        }
        let number =
            own().map(|(release, _)| release.number.load(Relaxed)).fold(self.acquired[warp], u64::max);
        match address.map(|address| releases.at(address)) {
            Some(place) if place.load(Relaxed) < number => _ = place.fetch_max(number, AcqRel),
            Some(_) => {}
            None => self.released_in_shared = number.max(self.released_in_shared),
        }
    }

    /// A warp has made a strong read.
    pub fn acquire(&mut self, releases: &Releases, warp: usize, address: Option<u64>) {
        let number = address.map_or(self.released_in_shared, |address| releases.at(address).load(Acquire));
        self.acquired[warp] = number.max(self.acquired[warp]);
    }

    /// Whether an access of this block that is not plainly in order with `own`, by `warp`, is so all the same.
    pub fn is_before_in_block(&self, is_shared: bool, warp: usize, earlier: Cell, own: Cell) -> bool {
        let clock = &self.clocks[usize::from(is_shared)];
        let has_met =
            |cell| clock.threads.get(cells::thread(cell)).is_some_and(|&boundary| earlier < boundary);
        self.are_in_one_warp(earlier, own) && has_met(earlier) && has_met(own)
            || clock.released.covers(earlier, self.acquired[warp])
    }

    /// The same for an access of another `block`.
    pub fn is_before_in_launch(&self, releases: &Releases, block: u64, warp: usize, earlier: Cell) -> bool {
        releases.of_block(block).is_none_or(|release| release.covers(earlier, self.acquired[warp]))
    }

    pub fn are_in_one_warp(&self, one: Cell, other: Cell) -> bool {
        (one ^ other) & self.warp_bits == 0
    }
}

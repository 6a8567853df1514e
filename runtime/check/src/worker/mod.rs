//! What a kernel calls: one thread's state for the blocks of a launch that it runs.
//!
//! Most accesses are plainly right, and `quick` makes those for many lanes at once. It leaves the rest to `careful`.
//! Both ask `order` whether an earlier access is in order, and `sync_points` keeps that up to date.

mod careful;
mod findings;
mod locals;
mod order;
mod quick;
mod sync_points;

use std::cell::Cell;
use std::ptr::{self, NonNull};
use std::sync::{Arc, LazyLock};

use rosehip_hal::support::lock;
use rosehip_ir::check::{self, Access, Action, Callout, Event, Exchange, LaneOrder, Site};
use rustc_hash::FxHashMap;

use crate::allocations;
use crate::history::{self, Recent};
use crate::launch::Launch;
use crate::report::{self, Key};
use crate::storage::{Storage, Window};
use locals::Locals;
use order::Order;
pub use order::Releases;

/// A worker that has reached more allocations than this starts its list anew.
const MOST_OPEN: usize = 16;

pub struct Worker {
    /// It owns the worker.
    launch: NonNull<Launch>,
    /// Each site, with the array that it reached last.
    sites: Vec<(Site, Window)>,
    /// The global arrays that it has reached lately, with whether that was to write, and all that it must keep.
    open: Vec<(Window, bool)>,
    kept: FxHashMap<u64, Arc<Storage>>,
    locals: Locals,
    lanes: usize,
    /// The number of the block that is running, x first.
    block: u64,
    order: Order,
    meetings: sync_points::Meetings,
    recent_rival: Recent,
    origins: findings::Origins,
    /// How often each finding has been repeated since it was reported.
    repeats: FxHashMap<Key, u64>,
}

// SAFETY: one thread at a time uses it, and the launch is shared among threads.
unsafe impl Send for Worker {}

/// One call from a warp.
#[derive(Clone, Copy)]
struct Call {
    site: usize,
    line: u32,
    warp: usize,
    active: u64,
}

/// The bytes of a [`check::Trailer`], which lead a kernel to `launch`. That must last until the kernel has ended.
pub fn trailer(launch: &Launch) -> impl Iterator<Item = u8> + use<> {
    static CALLOUT: LazyLock<Callout> = LazyLock::new(|| match () {
        () if is_x86_feature_detected!("avx512vl")
            && is_x86_feature_detected!("avx512bw")
            && is_x86_feature_detected!("avx512dq") =>
        {
            callout_avx512
        }
        () if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("bmi2") => callout_avx2,
        () => callout_baseline,
    });
    [*CALLOUT as usize, ptr::from_ref(launch).expose_provenance()].into_iter().flat_map(usize::to_le_bytes)
}

/// The same [`Callout`] for processors with these features.
macro_rules! callouts {
    ($($name:ident: $features:literal,)*) => {$(
        #[target_feature(enable = $features)]
        unsafe extern "C" fn $name(exchange: &mut Exchange, site: u32, warp: u32, active: u64, follows: u64, repeats: u64) {
            // SAFETY: the kernel was built to call it so.
            unsafe { callout(exchange, site as usize, warp as usize, active, [follows, repeats]) }
        }
    )*};
}

callouts! {
    callout_avx512: "avx512vl,avx512bw,avx512dq,bmi1,bmi2",
    callout_avx2: "avx2,bmi1,bmi2",
    callout_baseline: "sse2",
}

/// # Safety
/// The arguments are as [`check`] describes them, from a kernel that was given a [`trailer`].
#[inline(always)]
unsafe fn callout(exchange: &mut Exchange, site: usize, warp: usize, active: u64, neighbours: [u64; 2]) {
    if site == check::START as usize {
        // SAFETY: the launch lasts until the kernel has ended.
        exchange.state = Worker::of_this_thread(unsafe { &*exchange.launch.cast() }).cast();
    }
    // SAFETY: the start comes first, and the launch keeps the worker, which only this thread uses.
    let worker = unsafe { &mut *exchange.state.cast::<Worker>() };
    let Site { event, line } = worker.sites[site].0;
    let call = Call { site, line, warp, active };
    match event {
        Event::Access(access) => worker.access(exchange, call, access, neighbours),
        _ => worker.sync_point(exchange, call, event, neighbours[1]),
    }
}

/// The lanes whose bits are set.
fn lanes_of(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

impl Worker {
    fn of_this_thread(launch: &Launch) -> *mut Self {
        thread_local! {
            static LATEST: Cell<(u64, *mut Worker)> = const { Cell::new((0, ptr::null_mut())) };
        }
        LATEST.with(|latest| {
            if latest.get().0 != launch.id {
                let (thread, mut workers) = (ptr::from_ref(latest).addr(), lock(&launch.workers));
                let index = workers.iter().position(|entry| entry.0 == thread).unwrap_or_else(|| {
                    workers.push((thread, Box::new(Self::new(launch))));
                    workers.len() - 1
                });
                latest.set((launch.id, &raw mut *workers[index].1));
            }
            latest.get().1
        })
    }

    fn new(launch: &Launch) -> Self {
        let checks = &launch.grid.kernel.checks;
        let lanes = checks.lanes as usize;
        Self {
            launch: launch.into(),
            sites: checks.sites.iter().map(|&site| (site, Window::default())).collect(),
            open: Vec::new(),
            kept: FxHashMap::default(),
            locals: Locals::new(launch),
            lanes,
            block: 0,
            order: Order::new(launch, checks.lane_order == LaneOrder::Lockstep),
            meetings: sync_points::Meetings::new(launch.grid.threads(), lanes),
            recent_rival: Recent::default(),
            origins: findings::Origins::default(),
            repeats: FxHashMap::default(),
        }
    }

    fn launch<'a>(&self) -> &'a Launch {
        // SAFETY: the launch outlives its workers, and the reference is only used within one call.
        unsafe { self.launch.as_ref() }
    }

    fn start_block(&mut self, [x, y, z]: [u64; 3]) {
        let [width, height, _] = self.launch().grid.size.map(u64::from);
        self.block = x + width * (y + height * z);
        self.locals.start_block();
        if self.order.start_block(self.launch(), self.block) {
            self.locals.forget_ticks();
        }
        self.meetings.start_block();
    }

    /// The live array that holds these bytes, which the site then remembers.
    #[inline(always)]
    fn window(&mut self, site: usize, access: Access, address: u64, size: u64) -> Option<Window> {
        let latest = self.sites[site].1;
        if latest.holds(address, size) { Some(latest) } else { self.find_window(site, access, address, size) }
    }

    #[inline(never)]
    fn find_window(&mut self, site: usize, access: Access, address: u64, size: u64) -> Option<Window> {
        let writes = access.action != Action::Load;
        let window = match check::local_near(address) {
            Some(number) => *self.locals.windows.get(number)?,
            None => match self.open.iter().find(|open| open.0.holds(address, 1) && (open.1 || !writes)) {
                Some(open) => open.0,
                None => self.open_array(address, writes)?,
            },
        };
        self.sites[site].1 = window;
        window.holds(address, size).then_some(window)
    }

    fn open_array(&mut self, address: u64, writes: bool) -> Option<Window> {
        let allocation = allocations::near(address).filter(|found| !self.is_freed(found))?;
        let (part, storage) = (allocation.part_near(address).0, allocation.storage()?);
        let is_settled = !writes && history::has_one_stream() && !self.launch().may_write(&allocation);
        let window = if is_settled && storage.is_all_written() {
            storage.plain_window(part)
        } else {
            storage.window(part)
        };
        if writes {
            storage.was_written.store(true, std::sync::atomic::Ordering::Relaxed);
        }
        self.kept.insert(allocation.range.start, storage);
        if self.open.len() == MOST_OPEN {
            self.open.clear();
        }
        self.open.push((window, writes));
        Some(window)
    }

    /// Memory that is freed in stream order is still there for the launches before that.
    fn is_freed(&self, allocation: &allocations::Allocation) -> bool {
        allocation.freed.get().is_some_and(|freed| freed.0 < self.launch().running().ticket.submitted)
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.repeats.iter().for_each(|(&key, &times)| report::repeated(key, times));
    }
}

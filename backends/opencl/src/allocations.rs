//! The driver's live SVM and USM allocations, of which kernels must be told.
//!
//! A driver knows what a kernel uses only from the allocations that its arguments point into and those that are
//! declared. Intel's and Mesa's leave any other out of the GPU's reach, and AMD's lets kernels overlap unless they
//! share one. An argument such as `a - 1` points into the wrong allocation or none, so every kernel declares them all.
//! The exception is memory that a launch takes away from the host: see [`Allocations::declare`].

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError, RwLock, RwLockReadGuard};
use std::thread;
use std::time::{Duration, Instant};

use rosehip_hal::{Error, Result};

use crate::api::twice;
use crate::context::Context;
use crate::event::Event;
use crate::queue::RawQueue;
use crate::{Strategy, lock};

#[derive(Default)]
pub struct Allocations {
    /// By the address of the first byte in use. A launch holds the lock until it is queued.
    live: RwLock<BTreeMap<u64, Allocation>>,
    queues: Mutex<Vec<Arc<Launches>>>,
    ends_of_removed_queues: Mutex<Vec<Arc<Event>>>,
    /// Allocations that are to be freed after these events, because queued kernels have declared them.
    retired: Mutex<Vec<(u64, Vec<Arc<Event>>)>>,
}

#[derive(Clone, Copy)]
pub struct Allocation {
    /// What the driver returned.
    pub base: u64,
    pub size: u64,
    /// A kernel that declares it takes it away from the host.
    pub leaves_host: bool,
}

/// Counts a queue's launches.
pub struct Launches {
    queue: RawQueue,
    queued: AtomicU64,
    finished: AtomicU64,
}

impl Launches {
    /// Runs a wait for the whole queue.
    pub fn finish(&self, wait: impl FnOnce() -> Result<()>) -> Result<()> {
        let queued = self.queued.load(Ordering::Acquire);
        wait().map(|()| _ = self.finished.fetch_max(queued, Ordering::AcqRel))
    }

    /// An event after the launches that may not have run. A queue that takes no marker has failed, and runs none.
    fn end(&self) -> Option<Arc<Event>> {
        let is_busy = self.finished.load(Ordering::Acquire) < self.queued.load(Ordering::Acquire);
        is_busy.then(|| twice(|| self.queue.plain_marker()).ok().map(Arc::new))?
    }
}

/// What one launch declares.
pub struct Declared<'a> {
    live: RwLockReadGuard<'a, BTreeMap<u64, Allocation>>,
    /// That includes the memory that leaves the host.
    pub is_everything: bool,
}

impl Declared<'_> {
    pub fn list(&self) -> Vec<u64> {
        let declared = self.live.values().filter(|it| self.is_everything || !it.leaves_host);
        declared.map(|allocation| allocation.base).collect()
    }

    pub fn count_launch(&self, launches: &Launches) {
        launches.queued.fetch_add(1, Ordering::AcqRel);
    }
}

impl Allocations {
    pub fn add_queue(&self, queue: &RawQueue) -> Arc<Launches> {
        let launches = Launches { queue: queue.clone(), queued: 0.into(), finished: 0.into() };
        lock(&self.queues).push_mut(Arc::new(launches)).clone()
    }

    /// Forgets a queue that will get no more commands. Its launches may still be to come.
    pub fn remove_queue(&self, launches: &Arc<Launches>) {
        let mut queues = lock(&self.queues);
        queues.retain(|other| !Arc::ptr_eq(other, launches));
        let mut ends = lock(&self.ends_of_removed_queues);
        ends.retain(|end| is_pending(end));
        ends.extend(launches.end());
    }

    pub fn insert(&self, context: &Context, address: u64, allocation: Allocation) {
        let mut live = self.live.write().unwrap_or_else(PoisonError::into_inner);
        live.insert(address, allocation);
        context.allocations_changed();
    }

    /// Memory that leaves the host is declared only if the kernel `follows_pointers`, or if one of its pointer
    /// arguments lies outside every allocation. Otherwise the arguments name what it uses.
    pub fn declare(&self, follows_pointers: bool, mut pointers: impl Iterator<Item = u64>) -> Declared<'_> {
        let live = self.live.read().unwrap_or_else(PoisonError::into_inner);
        let is_inside = |pointer| {
            let before = live.range(..=pointer).next_back();
            before.is_some_and(|(start, allocation)| pointer - start <= allocation.size)
        };
        let is_everything = follows_pointers || pointers.any(|pointer| pointer != 0 && !is_inside(pointer));
        Declared { live, is_everything }
    }

    /// No later launch declares the allocation at `address`.
    pub fn remove(&self, context: &Context, address: u64) {
        let mut live = self.live.write().unwrap_or_else(PoisonError::into_inner);
        live.remove(&address);
        context.allocations_changed();
    }

    /// Frees an allocation that was removed, as soon as no queued kernel has declared it. AMD's driver looks the
    /// list up only when the kernel's turn comes, and fails the launch if something is missing.
    pub fn free(&self, context: &Context, base: u64) {
        let mut ends: Vec<_> = lock(&self.queues).iter().filter_map(|launches| launches.end()).collect();
        ends.extend_from_slice(&lock(&self.ends_of_removed_queues));
        lock(&self.retired).push((base, ends));
        self.sweep(context);
    }

    /// Frees what can be. Returns whether something is left.
    pub fn sweep(&self, context: &Context) -> bool {
        let mut retired = lock(&self.retired);
        retired.retain_mut(|(base, ends)| {
            ends.retain(|end| is_pending(end));
            if ends.is_empty() {
                give_back(context, *base);
            }
            !ends.is_empty()
        });
        !retired.is_empty()
    }

    /// Runs `allocate`. If it fails, memory that was freed a moment ago gets a little time to come back.
    pub fn with_room<T>(&self, context: &Context, allocate: impl Fn() -> Result<T>) -> Result<T> {
        const PATIENCE: Duration = Duration::from_millis(100);
        if !self.sweep(context) {
            return allocate();
        }
        allocate().or_else(|_| {
            let start = Instant::now();
            while self.sweep(context) && start.elapsed() < PATIENCE {
                thread::sleep(PATIENCE / 100);
            }
            allocate()
        })
    }

    /// Frees all that is left, when the context goes.
    pub fn close(&self, context: &Context) {
        for (base, ends) in lock(&self.retired).drain(..) {
            ends.iter().for_each(|end| _ = end.wait());
            give_back(context, base);
        }
        let live = self.live.read().unwrap_or_else(PoisonError::into_inner);
        live.values().for_each(|allocation| give_back(context, allocation.base));
    }
}

fn is_pending(end: &Event) -> bool {
    matches!(end.is_complete(), Ok(false) | Err(Error::OutOfMemory))
}

fn give_back(context: &Context, base: u64) {
    let (api, raw, pointer) = (context.api, context.handle.raw, base as *mut c_void);
    // SAFETY: the allocation is this context's, and no command uses it any more.
    let _nobody_to_tell = unsafe {
        match context.device.strategy {
            Strategy::Usm => call!(api, extension clMemFreeINTEL(raw, pointer)),
            _ => entry!(api, clSVMFree).map(|free| free(raw, pointer)),
        }
    };
}

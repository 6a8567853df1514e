//! Events and their pools.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Condvar, LazyLock, Mutex};
use std::time::{Duration, Instant};
use std::{env, slice};

use rosehip_level_zero_sys::{ze_handle_t as Handle, *};

use crate::cards::card;
use crate::device::{Context, check_device};
use crate::object::{self, Object, typed};
use crate::{LOST, Result, lock};

pub const TICKS_PER_SECOND: u64 = 19_200_000;

pub static TIMESTAMP_BITS: LazyLock<u32> =
    LazyLock::new(|| env::var("TEST_LEVEL_ZERO_BITS").map_or(28, |bits| bits.parse().expect("a number")));

/// The clock, which wraps for the first time 10 ms after it is first read.
fn timestamp() -> u64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    let ticks = (START.elapsed().as_nanos() * u128::from(TICKS_PER_SECOND) / 1_000_000_000) as u64;
    ticks.wrapping_sub(TICKS_PER_SECOND / 100) & u64::MAX >> (64 - *TIMESTAMP_BITS)
}

struct Pool {
    flags: u32,
    free_slots: BTreeSet<u32>,
}

pub struct Event {
    pool: Arc<Object<Mutex<Pool>>>,
    pool_flags: u32,
    desc: (u32, u32, u32),
    /// When it was signalled.
    time: Mutex<Option<u64>>,
    signalled: Condvar,
    /// A command that signals it was appended since its reset.
    pub is_promised: AtomicBool,
    was_reset: AtomicBool,
}

impl Event {
    /// From 24.39 to 26.27, the driver for Arc B and Max counts an in-order list's commands instead of using its
    /// events. Such an event, once reset, reads as signalled until it is appended again.
    fn is_falsely_signalled(&self) -> bool {
        let counts = card().is_some_and(|card| card.sub_group_sizes[0] == 16);
        counts && self.was_reset.load(SeqCst) && !self.is_promised.load(SeqCst)
    }

    pub fn is_signalled(&self) -> bool {
        lock(&self.time).is_some()
    }

    pub fn signal(&self) {
        lock(&self.time).get_or_insert_with(timestamp);
        self.signalled.notify_all();
    }

    pub fn wait(&self, timeout: u64) -> Result {
        /// How often a waiter looks whether the device is lost.
        const PATIENCE: Duration = Duration::from_millis(20);
        let (start, mut time) = (Instant::now(), lock(&self.time));
        while time.is_none() {
            let left =
                Duration::from_nanos(timeout).checked_sub(start.elapsed()).ok_or(ZE_RESULT_NOT_READY)?;
            time = self.signalled.wait_timeout(time, left.min(PATIENCE)).expect("a panic aborts").0;
            if LOST.load(SeqCst) {
                return Err(ZE_RESULT_ERROR_DEVICE_LOST);
            }
        }
        Ok(())
    }
}

/// An event that the host may use, and after which it may read what the device wrote.
fn for_host(handle: Handle) -> Arc<Object<Event>> {
    let event = object::get::<Event>(handle);
    let (_, signal, wait) = event.desc;
    require!(
        event.pool_flags & ZE_EVENT_POOL_FLAG_HOST_VISIBLE != 0,
        "the host uses an event that it cannot see"
    );
    require!(signal & wait & ZE_EVENT_SCOPE_FLAG_HOST != 0, "the host uses an event that flushes no cache");
    event
}

entries!(
    fn zeEventPoolCreate(
        context: Handle,
        desc: *const ze_event_pool_desc_t,
        device_count: u32,
        devices: *mut Handle,
        pool: *mut Handle,
    ) {
        if device_count > 0 {
            slice::from_raw_parts(devices, device_count as usize).iter().copied().for_each(check_device);
        }
        let desc = typed(desc);
        let state = Mutex::new(Pool { flags: desc.flags, free_slots: (0..desc.count).collect() });
        *pool = object::add(Some(&object::get::<Context>(context).life), state).handle;
    }

    fn zeEventPoolDestroy(pool: Handle) {
        object::destroy::<Mutex<Pool>>(pool);
    }

    fn zeEventCreate(pool: Handle, desc: *const ze_event_desc_t, event: *mut Handle) {
        let (pool, desc) = (object::get::<Mutex<Pool>>(pool), typed(desc));
        let mut state = pool.exclusively();
        require!(state.free_slots.remove(&desc.index), "the pool has no free slot {}", desc.index);
        let new = Event {
            pool: pool.clone(),
            pool_flags: state.flags,
            desc: (desc.index, desc.signal, desc.wait),
            time: Mutex::default(),
            signalled: Condvar::new(),
            is_promised: false.into(),
            was_reset: false.into(),
        };
        *event = object::add(Some(&pool.life), new).handle;
    }

    fn zeEventDestroy(event: Handle) {
        let event = object::destroy::<Event>(event);
        event.pool.exclusively().free_slots.insert(event.desc.0);
    }

    fn zeEventHostSignal(event: Handle) {
        for_host(event).signal();
    }

    fn zeEventHostSynchronize(event: Handle, timeout: u64) {
        let event = for_host(event);
        if !event.is_falsely_signalled() {
            event.wait(timeout)?;
        }
    }

    fn zeEventQueryStatus(event: Handle) {
        let event = for_host(event);
        (event.is_signalled() || event.is_falsely_signalled()).then_some(()).ok_or(ZE_RESULT_NOT_READY)?;
    }

    fn zeEventHostReset(event: Handle) {
        let event = for_host(event);
        require!(!event.life.is_in_use(), "an event is reset before its signaller and its waiters are done");
        *lock(&event.time) = None;
        event.is_promised.store(false, SeqCst);
        event.was_reset.store(true, SeqCst);
    }

    fn zeEventQueryKernelTimestamp(event: Handle, out: *mut ze_kernel_timestamp_result_t) {
        let event = for_host(event);
        require!(event.pool_flags & ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP != 0, "the event has no timestamp");
        let time = lock(&event.time).ok_or(ZE_RESULT_NOT_READY)?;
        // A context's own clock is of no use between lists.
        let global = ze_kernel_timestamp_data_t { kernelStart: time, kernelEnd: time };
        *out = ze_kernel_timestamp_result_t { global, ..Default::default() };
    }
);

//! Recycled events, and the markers that are made of them.
//!
//! An event may be reset only when its signaller and all its waiters are done. Each of those holds the [`Event`], so
//! it goes back to its pool with the last of them.

use std::any::Any;
use std::sync::{Arc, Mutex, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use rosehip_hal::support::lock;
use rosehip_hal::{Error, Result};
use rosehip_host::os;
use rosehip_level_zero_sys::*;

use crate::api::{Api, Handle, insist, is_code};
use crate::context::Context;
use crate::device::Device;
use crate::lane::Latch;

const POOL_SIZE: u32 = 128;

/// The events of one kind. There are never more than were in use at one time.
pub struct Events {
    api: &'static Api,
    context: ze_handle_t,
    device: ze_handle_t,
    pool_flags: u32,
    stock: Mutex<Stock>,
}

/// The fields are in the order in which they are released.
#[derive(Default)]
struct Stock {
    /// Each is signalled or not, as its last use left it.
    idle: Vec<ze_handle_t>,
    events: Vec<Handle>,
    pools: Vec<Handle>,
}

impl Events {
    /// `context` outlives these and all their events.
    pub fn new(device: &Device, context: ze_handle_t, timed: bool) -> Arc<Self> {
        let pool_flags =
            ZE_EVENT_POOL_FLAG_HOST_VISIBLE | if timed { ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP } else { 0 };
        Arc::new(Self { api: device.api, context, device: device.raw, pool_flags, stock: Mutex::default() })
    }

    /// An event that is not signalled.
    pub fn take(self: &Arc<Self>) -> Result<Arc<Event>> {
        let event = |raw| {
            Arc::new(Event { raw, is_appended: OnceLock::new(), seen: OnceLock::new(), home: self.clone() })
        };
        let mut stock = lock(&self.stock);
        let Some(raw) = stock.idle.pop() else { return self.create(&mut stock).map(event) };
        drop(stock);
        let event = event(raw);
        // SAFETY: nothing uses an idle event.
        unsafe { call!(self.api, zeEventHostReset(raw)) }.map(|()| event)
    }

    fn create(&self, stock: &mut Stock) -> Result<ze_handle_t> {
        let (pool, index) = (stock.events.len() / POOL_SIZE as usize, stock.events.len() as u32 % POOL_SIZE);
        // SAFETY: the context is live, the lock keeps other threads off the pool, and its slot is free.
        unsafe {
            if pool == stock.pools.len() {
                let desc =
                    ze_event_pool_desc_t { flags: self.pool_flags, count: POOL_SIZE, ..Default::default() };
                let mut device = self.device;
                stock.pools.push(create!(
                    self.api,
                    zeEventPoolCreate(self.context, &desc, 1, &mut device),
                    zeEventPoolDestroy
                )?);
            }
            // Whoever sees the event sees what was written before it, be that the host or another queue.
            let (signal, wait) = (ZE_EVENT_SCOPE_FLAG_HOST, ZE_EVENT_SCOPE_FLAG_HOST);
            let desc = ze_event_desc_t { index, signal, wait, ..Default::default() };
            let event = create!(self.api, zeEventCreate(stock.pools[pool].raw, &desc), zeEventDestroy)?;
            Ok(stock.events.push_mut(event).raw)
        }
    }
}

/// One use of an event, from its reset to its signal.
pub struct Event {
    pub raw: ze_handle_t,
    /// The driver has the command that signals it. Until then it is not asked: on Arc B and Max, many releases
    /// call an event signalled from its reset to its next use.
    is_appended: OnceLock<()>,
    /// When it was first found signalled.
    seen: OnceLock<Instant>,
    home: Arc<Events>,
}

impl Event {
    pub fn note_appended(&self) {
        let _ = self.is_appended.set(());
    }

    pub fn is_known_signalled(&self) -> bool {
        self.seen.get().is_some()
    }

    pub fn is_signalled(&self) -> Result<bool> {
        if self.is_appended.get().is_none() {
            return Ok(false);
        }
        // SAFETY: the event is live.
        self.observe(|| unsafe { call!(self.home.api, zeEventQueryStatus(self.raw)) })
    }

    pub fn wait(&self) -> Result<()> {
        const SHORTEST_PAUSE: Duration = Duration::from_micros(10);
        const LONGEST_PAUSE: Duration = Duration::from_millis(1);
        let api = self.home.api;
        self.is_appended.wait();
        // While calls take turns, one that waited would keep all others out.
        let (timeout, mut pause) = (if api.checks_handles() { 0 } else { u64::MAX }, SHORTEST_PAUSE);
        // SAFETY: the event is live.
        while !insist(|| self.observe(|| unsafe { call!(api, zeEventHostSynchronize(self.raw, timeout)) }))? {
            thread::sleep(pause);
            pause = LONGEST_PAUSE.min(pause * 9 / 8);
        }
        Ok(())
    }

    /// Wakes those who wait for an event that no list could be made to signal.
    pub fn signal_from_host(&self) {
        // SAFETY: the event is live, and visible to the host.
        let _ = insist(|| unsafe { call!(self.home.api, zeEventHostSignal(self.raw)) });
        self.note_appended();
    }

    fn observe(&self, ask: impl FnOnce() -> Result<()>) -> Result<bool> {
        if !self.is_known_signalled() {
            match ask() {
                Ok(()) => _ = self.seen.set(Instant::now()),
                Err(error) if is_code(&error, ZE_RESULT_NOT_READY) => return Ok(false),
                Err(error) => return Err(error),
            }
        }
        Ok(true)
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        lock(&self.home.stock).idle.push(self.raw);
    }
}

/// The fields are in the order in which they are released.
pub struct Marker {
    pub event: Arc<Event>,
    /// If it was held on the host, this opens when the device has it.
    pub latch: Option<Arc<Latch>>,
    /// For a timed marker, its time once that has been worked out.
    time: Option<OnceLock<u64>>,
    context: Arc<Context>,
}

impl Marker {
    pub fn new(context: &Arc<Context>, event: Arc<Event>, latch: Option<Arc<Latch>>, timed: bool) -> Self {
        Self { event, latch, time: timed.then(OnceLock::new), context: context.clone() }
    }

    /// The marker behind a trait object, if it belongs to `context`.
    pub fn of<'a>(marker: &'a dyn rosehip_hal::Marker, context: &Arc<Context>) -> Result<&'a Self> {
        let ours = (marker as &dyn Any).downcast_ref::<Self>().filter(|it| Arc::ptr_eq(&it.context, context));
        ours.ok_or(Error::Invalid("a marker of another device"))
    }

    fn read_clock(&self) -> Result<u64> {
        self.event.is_signalled()?;
        let seen = *self.event.seen.get().ok_or(Error::Invalid("the time of a marker that is pending"))?;
        // SAFETY: the event is signalled, and comes from a pool for timestamps.
        let times: ze_kernel_timestamp_result_t =
            unsafe { ask!(self.context.api, zeEventQueryKernelTimestamp(self.event.raw)) }?;
        Ok(self.context.clock.nanoseconds(times.global.kernelEnd, seen))
    }
}

impl rosehip_hal::Marker for Marker {
    fn is_complete(&self) -> Result<bool> {
        let is_complete = os::on_big_stack(|| self.event.is_signalled())??;
        self.context.check().map(|()| is_complete)
    }

    fn wait(&self) -> Result<()> {
        os::on_big_stack(|| self.event.wait())?.and(self.context.check())
    }

    fn timestamp(&self) -> Result<u64> {
        let time = self.time.as_ref().ok_or(Error::Invalid("the time of a marker that is not timed"))?;
        let found = time.get().map_or_else(|| os::on_big_stack(|| self.read_clock())?, |&time| Ok(time))?;
        Ok(*time.get_or_init(|| found))
    }
}

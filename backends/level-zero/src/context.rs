//! An open context, and what its children share.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, Weak};
use std::time::Instant;

use rosehip_hal::support::{Budget, lock};
use rosehip_hal::{
    Error, HostRange, Kernel, Memory, MemoryKind, Node, Priority, Queue, Recording, Result, Source,
};
use rosehip_host::os::{self, in_drop};
use rosehip_ir::Interface;
use rosehip_level_zero_sys::*;

use crate::api::{Api, Handle};
use crate::clock::Clock;
use crate::device::Device;
use crate::event::Events;
use crate::lane::{Lane, SharedLane};
use crate::list::List;
use crate::{kernel, memory, queue, recording};

/// The fields are in the order in which they are released.
pub struct Context {
    lanes: Arc<Mutex<Lanes>>,
    /// Dropping it ends the thread that looks for timestamps.
    watcher: Mutex<Option<Sender<()>>>,
    pub events: Arc<Events>,
    pub timed_events: Arc<Events>,
    pub clock: Clock,
    /// Changes when the driver makes or frees an allocation.
    pub generation: AtomicU64,
    /// A command that was held on the host could not be appended.
    has_failed: AtomicBool,
    pub budget: Budget,
    pub handle: Handle,
    pub api: &'static Api,
    pub device: Arc<Device>,
}

#[derive(Default)]
struct Lanes {
    /// Those of live queues, by their addresses.
    open: BTreeMap<usize, SharedLane>,
    /// Those whose queues were dropped with work in them.
    draining: Vec<SharedLane>,
}

impl Lanes {
    fn release_drained(&mut self) {
        self.draining.retain(|lane| !lock(lane).reap());
    }
}

impl Context {
    pub fn new(device: Arc<Device>) -> Result<Arc<Self>> {
        let (api, properties) = (device.api, &device.properties);
        let desc = ze_context_desc_t::default();
        // SAFETY: the driver is live, and every child of the context holds it or is dropped before its handle.
        let handle = unsafe { create!(api, zeContextCreate(device.driver, &desc), zeContextDestroy) }?;
        Ok(Arc::new(Self {
            lanes: Arc::default(),
            watcher: Mutex::default(),
            events: Events::new(&device, handle.raw, false),
            timed_events: Events::new(&device, handle.raw, true),
            clock: Clock::new(properties.ticks_per_second, properties.timestamp_bits, Instant::now()),
            generation: AtomicU64::new(0),
            has_failed: AtomicBool::new(false),
            budget: Budget::new(device.info.limits.memory),
            handle,
            api,
            device,
        }))
    }

    pub fn fail(&self) {
        self.has_failed.store(true, Ordering::Release);
    }

    pub fn check(&self) -> Result<()> {
        if self.has_failed.load(Ordering::Acquire) { Err(Error::DeviceLost) } else { Ok(()) }
    }

    pub fn open_lane(&self, priority: Priority) -> Result<SharedLane> {
        let lane = Lane::new(List::immediate(self, priority)?);
        let mut lanes = lock(&self.lanes);
        lanes.release_drained();
        lanes.open.insert(Arc::as_ptr(&lane).addr(), lane.clone());
        Ok(lane)
    }

    /// Destroys the lane once its commands have run, without waiting for that.
    pub fn close_lane(&self, lane: &SharedLane) {
        let _ = lock(lane).end(&self.events);
        let lanes = &mut *lock(&self.lanes);
        lanes.draining.extend(lanes.open.remove(&Arc::as_ptr(lane).addr()));
        lanes.release_drained();
    }

    /// Sees to it that every event is found soon after its signal, as [`Clock`] needs, even if nobody asks.
    pub fn watch_timestamps(&self) -> Result<()> {
        let mut watcher = lock(&self.watcher);
        if watcher.is_none() {
            let (lanes, period, (alive, ended)) =
                (Arc::downgrade(&self.lanes), self.clock.period(), mpsc::channel());
            let watch = move || {
                while ended.recv_timeout(period) == Err(RecvTimeoutError::Timeout) {
                    look_at_events(&lanes);
                }
            };
            os::spawn("rosehip-clock", watch).map_err(|_| Error::OutOfMemory)?;
            *watcher = Some(alive);
        }
        Ok(())
    }
}

/// It works under the lock, so that the context can take its lanes away at any time.
fn look_at_events(lanes: &Weak<Mutex<Lanes>>) {
    if let Some(lanes) = lanes.upgrade() {
        let mut lanes = lock(&lanes);
        lanes.release_drained();
        // A thread that has a lane may be waiting in the driver. The next round will do.
        lanes.open.values().filter_map(|lane| lane.try_lock().ok()).for_each(|mut lane| _ = lane.reap());
    }
}

impl Drop for Context {
    /// With no kernel, memory or gate left, what the lanes still hold is about to complete.
    fn drop(&mut self) {
        let drain = |lane: &SharedLane| {
            if let Ok(Some(end)) = lock(lane).end(&self.events) {
                let _ = end.wait();
            }
        };
        in_drop(|| lock(&self.lanes).draining.drain(..).for_each(|lane| drain(&lane)));
    }
}

/// A [`Context`] as the runtime holds it.
pub struct SharedContext(pub Arc<Context>);

impl rosehip_hal::Context for SharedContext {
    fn allocate(&self, kind: MemoryKind, size: usize) -> Result<Arc<dyn Memory>> {
        Ok(Arc::new(os::on_big_stack(|| memory::Memory::new(&self.0, kind, size))??))
    }

    fn register(&self, _: HostRange<'static>) -> Result<Arc<dyn Memory>> {
        Err(Error::Unsupported("registering host memory"))
    }

    fn create_queue(&self, priority: Priority) -> Result<Box<dyn Queue>> {
        Ok(Box::new(os::on_big_stack(|| queue::Queue::new(&self.0, priority))??))
    }

    fn build(&self, source: Source<'_>, interface: &Interface) -> Result<Arc<dyn Kernel>> {
        Ok(os::on_big_stack(|| kernel::Kernel::new(&self.0, source, interface))??)
    }

    fn record(&self, nodes: &[Node<'_>]) -> Result<Box<dyn Recording>> {
        Ok(Box::new(recording::Recording::new(&self.0, nodes)?))
    }
}

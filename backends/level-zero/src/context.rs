//! An open context, and what its children share.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, Weak};
use std::time::Instant;

use rosehip_hal::support::{Budget, in_drop, lock};
use rosehip_hal::{Error, HostRange, Kernel, Memory, MemoryKind, Priority, Queue, Result, Source, os};
use rosehip_ir::Interface;
use rosehip_level_zero_sys::*;

use crate::adapter::Adapter;
use crate::api::{Api, Handle};
use crate::clock::Clock;
use crate::event::Events;
use crate::list::List;
use crate::{kernel, memory, queue};

pub type SharedList = Arc<Mutex<List>>;

/// The fields are in the order in which they are released.
pub struct Context {
    lists: Arc<Mutex<Lists>>,
    /// Dropping it ends the thread that looks for timestamps.
    watcher: Mutex<Option<Sender<()>>>,
    pub events: Arc<Events>,
    pub timed_events: Arc<Events>,
    pub clock: Clock,
    /// Changes when the driver makes or frees an allocation.
    pub generation: AtomicU64,
    pub budget: Budget,
    pub handle: Handle,
    pub api: &'static Api,
    pub adapter: Arc<Adapter>,
}

#[derive(Default)]
struct Lists {
    /// Those of live queues, by their handles.
    open: BTreeMap<usize, SharedList>,
    /// Those whose queues were dropped with work in them.
    draining: Vec<SharedList>,
}

impl Lists {
    fn release_drained(&mut self) {
        self.draining.retain(|list| !lock(list).reap());
    }
}

impl Context {
    pub fn new(adapter: Arc<Adapter>) -> Result<Arc<Self>> {
        let (api, properties) = (adapter.api, &adapter.properties);
        let desc = ze_context_desc_t::default();
        // SAFETY: the driver is live, and every child of the context holds it or is dropped before its handle.
        let handle = unsafe { create!(api, zeContextCreate(adapter.driver, &desc), zeContextDestroy) }?;
        Ok(Arc::new(Self {
            lists: Arc::default(),
            watcher: Mutex::default(),
            events: Events::new(&adapter, handle.raw, false),
            timed_events: Events::new(&adapter, handle.raw, true),
            clock: Clock::new(properties.ticks_per_second, properties.timestamp_bits, Instant::now()),
            generation: AtomicU64::new(0),
            budget: Budget::new(adapter.info.limits.memory),
            handle,
            api,
            adapter,
        }))
    }

    pub fn open_list(&self, priority: Priority) -> Result<SharedList> {
        let list = Arc::new(Mutex::new(List::immediate(self, priority)?));
        let mut lists = lock(&self.lists);
        lists.release_drained();
        lists.open.insert(Arc::as_ptr(&list).addr(), list.clone());
        Ok(list)
    }

    /// Destroys the list once its commands have run, without waiting for that.
    pub fn close_list(&self, list: &SharedList) {
        let _ = lock(list).end(&self.events);
        let lists = &mut *lock(&self.lists);
        lists.draining.extend(lists.open.remove(&Arc::as_ptr(list).addr()));
        lists.release_drained();
    }

    /// Sees to it that every event is found soon after its signal, as [`Clock`] needs, even if nobody asks.
    pub fn watch_timestamps(&self) -> Result<()> {
        let mut watcher = lock(&self.watcher);
        if watcher.is_none() {
            let (lists, period, (alive, ended)) =
                (Arc::downgrade(&self.lists), self.clock.period(), mpsc::channel());
            let watch = move || {
                while ended.recv_timeout(period) == Err(RecvTimeoutError::Timeout) {
                    look_at_events(&lists);
                }
            };
            os::spawn("rosehip-clock", watch).map_err(|_| Error::OutOfMemory)?;
            *watcher = Some(alive);
        }
        Ok(())
    }
}

/// It works under the lock, so that the context can take its lists away at any time.
fn look_at_events(lists: &Weak<Mutex<Lists>>) {
    if let Some(lists) = lists.upgrade() {
        let mut lists = lock(&lists);
        lists.release_drained();
        // A thread that has a list may be waiting in the driver. The next round will do.
        lists.open.values().filter_map(|list| list.try_lock().ok()).for_each(|mut list| _ = list.reap());
    }
}

impl Drop for Context {
    /// With no kernel, memory or gate left, what the lists still hold is about to complete.
    fn drop(&mut self) {
        in_drop(|| lock(&self.lists).draining.drain(..).for_each(|list| lock(&list).drain(&self.events)));
    }
}

/// A [`Context`] as the runtime holds it.
pub struct Device(pub Arc<Context>);

impl rosehip_hal::Device for Device {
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
        Ok(Arc::new(os::on_big_stack(|| kernel::Kernel::new(&self.0, source, interface))??))
    }
}

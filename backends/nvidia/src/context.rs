//! An open context. It is the device's primary one, which NVIDIA's runtime and libraries use too.

use std::any::Any;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use rosehip_hal::{
    Error, HostRange, MemoryKind, Node, Priority, Recording, Result, SharedMemory, Source, VirtualMemory,
};
use rosehip_host::os;
use rosehip_ir::Interface;

use crate::api::Api;
use crate::device::Device;
use crate::event::Events;
use crate::graph::Graph;
use crate::kernel::Kernel;
use crate::memory::Memory;
use crate::queue::Queue;
use crate::stream::Stream;
use crate::sys::{Handle, status};

/// One reference to a device's primary context. The driver makes the context for the first, and ends it with the last.
pub struct Primary {
    pub api: &'static Api,
    pub raw: Handle,
    /// We held no other when it was taken.
    pub is_first: bool,
    device: i32,
    references: Arc<AtomicUsize>,
}

impl Primary {
    pub fn retain(device: &Device) -> Result<Self> {
        let (api, references) = (device.api, device.references.clone());
        // SAFETY: the device is the driver's.
        let raw = os::on_big_stack(|| unsafe { create!(api, cuDevicePrimaryCtxRetain(device.raw)) })??;
        let is_first = references.fetch_add(1, Ordering::Relaxed) == 0;
        Ok(Self { api, raw, is_first, device: device.raw, references })
    }

    /// Makes driver calls in this context. A thread that had another one gets that back.
    #[inline]
    pub fn enter<T>(&self, work: impl FnOnce(&'static Api) -> Result<T>) -> Result<T> {
        let api = self.api;
        // SAFETY: our context is live, and so is the thread's own if it has one.
        os::on_big_stack(|| unsafe {
            let before = create!(api, cuCtxGetCurrent())?;
            if before == self.raw {
                return work(api);
            }
            call!(api, cuCtxSetCurrent(self.raw))?;
            let result = work(api);
            if before != Handle::default() {
                // The work is done, so its result must reach the caller.
                let _ = call!(api, cuCtxSetCurrent(before));
            }
            result
        })?
    }

    /// Gives something back to the driver from a destructor, which has nobody to tell of a failure.
    pub fn release(&self, work: impl FnOnce(&'static Api) -> Result<()>) {
        let _ = self.enter(work);
    }
}

impl Drop for Primary {
    fn drop(&mut self) {
        self.references.fetch_sub(1, Ordering::Relaxed);
        // SAFETY: this gives up the reference that `retain` took.
        os::in_drop(|| _ = unsafe { call!(self.api, cuDevicePrimaryCtxRelease_v2(self.device)) });
    }
}

pub struct Context {
    pub events: Events,
    /// Why a command that had been held behind a gate could not be submitted.
    failure: OnceLock<Error>,
    free_memory: u64,
    pub primary: Primary,
    pub device: Arc<Device>,
}

impl Context {
    pub fn new(device: Arc<Device>) -> Result<Arc<Self>> {
        let primary = Primary::retain(&device)?;
        let free_memory = free_memory(&primary)? as u64;
        Ok(Arc::new(Self {
            events: Events::default(),
            failure: OnceLock::new(),
            free_memory,
            primary,
            device,
        }))
    }

    /// Ends the context's work, since later commands would miss the one that failed.
    pub fn fail(&self, cause: Error) {
        let _ = self.failure.set(if matches!(cause, Error::Fault(_)) { cause } else { Error::DeviceLost });
    }

    #[inline]
    pub fn check(&self) -> Result<()> {
        self.failure.get().cloned().map_or(Ok(()), Err)
    }
}

pub fn free_memory(primary: &Primary) -> Result<usize> {
    // SAFETY: the call needs only a context.
    primary.enter(|api| unsafe { create!(api, cuMemGetInfo_v2(&mut 0)) })
}

impl Drop for Context {
    fn drop(&mut self) {
        self.events.close(&self.primary);
    }
}

/// A [`Context`] as the runtime holds it.
pub struct SharedContext(pub Arc<Context>);

impl SharedContext {
    fn of(context: &dyn rosehip_hal::Context) -> Option<&Context> {
        (context as &dyn Any).downcast_ref::<Self>().map(|context| &*context.0)
    }
}

impl rosehip_hal::Context for SharedContext {
    fn allocate(&self, kind: MemoryKind, size: usize) -> Result<Arc<dyn rosehip_hal::Memory>> {
        Ok(Arc::new(Memory::allocate(&self.0, kind, size)?))
    }

    fn register(&self, range: HostRange<'static>) -> Result<Arc<dyn rosehip_hal::Memory>> {
        Ok(Arc::new(Memory::register(&self.0, range)?))
    }

    fn create_queue(&self, priority: Priority) -> Result<Box<dyn rosehip_hal::Queue>> {
        Ok(Box::new(Queue(Stream::new(&self.0, priority)?)))
    }

    fn build(&self, source: Source<'_>, interface: &Interface) -> Result<Arc<dyn rosehip_hal::Kernel>> {
        Ok(Arc::new(Kernel::new(&self.0, source, interface)?))
    }

    fn record(&self, nodes: &[Node<'_>]) -> Result<Box<dyn Recording>> {
        Ok(Box::new(Graph::new(&self.0, nodes)?))
    }

    fn free_memory_at_start(&self) -> Option<u64> {
        Some(self.0.free_memory)
    }

    fn import(
        &self,
        shared: &SharedMemory,
        offset: usize,
        size: usize,
    ) -> Result<Arc<dyn rosehip_hal::Memory>> {
        Ok(Arc::new(Memory::import(&self.0, shared, offset, size)?))
    }

    fn borrow(&self, range: Range<u64>) -> Result<Arc<dyn rosehip_hal::Memory>> {
        Ok(Arc::new(Memory::borrow(&self.0, range)))
    }

    fn copies_with(&self, other: &dyn rosehip_hal::Context) -> bool {
        Self::of(other).is_some_and(|other| other.device.raw != self.0.device.raw)
    }

    fn enable_peer(&self, peer: &dyn rosehip_hal::Context) -> Result<()> {
        let peer = Self::of(peer).ok_or(Error::Invalid("a peer of another driver"))?;
        // SAFETY: the peer's context is live.
        match self.0.primary.enter(|api| unsafe { call!(api, cuCtxEnablePeerAccess(peer.primary.raw, 0)) }) {
            Err(Error::Driver { code: status::PEER_ACCESS_ALREADY_ENABLED, .. }) => Ok(()),
            result => result,
        }
    }

    fn virtual_memory(&self) -> Option<&dyn VirtualMemory> {
        self.0.device.info.capabilities.virtual_memory.then_some(self)
    }
}

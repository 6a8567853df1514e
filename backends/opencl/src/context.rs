//! An open context, and what its children share.

use std::ptr;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use opencl_sys::*;
use rosehip_hal::support::Budget;
use rosehip_hal::{Error, HostRange, MemoryKind, Priority, Result, Source};
use rosehip_host::os;
use rosehip_ir::Interface;

use crate::allocations::Allocations;
use crate::api::{Api, Handle};
use crate::boxes::Helpers;
use crate::clock::Clock;
use crate::device::Device;
use crate::kernel::Kernel;
use crate::memory::{self, Memory};
use crate::queue::{Queue, RawQueue};
use crate::svm::Tracker;
use crate::{Strategy, lock};

/// The fields are in the order in which they are released.
pub struct Context {
    pub helpers: Helpers,
    /// Times markers, under [`Strategy::Buffers`]. Elsewhere the queues profile.
    pub clock: Option<Clock>,
    /// The map state of host-visible memory, under [`Strategy::CoarseSvm`].
    pub tracker: Option<Tracker<RawQueue>>,
    /// For the back end's own short commands, so that they wait behind nothing of the user's.
    service: Mutex<Option<RawQueue>>,
    /// Where the driver allocates SVM or USM.
    pub allocations: Option<Allocations>,
    /// Changes when the driver makes or frees an allocation that kernel arguments may point into.
    pub generation: AtomicU64,
    pub budget: Budget,
    pub handle: Handle,
    pub api: &'static Api,
    pub device: Arc<Device>,
}

impl Context {
    pub fn new(device: Arc<Device>) -> Result<Arc<Self>> {
        let api = device.api;
        let properties =
            [CL_CONTEXT_PLATFORM as cl_context_properties, api.platform as cl_context_properties, 0];
        // SAFETY: the device is the platform's, and the properties end with zero.
        let handle = unsafe {
            let raw =
                create!(api, clCreateContext(properties.as_ptr(), 1, &device.raw, None, ptr::null_mut()))?;
            Handle::new(raw, (*api.table).clReleaseContext)
        };
        let has_allocations =
            device.strategy != Strategy::Buffers && !device.info.capabilities.register_host_memory;
        let context = Arc::new(Self {
            helpers: Helpers::default(),
            clock: (device.strategy == Strategy::Buffers).then(Clock::default),
            tracker: (device.strategy == Strategy::CoarseSvm).then(Tracker::default),
            service: Mutex::default(),
            allocations: has_allocations.then(Allocations::default),
            generation: AtomicU64::new(0),
            budget: Budget::new(device.info.limits.memory),
            handle,
            api,
            device,
        });
        memory::allocate_anchor(&context)?;
        Ok(context)
    }

    pub fn service_queue(&self) -> Result<RawQueue> {
        let mut service = lock(&self.service);
        match &*service {
            Some(queue) => Ok(queue.clone()),
            None => Ok(service.insert(RawQueue::new(self, Priority::Normal)?).clone()),
        }
    }

    pub fn allocations_changed(&self) {
        self.generation.fetch_add(1, Ordering::Release);
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        self.clock.as_ref().inspect(|clock| clock.close(self));
        self.allocations.as_ref().inspect(|allocations| os::in_drop(|| allocations.close(self)));
    }
}

/// A [`Context`] as the runtime holds it.
pub struct SharedContext(Arc<Context>);

impl SharedContext {
    pub fn new(context: Arc<Context>) -> Self {
        Self(context)
    }
}

impl rosehip_hal::Context for SharedContext {
    fn allocate(&self, kind: MemoryKind, size: usize) -> Result<Arc<dyn rosehip_hal::Memory>> {
        Ok(Arc::new(os::on_big_stack(|| Memory::allocate(&self.0, kind, size))??))
    }

    fn register(&self, range: HostRange<'static>) -> Result<Arc<dyn rosehip_hal::Memory>> {
        if !self.0.device.info.capabilities.register_host_memory {
            return Err(Error::Unsupported("registering host memory"));
        }
        Ok(Arc::new(Memory::registered(&self.0, range)))
    }

    fn create_queue(&self, priority: Priority) -> Result<Box<dyn rosehip_hal::Queue>> {
        Ok(Box::new(os::on_big_stack(|| Queue::new(&self.0, priority))??))
    }

    fn build(&self, source: Source<'_>, interface: &Interface) -> Result<Arc<dyn rosehip_hal::Kernel>> {
        Ok(Arc::new(os::on_big_stack(|| Kernel::new(&self.0, source, interface))??))
    }
}

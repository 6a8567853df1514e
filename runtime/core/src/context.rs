//! An open device and what it holds.

use crate::code::{Clock, Loaded};
use crate::memory::{Buffer, Heap, Pools};
use crate::settings::SETTINGS;
use crate::stream::Streams;
use crate::transfer::Stages;
use crate::{Device, EVENTS, Result, ensure, graph, report, valid};
use parking_lot::Mutex;
use rosehip_abi::*;
use rosehip_hal::{self as hal, DeviceInfo, MemoryKind, Priority, Queue};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};

pub struct Context {
    pub device: &'static Device,
    pub(crate) driver: Arc<dyn hal::Context>,
    pub(crate) streams: Streams,
    pub(crate) heap: Heap,
    pub(crate) pools: Pools,
    pub(crate) loaded: Loaded,
    pub(crate) stages: Stages,
    pub(crate) clock: Clock,
    /// Another device's streams may be using this one's memory.
    pub(crate) lent_to_peers: AtomicBool,
    /// The devices whose memory this one was given access to.
    peers: Mutex<Vec<i32>>,
    limits: Mutex<Limits>,
    /// What kernels `malloc` from.
    kernel_heap: Mutex<Option<Buffer>>,
    /// For the runtime's own copies, which wait for no stream.
    service_queue: OnceLock<Box<dyn Queue>>,
    timing_prepared: AtomicBool,
    /// The error that has ended all work here, or 0.
    failure: AtomicU32,
    closed: AtomicBool,
}

/// What `hipDeviceSetLimit` and its kin set. Sizes are in bytes.
#[derive(Clone, Copy)]
pub struct Limits {
    pub stack: usize,
    pub printf: usize,
    pub heap: usize,
    pub cache_config: hipFuncCache_t,
}

impl Default for Limits {
    fn default() -> Self {
        Self { stack: 2048, printf: 16 << 20, heap: 8 << 20, cache_config: hipFuncCachePreferNone }
    }
}

/// The largest call stack of one device thread.
const MAX_STACK: usize = 128 << 10;

pub(crate) fn status_of(error: hal::Error) -> hipError_t {
    if SETTINGS.log_level >= 1 {
        report(&error);
    }
    match error {
        hal::Error::OutOfMemory => hipErrorOutOfMemory,
        hal::Error::BlockSize | hal::Error::LaunchResources => hipErrorLaunchOutOfResources,
        hal::Error::Build(_) => hipErrorInvalidImage,
        hal::Error::DeviceLost => hipErrorLaunchFailure,
        hal::Error::Unsupported(_) => hipErrorNotSupported,
        hal::Error::Invalid(_) => hipErrorInvalidValue,
        hal::Error::Driver { .. } => hipErrorUnknown,
    }
}

impl Context {
    pub(crate) fn new(device: &'static Device, driver: Arc<dyn hal::Context>) -> Self {
        Self {
            device,
            driver,
            streams: Streams::default(),
            heap: Heap::default(),
            pools: Pools::default(),
            loaded: Loaded::default(),
            stages: Stages::default(),
            clock: Clock::default(),
            lent_to_peers: AtomicBool::new(false),
            peers: Mutex::default(),
            limits: Mutex::default(),
            kernel_heap: Mutex::default(),
            service_queue: OnceLock::new(),
            timing_prepared: AtomicBool::new(false),
            failure: AtomicU32::new(0),
            closed: AtomicBool::new(false),
        }
    }

    pub fn info(&self) -> &DeviceInfo {
        self.device.info()
    }

    /// Fails once a kernel has faulted, the device is lost or the context is closed.
    pub fn check(&self) -> Result {
        ensure(!self.is_closed(), hipErrorContextIsDestroyed).and_then(|()| self.fault())
    }

    /// Fails once work here has failed.
    pub(crate) fn fault(&self) -> Result {
        let failure = hipError_t(self.failure.load(Ordering::Acquire));
        ensure(failure == hipSuccess, failure)
    }

    /// Ends all work here. The first cause is the one that stays.
    pub(crate) fn fail(&self, cause: hipError_t) {
        let _earlier = self.failure.compare_exchange(0, cause.0, Ordering::AcqRel, Ordering::Acquire);
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.closed.load(Ordering::SeqCst)
    }

    /// Waits for something that only polling can tell, or for a failure here.
    pub(crate) fn poll_until(&self, condition: impl Fn() -> Result<bool>) -> Result {
        while !condition()? {
            self.check()?;
            std::thread::sleep(std::time::Duration::from_micros(50));
        }
        Ok(())
    }

    /// The result of a driver call in HIP's terms.
    pub(crate) fn status<T>(&self, result: hal::Result<T>) -> Result<T> {
        result.map_err(|error| {
            if error == hal::Error::DeviceLost {
                self.fail(hipErrorLaunchFailure);
            }
            status_of(error)
        })
    }

    pub(crate) fn service_queue(&self) -> Result<&dyn Queue> {
        if let Some(queue) = self.service_queue.get() {
            return Ok(&**queue);
        }
        let queue = self.status(self.driver.create_queue(Priority::Normal))?;
        Ok(&**self.service_queue.get_or_init(|| queue))
    }

    /// The first timed marker may load a kernel, which waits for those that are running. Taking it when the first
    /// event is made keeps that wait out of `hipEventRecord`.
    pub(crate) fn prepare_timing(&self) {
        if self.info().capabilities.loading_waits_for_kernels
            && !self.timing_prepared.swap(true, Ordering::Relaxed)
        {
            let mark = |queue: &dyn Queue| self.status(queue.marker(true).and_then(|_| queue.finish()));
            let _left_to_the_record = self.service_queue().and_then(mark);
        }
    }

    pub fn limits(&self) -> Limits {
        *self.limits.lock()
    }

    pub fn set_cache_config(&self, config: hipFuncCache_t) {
        self.limits.lock().cache_config = config;
    }

    pub fn set_limit(&self, limit: hipLimit_t, value: usize) -> Result {
        let fits = value as u64 <= self.info().limits.allocation;
        match limit {
            hipLimitStackSize => {
                valid(value <= MAX_STACK)?;
                self.synchronize()?;
                self.limits.lock().stack = value.next_multiple_of(16);
                self.loaded.forget_kernels();
            }
            hipLimitPrintfFifoSize => self.limits.lock().printf = valid(fits).map(|()| value.max(4096))?,
            hipLimitMallocHeapSize => {
                // Kernels may hold pointers into a heap that is in use.
                let heap = self.kernel_heap.lock();
                valid(fits && (heap.is_none() || value == self.limits().heap))?;
                self.limits.lock().heap = value;
            }
            _ => return Err(hipErrorUnsupportedLimit),
        }
        Ok(())
    }

    /// The address of the heap for kernels, which is made on first use.
    pub(crate) fn kernel_heap(self: &Arc<Self>) -> Result<u64> {
        let mut slot = self.kernel_heap.lock();
        if let Some(heap) = &*slot {
            return Ok(heap.address);
        }
        let size = self.limits().heap.max(4096);
        let heap = Buffer::zeroed(self, MemoryKind::Device, size)?;
        heap.write(0, &(size as u64).to_le_bytes())?;
        Ok(slot.insert(heap).address)
    }

    pub fn enable_peer(&self, peer: &'static Device) -> Result {
        ensure(self.device.can_access(peer), hipErrorInvalidDevice)?;
        peer.context()?.lent_to_peers.store(true, Ordering::Relaxed);
        let mut peers = self.peers.lock();
        ensure(!peers.contains(&peer.ordinal), hipErrorPeerAccessAlreadyEnabled)?;
        peers.push(peer.ordinal);
        Ok(())
    }

    pub fn disable_peer(&self, peer: &Device) -> Result {
        let mut peers = self.peers.lock();
        let index = peers.iter().position(|&ordinal| ordinal == peer.ordinal);
        peers.swap_remove(index.ok_or(hipErrorPeerAccessNotEnabled)?);
        Ok(())
    }

    /// Refuses new work, waits for the old, and lets go of every child.
    pub(crate) fn close(self: &Arc<Self>) {
        self.closed.store(true, Ordering::SeqCst);
        self.close_streams();
        if self.lent_to_peers.load(Ordering::Relaxed) {
            let _theirs_to_report = crate::device::wait_for_all();
        }
        graph::destroy_all(self.device);
        EVENTS.remove_if(|event| Arc::ptr_eq(&event.context, self));
        crate::texture::destroy_all(self);
        crate::memory::mapping::destroy_all(self);
        crate::ipc::close_all(self);
        self.loaded.clear();
        self.kernel_heap.lock().take();
        self.clock.close();
        self.close_pools();
        self.close_heap();
    }
}

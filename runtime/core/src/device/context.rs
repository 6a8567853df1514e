//! An open device and what it holds.

use crate::lock::{Mutex, rank};
use crate::settings::SETTINGS;
use crate::{Device, Result, ensure, report};
use rosehip_abi::*;
use rosehip_hal::{self as hal, DeviceInfo, Priority, Queue};
use std::any::{Any, TypeId};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};

/// Room for every type that is given to [`Context::part`].
const MOST_PARTS: usize = 12;

type Part = (TypeId, Box<dyn Any + Send + Sync>);

pub struct Context {
    pub device: &'static Device,
    pub(crate) driver: Arc<dyn hal::Context>,
    parts: [OnceLock<Part>; MOST_PARTS],
    /// Another device's streams may be using this one's memory.
    pub(crate) lent_to_peers: AtomicBool,
    /// The devices whose memory this one was given access to.
    peers: Mutex<rank::Leaf, Vec<i32>>,
    pub(crate) limits: Mutex<rank::Leaf, Limits>,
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

pub(crate) fn status_of(error: hal::Error) -> hipError_t {
    if SETTINGS.log_level >= 1 {
        report(&error);
    }
    match error {
        hal::Error::OutOfMemory => hipErrorOutOfMemory,
        hal::Error::BlockSize | hal::Error::LaunchResources => hipErrorLaunchOutOfResources,
        hal::Error::Build(_) => hipErrorInvalidImage,
        hal::Error::DeviceLost => hipErrorLaunchFailure,
        hal::Error::Fault(hal::Fault::IllegalAddress) => hipErrorIllegalAddress,
        hal::Error::Fault(hal::Fault::Timeout) => hipErrorLaunchTimeOut,
        hal::Error::Fault(hal::Fault::DamagedMemory) => hipErrorECCNotCorrectable,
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
            parts: Default::default(),
            lent_to_peers: AtomicBool::new(false),
            peers: Mutex::default(),
            limits: Mutex::default(),
            service_queue: OnceLock::new(),
            timing_prepared: AtomicBool::new(false),
            failure: AtomicU32::new(0),
            closed: AtomicBool::new(false),
        }
    }

    /// The one `T` that a higher layer keeps for this context, such as its streams. It is made on first use.
    #[inline]
    pub(crate) fn part<T: Any + Default + Send + Sync>(&self) -> &T {
        let id = TypeId::of::<T>();
        let mut parts = self.parts.iter().map(|slot| slot.get_or_init(|| (id, Box::new(T::default()))));
        parts.find(|part| part.0 == id).and_then(|part| part.1.downcast_ref()).expect("room for every part")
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
            let is_lasting = matches!(error, hal::Error::DeviceLost | hal::Error::Fault(_));
            let status = status_of(error);
            if is_lasting {
                self.fail(status);
            }
            status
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

    pub fn enable_peer(&self, peer: &'static Device) -> Result {
        ensure(self.device.can_access(peer), hipErrorInvalidDevice)?;
        let lender = peer.context()?;
        lender.lent_to_peers.store(true, Ordering::Relaxed);
        if self.device.driver.can_access(&*peer.driver) {
            self.status(self.driver.enable_peer(&*lender.driver))?;
        }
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

    /// From now on, new work is refused.
    pub(crate) fn mark_closed(&self) {
        self.closed.store(true, Ordering::SeqCst);
    }
}

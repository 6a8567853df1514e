//! Memory of every kind. The driver keeps all of it in one address space with the host's.

use std::any::Any;
use std::ops::Range;
use std::ptr;
use std::sync::Arc;

use rosehip_hal::{Advice, Error, HostRange, MemoryKind, Result, SharedMemory, fits};

use crate::api::is_refusal;
use crate::context::{self, Context};
use crate::device::Device;
use crate::sys::*;

/// Where memory came from, which decides how it goes back.
#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Device,
    Managed,
    Pinned,
    Registered,
    /// A part of another process's allocation, which starts at this address here.
    Imported(u64),
    /// Device memory that someone else gives back.
    Borrowed,
}

pub struct Memory {
    address: u64,
    size: usize,
    origin: Origin,
    pub context: Arc<Context>,
}

impl Memory {
    fn new(context: &Arc<Context>, origin: Origin, address: u64, size: usize) -> Self {
        Self { address, size, origin, context: context.clone() }
    }

    pub fn allocate(context: &Arc<Context>, kind: MemoryKind, size: usize) -> Result<Self> {
        let info = &context.device.info;
        let origin = match kind {
            MemoryKind::Device => Origin::Device,
            MemoryKind::Managed if info.capabilities.migrates_managed_memory => Origin::Managed,
            MemoryKind::Managed | MemoryKind::Host => Origin::Pinned,
        };
        // The driver grants any amount of managed memory, and a GPU that is far short of it can hang.
        if size as u64 > info.limits.allocation
            || origin == Origin::Managed && size > context::free_memory(&context.primary)?
        {
            return Err(Error::OutOfMemory);
        }
        // SAFETY: these calls need only a context.
        let address = context.primary.enter(|api| unsafe {
            match origin {
                Origin::Device => create!(api, cuMemAlloc_v2(size.max(1))),
                Origin::Managed => create!(api, cuMemAllocManaged(size.max(1), MANAGED_ATTACH_GLOBAL)),
                _ => create!(api, cuMemHostAlloc(size.max(1), HOST_PORTABLE_AND_MAPPED)),
            }
        })?;
        Ok(Self::new(context, origin, address, size))
    }

    pub fn register(context: &Arc<Context>, range: HostRange<'static>) -> Result<Self> {
        if !context.device.info.capabilities.pins_host_memory {
            return Err(Error::Unsupported("registering host memory"));
        }
        let (address, size) = (range.address(), range.len());
        // SAFETY: the range stays valid for as long as it is registered.
        let pinned = context.primary.enter(|api| unsafe {
            call!(api, cuMemHostRegister_v2(address, size, HOST_PORTABLE_AND_MAPPED))
        });
        match pinned {
            // Such as read-only pages, a file's, or those that another library has pinned.
            Err(Error::Driver { .. }) => Err(Error::Unsupported("pinning these pages")),
            pinned => pinned.map(|()| Self::new(context, Origin::Registered, address, size)),
        }
    }

    pub fn import(context: &Arc<Context>, shared: &SharedMemory, offset: usize, size: usize) -> Result<Self> {
        // SAFETY: the driver checks the handle.
        let start = context.primary.enter(|api| unsafe {
            create!(api, cuIpcOpenMemHandle_v2(IpcHandle(*shared), IPC_LAZY_PEER_ACCESS))
        })?;
        Ok(Self::new(context, Origin::Imported(start), start.wrapping_add(offset as u64), size))
    }

    pub fn borrow(context: &Arc<Context>, range: Range<u64>) -> Self {
        Self::new(context, Origin::Borrowed, range.start, range.end.saturating_sub(range.start) as usize)
    }

    /// The memory behind a trait object, if it belongs to `context` or to another of the driver's devices.
    pub fn of<'a>(memory: &'a dyn rosehip_hal::Memory, context: &Arc<Context>) -> Result<&'a Self> {
        let is_known = |memory: &&Self| {
            Arc::ptr_eq(&memory.context, context) || memory.context.device.raw != context.device.raw
        };
        (memory as &dyn Any)
            .downcast_ref()
            .filter(is_known)
            .ok_or(Error::Invalid("memory of another context"))
    }

    pub fn migrates(&self) -> bool {
        self.origin == Origin::Managed
    }
}

/// The driver's number for a device, or for the host. It has none for another driver's device.
pub fn processor(device: Option<&dyn rosehip_hal::Device>) -> Option<i32> {
    device.map_or(Some(CPU), |device| Device::of(device).map(|device| device.raw))
}

impl rosehip_hal::Memory for Memory {
    fn address(&self) -> u64 {
        self.address
    }

    fn size(&self) -> usize {
        self.size
    }

    fn host(&self) -> Option<HostRange<'_>> {
        let start = ptr::with_exposed_provenance_mut(self.address as usize);
        let is_reachable = matches!(self.origin, Origin::Managed | Origin::Pinned | Origin::Registered);
        // SAFETY: the host reaches these kinds at the same address, for as long as they live.
        is_reachable.then(|| unsafe { HostRange::new(start, self.size) })
    }

    fn advise(&self, offset: usize, size: usize, advice: Advice<'_>, holds: bool) -> Result<()> {
        if !fits(offset, size, self.size) {
            return Err(Error::Invalid("a range outside its memory"));
        }
        // The number that withdraws a piece of advice follows the one that gives it.
        let (given, device) = match advice {
            Advice::ReadMostly => (1, None),
            Advice::PreferredLocation(device) => (3, device),
            Advice::AccessedBy(device) => (5, device),
        };
        let Some(processor) = processor(device).filter(|_| self.migrates()) else { return Ok(()) };
        let (address, advice) = (self.address + offset as u64, given + i32::from(!holds));
        let result = self.context.primary.enter(|api| {
            // SAFETY: the range is managed memory.
            unsafe { call!(api, cuMemAdvise(address, size, advice, processor)) }
        });
        // Advice changes no result, so a device that takes none is no error.
        if is_refusal(&result) { Ok(()) } else { result }
    }

    fn export(&self) -> Result<SharedMemory> {
        if self.origin != Origin::Device {
            return Err(Error::Invalid("memory that is not the device's own"));
        }
        let mut handle = IpcHandle([0; 64]);
        let Self { context, address, .. } = self;
        // SAFETY: the address is the start of a live allocation.
        context.primary.enter(|api| unsafe { call!(api, cuIpcGetMemHandle(&mut handle, *address)) })?;
        Ok(handle.0)
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        if self.origin == Origin::Borrowed {
            return;
        }
        // SAFETY: the memory came from the matching call, and no command uses it any more.
        self.context.primary.release(|api| unsafe {
            match self.origin {
                Origin::Pinned => call!(api, cuMemFreeHost(self.address)),
                Origin::Registered => call!(api, cuMemHostUnregister(self.address)),
                Origin::Imported(start) => call!(api, cuIpcCloseMemHandle(start)),
                _ => call!(api, cuMemFree_v2(self.address)),
            }
        });
    }
}

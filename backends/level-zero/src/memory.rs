//! Allocations of unified shared memory.

use std::any::Any;
use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use rosehip_hal::support::{Charge, Managed};
use rosehip_hal::{ALIGNMENT, Error, HostRange, MemoryKind, Result};
use rosehip_host::os::in_drop;
use rosehip_level_zero_sys::*;

use crate::context::Context;

pub struct Memory {
    address: u64,
    size: usize,
    /// Only device memory has one.
    charge: Option<Charge>,
    context: Arc<Context>,
}

impl Memory {
    pub fn new(context: &Arc<Context>, kind: MemoryKind, size: usize) -> Result<Self> {
        let (api, device, raw) = (context.api, &context.device, context.handle.raw);
        match size as u64 {
            0 => return Err(Error::Invalid("an empty allocation")),
            size if size > device.info.limits.allocation => return Err(Error::OutOfMemory),
            _ => {}
        }
        let kind = match kind {
            MemoryKind::Managed if device.properties.managed == Managed::Pinned => MemoryKind::Host,
            kind => kind,
        };
        let charge = (kind == MemoryKind::Device).then(|| context.budget.charge(size as u64)).transpose()?;
        if kind == MemoryKind::Managed && device.properties.managed == Managed::PagedByDriver {
            rosehip_loader::let_drivers_page();
        }
        let address = allocate(context, kind, size)?;
        context.generation.fetch_add(1, Ordering::Release);
        let memory = Self { address: address as u64, size, charge, context: context.clone() };
        // A pointer argument may lie outside the allocation that the kernel reaches through it. This also makes the
        // driver find the memory now, when a shortage is the allocation's error. Shared memory comes when touched.
        if kind != MemoryKind::Managed {
            // SAFETY: the range is one allocation of this context's.
            unsafe { call!(api, zeContextMakeMemoryResident(raw, device.raw, address, size)) }?;
        }
        Ok(memory)
    }

    /// Fails unless this memory belongs to `context`.
    pub fn check_owner(memory: &dyn rosehip_hal::Memory, context: &Context) -> Result<()> {
        match (memory as &dyn Any).downcast_ref::<Self>() {
            Some(ours) if ptr::eq(&*ours.context, context) => Ok(()),
            _ => Err(Error::Invalid("memory of another device")),
        }
    }
}

fn allocate(context: &Context, kind: MemoryKind, size: usize) -> Result<*mut c_void> {
    let (api, raw, device) = (context.api, context.handle.raw, context.device.raw);
    let properties = &context.device.properties;
    let flags = ZE_RELAXED_ALLOCATION_LIMITS_EXP_FLAG_MAX_SIZE;
    let mut relaxed = (properties.relaxed_limits.filter(|_| size as u64 > properties.plain_allocation))
        .map(|stype| ze_relaxed_allocation_limits_exp_desc_t { stype, flags, ..Default::default() });
    let next = relaxed.as_mut().map_or(ptr::null_mut(), |relaxed| ptr::from_mut(relaxed).cast());
    let on_device = ze_device_mem_alloc_desc_t { pNext: next, ..Default::default() };
    let on_host = ze_host_mem_alloc_desc_t::default();
    // SAFETY: the handles are live, and so is what the descriptors point to.
    unsafe {
        match kind {
            MemoryKind::Device => ask!(api, zeMemAllocDevice(raw, &on_device, size, ALIGNMENT, device)),
            MemoryKind::Managed => {
                ask!(api, zeMemAllocShared(raw, &on_device, &on_host, size, ALIGNMENT, device))
            }
            MemoryKind::Host => {
                ask!(
                    api,
                    zeMemAllocHost(
                        raw,
                        &ze_host_mem_alloc_desc_t { pNext: next, ..on_host },
                        size,
                        ALIGNMENT
                    )
                )
            }
        }
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        let context = &self.context;
        context.generation.fetch_add(1, Ordering::Release);
        let (api, raw, pointer) = (context.api, context.handle.raw, self.address as *mut c_void);
        // SAFETY: the allocation is this context's, and no command uses it any more.
        in_drop(|| _ = unsafe { call!(api, zeMemFree(raw, pointer)) });
    }
}

impl rosehip_hal::Memory for Memory {
    fn address(&self) -> u64 {
        self.address
    }

    fn size(&self) -> usize {
        self.size
    }

    fn host(&self) -> Option<HostRange<'_>> {
        // SAFETY: all but device memory is the host's to touch, and lives as long as `self`.
        self.charge.is_none().then(|| unsafe { HostRange::new(self.address as *mut u8, self.size) })
    }
}

//! Allocations, under each [`Strategy`].

use std::any::Any;
use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;

use opencl_sys::*;
use rosehip_hal::support::{Charge, Managed};
use rosehip_hal::{ALIGNMENT, Error, HostRange, MemoryKind, Result};
use rosehip_host::os::in_drop;
use rosehip_host::pages::Anonymous;
use rosehip_ir::Processor;

use crate::allocations::Allocation;
use crate::api::Handle;
use crate::context::Context;
use crate::svm::Commands;
use crate::{Strategy, boxes};

/// `clCreateBufferNV` puts the buffer in pinned host memory.
const CL_MEM_LOCATION_HOST_NV: cl_bitfield = 1;

/// Lifts the limit of 4 GiB that Intel's GPUs have for one allocation.
const CL_MEM_ALLOW_UNRESTRICTED_SIZE_INTEL: cl_bitfield = 1 << 23;

pub struct Memory {
    address: u64,
    size: usize,
    host_visible: bool,
    backing: Backing,
    _charge: Option<Charge>,
    context: Arc<Context>,
}

enum Backing {
    Registered,
    Pages {
        _pages: Anonymous,
    },
    /// SVM or USM.
    Driver {
        base: u64,
    },
    /// It is mapped for good if the host can see it, and may lie in pages of our own.
    Buffer {
        buffer: Handle,
        _pages: Option<Anonymous>,
    },
}

impl Memory {
    pub fn allocate(context: &Arc<Context>, kind: MemoryKind, size: usize) -> Result<Self> {
        let device = &context.device;
        if size == 0 {
            return Err(Error::Invalid("an empty allocation"));
        }
        // NVIDIA's driver accepts a larger buffer, and then faults.
        if size as u64 > device.info.limits.allocation {
            return Err(Error::OutOfMemory);
        }
        let is_device = kind == MemoryKind::Device;
        let charge = is_device.then(|| context.budget.charge(size as u64)).transpose()?;
        let host_visible = !is_device || device.info.capabilities.host_accessible_device_memory;
        // A driver need not align to more than its largest type.
        let (padded, aligned) = (size + ALIGNMENT, |base: u64| base.next_multiple_of(ALIGNMENT as u64));
        let allocation = match &context.allocations {
            Some(allocations) => allocations
                .with_room(context, || allocate_from_driver(context, kind, padded))
                .map(|base| (aligned(base), Backing::Driver { base })),
            None if device.strategy == Strategy::Buffers => allocate_buffer(context, host_visible, size),
            // A driver's allocation shares pages with its heap, so it could not be lent to another process.
            None => allocate_pages(size),
        };
        let (address, backing) = allocation.map_err(|error| match error {
            Error::LaunchResources
            | Error::Driver { code: CL_OUT_OF_RESOURCES | CL_INVALID_BUFFER_SIZE, .. } => Error::OutOfMemory,
            error => error,
        })?;
        let memory = Self { address, size, host_visible, backing, _charge: charge, context: context.clone() };
        if let Some(tracker) = context.tracker.as_ref().filter(|_| host_visible) {
            let mapped = context.service_queue()?.map(address, size)?.wait();
            tracker.insert(address, size);
            mapped?;
        }
        // Kernels may be told of it only while the tracker knows it.
        if let (&Backing::Driver { base }, Some(allocations)) = (&memory.backing, &context.allocations) {
            let leaves_host = host_visible && context.tracker.is_some()
                || kind == MemoryKind::Managed && device.managed == Managed::PagedByDriver;
            allocations.insert(context, address, Allocation { base, size: size as u64, leaves_host });
        }
        Ok(memory)
    }

    pub fn registered(context: &Arc<Context>, range: HostRange<'static>) -> Self {
        let (address, size, context) = (range.address(), range.len(), context.clone());
        Self { address, size, host_visible: true, backing: Backing::Registered, _charge: None, context }
    }

    /// The memory behind a trait object, if it belongs to `context`.
    pub fn of<'a>(memory: &'a dyn rosehip_hal::Memory, context: &Context) -> Result<&'a Self> {
        let memory = (memory as &dyn Any).downcast_ref::<Self>();
        memory
            .filter(|memory| ptr::eq(&*memory.context, context))
            .ok_or(Error::Invalid("memory of another device"))
    }

    /// The buffer that commands name, where an address will not do.
    pub fn buffer(&self) -> Option<cl_mem> {
        match &self.backing {
            Backing::Buffer { buffer, .. } if !self.host_visible => Some(buffer.raw),
            _ => None,
        }
    }

    /// The driver made this allocation, and commands may name it as such.
    pub fn is_the_drivers(&self) -> bool {
        matches!(self.backing, Backing::Driver { .. }) || self.buffer().is_some()
    }

    fn free(&self) -> Result<()> {
        let context = &*self.context;
        match (&self.backing, &context.allocations) {
            (&Backing::Driver { base }, Some(allocations)) => {
                allocations.remove(context, self.address);
                let unmapped = match context.tracker.as_ref().filter(|_| self.host_visible) {
                    Some(tracker) => {
                        context.service_queue().and_then(|service| tracker.remove(&service, self.address))
                    }
                    None => Ok(()),
                };
                allocations.free(context, base);
                unmapped
            }
            (Backing::Buffer { buffer, .. }, _) if self.host_visible => {
                unmap_buffer(context, buffer, self.address as *mut c_void)
            }
            _ => Ok(()),
        }
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        in_drop(|| _ = self.free());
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
        // SAFETY: the bytes are the host's to touch, and live as long as `self`.
        self.host_visible.then(|| unsafe { HostRange::new(self.address as *mut u8, self.size) })
    }
}

/// Pinned memory under [`Strategy::Buffers`] that does not keep its context alive, so that the context can own some.
pub struct Pinned {
    pub address: u64,
    backing: Backing,
}

impl Pinned {
    pub fn new(context: &Context, size: usize) -> Result<Self> {
        allocate_buffer(context, true, size).map(|(address, backing)| Self { address, backing })
    }

    pub fn free(self, context: &Context) {
        if let Backing::Buffer { buffer, .. } = &self.backing {
            in_drop(|| _ = unmap_buffer(context, buffer, self.address as *mut c_void));
        }
    }
}

fn new_pages(size: usize) -> Result<Anonymous> {
    Anonymous::new(size).map_err(|_| Error::OutOfMemory)
}

fn allocate_pages(size: usize) -> Result<(u64, Backing)> {
    new_pages(size).map(|pages| (pages.start() as u64, Backing::Pages { _pages: pages }))
}

/// Makes an allocation that lasts as long as the context. No kernel's list is then empty, which not every driver
/// would take in place of an earlier one.
pub fn allocate_anchor(context: &Context) -> Result<()> {
    if let Some(allocations) = &context.allocations {
        let base = allocate_from_driver(context, MemoryKind::Device, ALIGNMENT)?;
        allocations.insert(context, base, Allocation { base, size: 0, leaves_host: false });
    }
    Ok(())
}

fn allocate_from_driver(context: &Context, kind: MemoryKind, size: usize) -> Result<u64> {
    match context.device.strategy {
        Strategy::Usm => allocate_usm(context, kind, size),
        _ => allocate_svm(context, kind != MemoryKind::Device, size),
    }
}

fn allocate_usm(context: &Context, kind: MemoryKind, size: usize) -> Result<u64> {
    let (api, raw, device) = (context.api, context.handle.raw, &context.device);
    let unrestricted = [CL_MEM_FLAGS.into(), CL_MEM_ALLOW_UNRESTRICTED_SIZE_INTEL, 0];
    let properties = if device.lifts_allocation_limit { unrestricted.as_ptr() } else { ptr::null() };
    if kind == MemoryKind::Managed && device.managed == Managed::PagedByDriver {
        rosehip_loader::let_drivers_page();
    }
    // SAFETY: the handles are live, and the properties end with zero.
    let pointer = unsafe {
        match kind {
            MemoryKind::Device => {
                create!(api, extension clDeviceMemAllocINTEL(raw, device.raw, properties, size, 0))
            }
            MemoryKind::Managed if device.managed != Managed::Pinned => {
                create!(api, extension clSharedMemAllocINTEL(raw, device.raw, properties, size, 0))
            }
            _ => create!(api, extension clHostMemAllocINTEL(raw, properties, size, 0)),
        }
    }?;
    Ok(pointer as u64)
}

fn allocate_svm(context: &Context, host_visible: bool, size: usize) -> Result<u64> {
    let mut flags = CL_MEM_READ_WRITE;
    if host_visible && context.device.strategy == Strategy::FineSvm {
        flags |=
            CL_MEM_SVM_FINE_GRAIN_BUFFER | if context.device.svm_atomics { CL_MEM_SVM_ATOMICS } else { 0 };
    }
    // SAFETY: the context is live.
    let address = unsafe { entry!(context.api, clSVMAlloc)?(context.handle.raw, flags, size, 0) } as u64;
    if address == 0 {
        return Err(Error::OutOfMemory);
    }
    Ok(address)
}

/// A plain buffer in device memory, or over `host` if that is not null.
pub fn create_buffer(context: &Context, size: usize, host: *mut c_void) -> Result<Handle> {
    let flags = CL_MEM_READ_WRITE | if host.is_null() { 0 } else { CL_MEM_USE_HOST_PTR };
    // SAFETY: the context is live, and callers keep `host` valid for `size` bytes as long as the buffer.
    unsafe {
        let raw = create!(context.api, clCreateBuffer(context.handle.raw, flags, size, host))?;
        Ok(Handle::new(raw, (*context.api.table).clReleaseMemObject))
    }
}

fn allocate_buffer(context: &Context, host_visible: bool, size: usize) -> Result<(u64, Backing)> {
    let api = context.api;
    let is_cpu = context.device.info.target.processor == Processor::Cpu;
    let pages = is_cpu.then(|| new_pages(size)).transpose()?;
    let buffer = if host_visible && !is_cpu {
        let (raw, location) = (context.handle.raw, CL_MEM_LOCATION_HOST_NV);
        // SAFETY: the context is live.
        unsafe {
            let buffer = create!(api, extension clCreateBufferNV(raw, CL_MEM_READ_WRITE, location, size, ptr::null_mut()))?;
            Handle::new(buffer, (*api.table).clReleaseMemObject)
        }
    } else {
        create_buffer(
            context,
            size,
            pages.as_ref().map_or(ptr::null_mut(), |pages| pages.start() as *mut c_void),
        )?
    };
    let address = boxes::address_of(context, &buffer)?;
    if host_visible {
        let (queue, flags, none) = (context.service_queue()?, CL_MAP_READ | CL_MAP_WRITE, ptr::null_mut());
        // SAFETY: the range is the whole buffer.
        let mapped = unsafe {
            create!(
                api,
                clEnqueueMapBuffer(queue.raw(), buffer.raw, CL_TRUE, flags, 0, size, 0, ptr::null(), none)
            )
        }?;
        if mapped as u64 != address {
            unmap_buffer(context, &buffer, mapped)?;
            return Err(Error::Unsupported("host memory at the same address in kernels"));
        }
    }
    Ok((address, Backing::Buffer { buffer, _pages: pages }))
}

fn unmap_buffer(context: &Context, buffer: &Handle, mapped: *mut c_void) -> Result<()> {
    let queue = context.service_queue()?;
    // SAFETY: the buffer is mapped at this address.
    unsafe {
        call!(
            context.api,
            clEnqueueUnmapMemObject(queue.raw(), buffer.raw, mapped, 0, ptr::null(), ptr::null_mut())
        )
    }?;
    queue.finish()
}

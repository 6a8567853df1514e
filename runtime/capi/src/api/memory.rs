//! Allocating, registering and freeing memory.

use crate::find;
use rosehip_abi::*;
use rosehip_core::memory::{self, MemoryKind, PITCH_ALIGNMENT};
use rosehip_core::{Result, ensure, valid};

pub use {hipHostFree as hipFreeHost, hipHostMalloc as hipHostAlloc, hipMallocHost as hipMemAllocHost};

pub(super) fn allocate(address: Ptr<usize>, kind: MemoryKind, size: usize, flags: u32) -> Result {
    address.set(0)?;
    address.set(find::context()?.allocate(kind, size, flags)? as usize)
}

pub fn hipMalloc(address: Ptr<usize>, size: usize) -> Result {
    allocate(address, MemoryKind::Device, size, 0)
}

pub fn hipExtMallocWithFlags(address: Ptr<usize>, size: usize, flags: u32) -> Result {
    let kind = match flags {
        hipDeviceMallocDefault | hipDeviceMallocContiguous | hipDeviceMallocUncached => MemoryKind::Device,
        hipDeviceMallocFinegrained => MemoryKind::Device,
        hipMallocSignalMemory if size == 8 => MemoryKind::Host,
        _ => return Err(hipErrorInvalidValue),
    };
    allocate(address, kind, size, flags)
}

pub fn hipMallocPitch(address: Ptr<usize>, pitch: Ptr<usize>, width: usize, height: usize) -> Result {
    let row = width.checked_next_multiple_of(PITCH_ALIGNMENT).ok_or(hipErrorInvalidValue)?;
    pitch.required()?;
    hipMalloc(address, row.saturating_mul(height))?;
    pitch.set(if height == 0 { 0 } else { row })
}

pub fn hipMemAllocPitch(
    address: Ptr<usize>,
    pitch: Ptr<usize>,
    width: usize,
    height: usize,
    element: u32,
) -> Result {
    valid(matches!(element, 4 | 8 | 16) && width > 0 && height > 0)?;
    hipMallocPitch(address, pitch, width, height)
}

pub fn hipMalloc3D(pitched: Ptr<hipPitchedPtr>, extent: hipExtent) -> Result {
    let hipExtent { width, height, depth } = extent;
    let pitch = width
        .checked_next_multiple_of(PITCH_ALIGNMENT)
        .filter(|_| !pitched.is_null())
        .ok_or(hipErrorInvalidValue)?;
    let size = pitch.saturating_mul(height).saturating_mul(depth);
    let ptr = find::context()?.allocate(MemoryKind::Device, size, 0)? as usize;
    pitched.set(hipPitchedPtr { ptr, pitch, xsize: width, ysize: height })
}

pub fn hipHostMalloc(address: Ptr<usize>, size: usize, flags: u32) -> Result {
    const COHERENCE: u32 = hipHostMallocCoherent | hipHostMallocNonCoherent;
    const OTHERS: u32 = hipHostMallocPortable
        | hipHostMallocMapped
        | hipHostMallocWriteCombined
        | hipHostMallocNumaUser
        | hipHostMallocUncached;
    valid(flags & !(COHERENCE | OTHERS) == 0 && flags & COHERENCE != COHERENCE)?;
    allocate(address, MemoryKind::Host, size, flags)
}

pub fn hipMallocHost(address: Ptr<usize>, size: usize) -> Result {
    hipHostMalloc(address, size, hipHostMallocDefault)
}

/// Programs free null to start the device.
pub fn hipFree(address: usize) -> Result {
    if address == 0 { find::context()?.check() } else { memory::free(address as u64, false) }
}

pub fn hipHostFree(address: usize) -> Result {
    if address == 0 { Ok(()) } else { memory::free(address as u64, true) }
}

pub fn hipHostRegister(address: usize, size: usize, flags: u32) -> Result {
    const FLAGS: u32 = hipHostRegisterPortable
        | hipHostRegisterMapped
        | hipHostRegisterIoMemory
        | hipHostRegisterReadOnly
        | hipExtHostRegisterUncached;
    valid(flags & !FLAGS == 0 && size > 0 && crate::code_object::is_readable(address, size))?;
    find::context()?.register(find::pointer(address).range(size), flags)
}

pub fn hipHostUnregister(address: usize) -> Result {
    valid(address != 0)?;
    memory::unregister(address as u64)
}

fn host_allocation(address: usize) -> Result<memory::Allocation> {
    memory::find(address as u64)
        .filter(|found| found.kind() != MemoryKind::Device)
        .ok_or(hipErrorInvalidValue)
}

pub fn hipHostGetDevicePointer(device: Ptr<usize>, host: usize, flags: u32) -> Result {
    valid(flags == 0)?;
    ensure(host_allocation(host)?.is_mapped(), hipErrorNotSupported)?;
    device.set(host)
}

pub fn hipHostGetFlags(flags: Ptr<u32>, host: usize) -> Result {
    flags.set(host_allocation(host)?.flags)
}

pub fn hipMemGetInfo(free: Ptr<usize>, total: Ptr<usize>) -> Result {
    let context = find::context()?;
    free.set_optional(context.free_memory() as usize);
    total.set_optional(context.device.properties.totalGlobalMem);
    Ok(())
}

//! Virtual memory management.

use crate::find;
use rosehip_abi::*;
use rosehip_core::memory::mapping::{self, Backing, PHYSICAL, Physical};
use rosehip_core::{Device, Result, ensure, valid};
use std::os::fd::{IntoRawFd, OwnedFd, RawFd};
use std::sync::Arc;

type Handle = hipMemGenericAllocationHandle_t;

fn find_physical(handle: Handle) -> Result<Arc<Physical>> {
    PHYSICAL.get(handle.0).ok_or(hipErrorInvalidValue)
}

fn device_at(location: hipMemLocation) -> Result<&'static Device> {
    valid(location.r#type == hipMemLocationTypeDevice)?;
    find::device(location.id).or(Err(hipErrorInvalidValue))
}

fn device_for(properties: &hipMemAllocationProp) -> Result<&'static Device> {
    valid(matches!(properties.r#type, hipMemAllocationTypePinned | hipMemAllocationTypeUncached))?;
    let device = device_at(properties.location)?;
    ensure(device.has_virtual_memory(), hipErrorNotSupported).map(|()| device)
}

/// Gives the caller the descriptor that `make` returns.
pub(super) fn export(
    descriptor: usize,
    kind: hipMemAllocationHandleType,
    make: impl FnOnce() -> Result<OwnedFd>,
) -> Result {
    valid(descriptor != 0 && kind == hipMemHandleTypePosixFileDescriptor)?;
    find::typed(descriptor).set(make()?.into_raw_fd())
}

/// The handle is the descriptor itself, as in HIP 7 and CUDA, or a pointer to it, as in HIP 6.
pub(super) fn import<T>(
    handle: usize,
    kind: hipMemAllocationHandleType,
    open: impl Fn(RawFd) -> Result<T>,
) -> Result<T> {
    valid(kind == hipMemHandleTypePosixFileDescriptor)?;
    let pointed_to =
        || valid(crate::code_object::is_readable(handle, 4)).and_then(|()| find::typed(handle).get());
    // ROCm reads only an `int`'s worth of the handle, and programs leave the rest undefined.
    open(handle as i32).or_else(|error| open(pointed_to().or(Err(error))?))
}

pub fn hipMemGetAllocationGranularity(
    size: Ptr<usize>,
    properties: Ptr<hipMemAllocationProp>,
    option: hipMemAllocationGranularity_flags,
) -> Result {
    let device = valid(option.is_valid()).and(device_for(&properties.get()?))?;
    size.set(mapping::granularity(device)?)
}

pub fn hipMemAddressReserve(
    address: Ptr<usize>,
    size: usize,
    align: usize,
    wish: usize,
    flags: u64,
) -> Result {
    valid(flags == 0 && !address.is_null())?;
    ensure(find::devices()?.iter().any(Device::has_virtual_memory), hipErrorNotSupported)?;
    address.set(mapping::reserve(size, align, wish as u64)? as usize)
}

pub fn hipMemAddressFree(address: usize, size: usize) -> Result {
    mapping::unreserve(address as u64, size)
}

pub fn hipMemCreate(
    handle: Ptr<Handle>,
    size: usize,
    properties: Ptr<hipMemAllocationProp>,
    flags: u64,
) -> Result {
    valid(flags == 0 && !handle.is_null())?;
    let properties = properties.get()?;
    handle.set(hipMemGenericAllocationHandle_t(Physical::create(device_for(&properties)?, properties, size)?))
}

pub fn hipMemRelease(handle: Handle) -> Result {
    Physical::release(handle.0)
}

pub fn hipMemRetainAllocationHandle(handle: Ptr<Handle>, address: usize) -> Result {
    handle.required()?.set(hipMemGenericAllocationHandle_t(Physical::retain_at(address as u64)?))
}

pub fn hipMemGetAllocationPropertiesFromHandle(
    properties: Ptr<hipMemAllocationProp>,
    handle: Handle,
) -> Result {
    properties.set(find_physical(handle)?.properties)
}

pub fn hipMemMap(address: usize, size: usize, offset: usize, handle: Handle, flags: u64) -> Result {
    valid(flags == 0)?;
    find_physical(handle)?.map(address as u64, size, offset)
}

pub fn hipMemUnmap(address: usize, size: usize) -> Result {
    mapping::unmap(address as u64, size)
}

pub fn hipMemSetAccess(address: usize, size: usize, list: Ptr<hipMemAccessDesc>, count: usize) -> Result {
    valid(count > 0)?;
    (0..count).try_for_each(|index| {
        let access = list.element(index).get()?;
        valid(access.flags.is_valid())?;
        mapping::set_access(address as u64, size, device_at(access.location)?, access.flags)
    })
}

pub fn hipMemGetAccess(flags: Ptr<u64>, location: Ptr<hipMemLocation>, address: usize) -> Result {
    flags.set(mapping::access(address as u64, device_at(location.get()?)?)?.0.into())
}

pub fn hipMemExportToShareableHandle(
    descriptor: usize,
    handle: Handle,
    kind: hipMemAllocationHandleType,
    flags: u64,
) -> Result {
    valid(flags == 0)?;
    export(descriptor, kind, || find_physical(handle)?.backing.export())
}

pub fn hipMemImportFromShareableHandle(
    handle: Ptr<Handle>,
    shareable: usize,
    kind: hipMemAllocationHandleType,
) -> Result {
    let device = handle.required().and(find::current_device())?;
    let properties = hipMemAllocationProp {
        r#type: hipMemAllocationTypePinned,
        u: hipMemAllocationProp_u { requestedHandleTypes: kind },
        location: hipMemLocation { r#type: hipMemLocationTypeDevice, id: device.ordinal },
        ..Default::default()
    };
    let backing = import(shareable, kind, |descriptor| Backing::import(device, descriptor))?;
    handle.set(hipMemGenericAllocationHandle_t(Physical::handle_for(device, properties, backing)))
}

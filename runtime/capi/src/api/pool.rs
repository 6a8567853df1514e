//! Stream-ordered allocation.

use crate::find::{self, typed};
use rosehip_abi::*;
use rosehip_core::memory::{POOLS, Pool};
use rosehip_core::stream::Stream;
use rosehip_core::{Device, Result, ensure, valid};
use std::sync::Arc;

pub(super) fn find_pool(handle: hipMemPool_t) -> Result<Arc<Pool>> {
    POOLS.get(handle.0).ok_or(hipErrorInvalidValue)
}

fn find_stream(handle: hipStream_t) -> Result<Arc<Stream>> {
    find::stream(handle)
        .map_err(|error| if error == hipErrorContextIsDestroyed { hipErrorInvalidHandle } else { error })
}

fn device_at(location: hipMemLocation) -> Result<&'static Device> {
    valid(location.r#type == hipMemLocationTypeDevice)?;
    find::device(location.id)
}

/// The device of a pool with these properties.
pub(super) fn pool_device(properties: &hipMemPoolProps) -> Result<&'static Device> {
    valid(properties.allocType == hipMemAllocationTypePinned)?;
    device_at(properties.location).or(Err(hipErrorInvalidValue))
}

pub fn hipMallocAsync(address: Ptr<usize>, size: usize, stream: hipStream_t) -> Result {
    let stream = address.required().and(find_stream(stream))?;
    address.set(stream.context.current_pool()?.allocate(size, &stream)? as usize)
}

pub fn hipMallocFromPoolAsync(
    address: Ptr<usize>,
    size: usize,
    pool: hipMemPool_t,
    stream: hipStream_t,
) -> Result {
    address.required()?.set(find_pool(pool)?.allocate(size, &find_stream(stream)?)? as usize)
}

pub fn hipFreeAsync(address: usize, stream: hipStream_t) -> Result {
    let stream = find_stream(stream)?;
    if address == 0 { Ok(()) } else { stream.free(address as u64) }
}

pub fn hipMemPoolCreate(pool: Ptr<hipMemPool_t>, properties: Ptr<hipMemPoolProps>) -> Result {
    let properties = pool.required().and(properties.get())?;
    let device = pool_device(&properties)?;
    ensure(
        properties.handleTypes.0 & !device.properties.memoryPoolSupportedHandleTypes == 0,
        hipErrorNotSupported,
    )?;
    let shareable = properties.handleTypes != hipMemHandleTypeNone;
    pool.set(hipMemPool_t(device.context()?.create_pool(properties.maxSize as u64, shareable)?.id))
}

pub fn hipMemPoolDestroy(pool: hipMemPool_t) -> Result {
    find_pool(pool)?.destroy()
}

pub fn hipDeviceGetDefaultMemPool(pool: Ptr<hipMemPool_t>, ordinal: i32) -> Result {
    pool.required()?.set(hipMemPool_t(find::device(ordinal)?.context()?.default_pool()?.id))
}

pub fn hipDeviceGetMemPool(pool: Ptr<hipMemPool_t>, ordinal: i32) -> Result {
    pool.required()?
        .set(hipMemPool_t(find::device(ordinal).or(Err(hipErrorInvalidValue))?.context()?.current_pool()?.id))
}

pub fn hipDeviceSetMemPool(ordinal: i32, pool: hipMemPool_t) -> Result {
    let pool = find_pool(pool)?;
    valid(pool.context.device.ordinal == ordinal).map(|()| pool.make_current())
}

pub fn hipMemPoolTrimTo(pool: hipMemPool_t, bytes: usize) -> Result {
    let pool = find_pool(pool)?;
    pool.trim_to(bytes as u64);
    pool.context.release_spare_memory();
    Ok(())
}

/// The reuse policies are `int`s, and the other attributes 64 bits wide.
fn is_policy(attribute: hipMemPoolAttr) -> bool {
    attribute.0 < hipMemPoolAttrReleaseThreshold.0
}

pub fn hipMemPoolGetAttribute(pool: hipMemPool_t, attribute: hipMemPoolAttr, value: usize) -> Result {
    let number = find_pool(pool)?.attribute(attribute)?;
    if is_policy(attribute) { typed(value).set(number as u32) } else { typed(value).set(number) }
}

pub fn hipMemPoolSetAttribute(pool: hipMemPool_t, attribute: hipMemPoolAttr, value: usize) -> Result {
    valid(attribute.is_valid())?;
    let number = if is_policy(attribute) { typed::<u32>(value).get()?.into() } else { typed(value).get()? };
    find_pool(pool)?.set_attribute(attribute, number)
}

pub fn hipMemPoolSetAccess(pool: hipMemPool_t, list: Ptr<hipMemAccessDesc>, count: usize) -> Result {
    let pool = find_pool(pool)?;
    ensure(count <= find::devices()?.len(), hipErrorInvalidDevice)?;
    list.to_vec(count)?.into_iter().try_for_each(|access| {
        valid(access.flags.is_valid())?;
        pool.set_access(device_at(access.location)?, access.flags)
    })
}

pub fn hipMemPoolGetAccess(
    flags: Ptr<hipMemAccessFlags>,
    pool: hipMemPool_t,
    location: Ptr<hipMemLocation>,
) -> Result {
    flags.set(find_pool(pool)?.access(device_at(location.get()?).or(Err(hipErrorInvalidValue))?))
}

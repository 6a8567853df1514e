//! Managed memory, and advice on it.

use super::memory::allocate;
use crate::find;
use rosehip_abi::*;
use rosehip_core::memory::{self, Allocation, Hint, Lookup, MemoryKind};
use rosehip_core::{Device, Result, valid};
use std::ops::Range;

pub fn hipMallocManaged(address: Ptr<usize>, size: usize, flags: u32) -> Result {
    valid(size > 0 && (flags == hipMemAttachGlobal || flags == hipMemAttachHost))?;
    allocate(address, MemoryKind::Managed, size, flags)?;
    // ROCm gives each allocation fresh pages, so its programs leave small flags and counters unset. Only on a CPU is
    // it sure to be cheap for the host to write them.
    const SMALL: usize = 256;
    if size <= SMALL && find::current_device()?.properties.hostNativeAtomicSupported != 0 {
        find::typed::<u8>(address.get()?).set_all(std::iter::repeat_n(0, size))?;
    }
    Ok(())
}

/// At least one byte, all in one allocation.
fn span(address: usize, size: usize) -> Result<(Allocation, Range<u64>)> {
    let allocation = memory::find(address as u64).ok_or(hipErrorInvalidValue)?;
    let range = address as u64..(address as u64).saturating_add(size as u64);
    valid(size > 0 && range.end <= allocation.range().end).map(|()| (allocation, range))
}

fn managed_span(address: usize, size: usize) -> Result<(Allocation, Range<u64>)> {
    span(address, size).and_then(|span| valid(span.0.kind() == MemoryKind::Managed).map(|()| span))
}

/// The program's own memory, where the device can use that. It takes any hint, and keeps none.
fn is_reachable_pageable(address: usize, device: &Device) -> bool {
    device.properties.pageableMemoryAccess != 0 && matches!(memory::lookup(address as u64), Lookup::Foreign)
}

/// A device's number, or the host's.
fn processor(ordinal: i32) -> Result<i32> {
    if ordinal == hipCpuDeviceId { Ok(ordinal) } else { find::device(ordinal).map(|_| ordinal) }
}

fn processor_at(location: hipMemLocation) -> Result<i32> {
    match location.r#type {
        hipMemLocationTypeDevice => find::device(location.id).map(|device| device.ordinal),
        hipMemLocationTypeHost | hipMemLocationTypeHostNuma | hipMemLocationTypeHostNumaCurrent => {
            Ok(hipCpuDeviceId)
        }
        _ => Err(hipErrorInvalidValue),
    }
}

pub fn hipMemPrefetchAsync(address: usize, size: usize, ordinal: i32, stream: hipStream_t) -> Result {
    valid(address != 0 && size > 0)?;
    let (target, stream) = (processor(ordinal)?, find::stream(stream)?);
    if is_reachable_pageable(address, stream.context.device) {
        return Ok(());
    }
    span(address, size).and_then(|(allocation, range)| allocation.prefetch(range, target, &stream))
}

pub fn hipMemPrefetchAsync_v2(
    address: usize,
    size: usize,
    to: hipMemLocation,
    flags: u32,
    stream: hipStream_t,
) -> Result {
    valid(flags == 0)?;
    hipMemPrefetchAsync(address, size, processor_at(to)?, stream)
}

pub fn hipMemAdvise(address: usize, size: usize, advice: hipMemoryAdvise, ordinal: i32) -> Result {
    valid(address != 0 && size > 0)?;
    let (hint, value) = match advice {
        hipMemAdviseSetReadMostly => (Hint::ReadMostly, Some(1)),
        hipMemAdviseUnsetReadMostly => (Hint::ReadMostly, None),
        hipMemAdviseSetPreferredLocation => (Hint::PreferredLocation, Some(processor(ordinal)?)),
        hipMemAdviseUnsetPreferredLocation => (Hint::PreferredLocation, None),
        hipMemAdviseSetAccessedBy => (Hint::AccessedBy(processor(ordinal)?), Some(1)),
        hipMemAdviseUnsetAccessedBy => (Hint::AccessedBy(processor(ordinal)?), None),
        hipMemAdviseSetCoarseGrain => (Hint::CoarseGrain, Some(1)),
        hipMemAdviseUnsetCoarseGrain => (Hint::CoarseGrain, None),
        _ => return Err(hipErrorInvalidValue),
    };
    if is_reachable_pageable(address, find::current_device()?) {
        return Ok(());
    }
    let (allocation, range) = span(address, size)?;
    valid(allocation.kind() != MemoryKind::Device).and_then(|()| allocation.advise(hint, range, value))
}

pub fn hipMemAdvise_v2(
    address: usize,
    size: usize,
    advice: hipMemoryAdvise,
    location: hipMemLocation,
) -> Result {
    hipMemAdvise(address, size, advice, processor_at(location)?)
}

pub fn hipMemRangeGetAttribute(
    data: usize,
    data_size: usize,
    attribute: hipMemRangeAttribute,
    address: usize,
    size: usize,
) -> Result {
    let (allocation, range) = if attribute == hipMemRangeAttributeCoherencyMode {
        span(address, size)?
    } else {
        managed_span(address, size)?
    };
    let (out, hint) = (find::typed::<i32>(data), |hint| allocation.hint(hint, range.clone()));
    if attribute == hipMemRangeAttributeAccessedBy {
        valid(data_size > 0 && data_size.is_multiple_of(4))?;
        let processors = (0..find::devices()?.len() as i32).chain([hipCpuDeviceId]);
        let users = processors.filter(|&ordinal| hint(Hint::AccessedBy(ordinal)).is_some());
        return out.set_all(users.chain(std::iter::repeat(hipInvalidDeviceId)).take(data_size / 4));
    }
    valid(data_size == 4)?;
    out.set(match attribute {
        hipMemRangeAttributeReadMostly => hint(Hint::ReadMostly).unwrap_or(0),
        hipMemRangeAttributePreferredLocation => hint(Hint::PreferredLocation).unwrap_or(hipInvalidDeviceId),
        hipMemRangeAttributeLastPrefetchLocation => hint(Hint::LastPrefetch).unwrap_or(hipInvalidDeviceId),
        hipMemRangeAttributeCoherencyMode => {
            let coherent = allocation.context().device.properties.concurrentManagedAccess != 0
                && hint(Hint::CoarseGrain).is_none()
                && match allocation.kind() {
                    MemoryKind::Device => allocation.flags == hipDeviceMallocFinegrained,
                    _ => allocation.flags & hipHostMallocNonCoherent == 0,
                };
            (if coherent { hipMemRangeCoherencyModeFineGrain } else { hipMemRangeCoherencyModeCoarseGrain }).0
                as i32
        }
        _ => return Err(hipErrorInvalidValue),
    })
}

pub fn hipMemRangeGetAttributes(
    data: Ptr<usize>,
    data_sizes: Ptr<usize>,
    attributes: Ptr<hipMemRangeAttribute>,
    count: usize,
    address: usize,
    size: usize,
) -> Result {
    valid(count > 0)?;
    (0..count).try_for_each(|index| {
        let (data, data_size) = (data.element(index).get()?, data_sizes.element(index).get()?);
        hipMemRangeGetAttribute(data, data_size, attributes.element(index).get()?, address, size)
    })
}

/// Every stream can use all managed memory, so a valid request is met already.
pub fn hipStreamAttachMemAsync(stream: hipStream_t, address: usize, size: usize, flags: u32) -> Result {
    valid(matches!(flags, hipMemAttachGlobal | hipMemAttachHost | hipMemAttachSingle) && address != 0)?;
    valid(flags != hipMemAttachSingle || stream.0 != 0)?;
    let stream = find::stream(stream)?;
    match memory::find(address as u64) {
        Some(allocation) => {
            valid(allocation.kind() == MemoryKind::Managed && (size == 0 || size == allocation.size))
        }
        None => valid(size > 0 && stream.context.device.properties.pageableMemoryAccess != 0),
    }
}

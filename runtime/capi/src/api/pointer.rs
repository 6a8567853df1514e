//! What a pointer points into.

use super::context::handle_of;
use crate::find::{self, typed};
use rosehip_abi::*;
use rosehip_core::memory::{self, Allocation, Hint, MemoryKind};
use rosehip_core::texture::ARRAYS;
use rosehip_core::{Result, valid};

fn memory_type(allocation: &Allocation) -> hipMemoryType {
    match allocation.kind() {
        MemoryKind::Device => hipMemoryTypeDevice,
        MemoryKind::Host => hipMemoryTypeHost,
        MemoryKind::Managed => hipMemoryTypeManaged,
    }
}

pub fn hipPointerGetAttributes(attributes: Ptr<hipPointerAttribute_t>, address: usize) -> Result {
    find::devices()?;
    attributes.set(match memory::find(address as u64) {
        None => hipPointerAttribute_t { device: hipInvalidDeviceId, ..Default::default() },
        Some(allocation) => hipPointerAttribute_t {
            r#type: memory_type(&allocation),
            device: allocation.context().device.ordinal,
            devicePointer: if allocation.is_mapped() { address } else { 0 },
            hostPointer: if allocation.kind() == MemoryKind::Device { 0 } else { address },
            isManaged: (allocation.kind() == MemoryKind::Managed).into(),
            allocationFlags: allocation.flags,
        },
    })
}

pub fn hipPointerGetAttribute(data: usize, attribute: hipPointer_attribute, address: usize) -> Result {
    if attribute == HIP_POINTER_ATTRIBUTE_MEMORY_TYPE && ARRAYS.get(address).is_some() {
        return typed(data).set(hipMemoryTypeArray);
    }
    let allocation = memory::find(address as u64).filter(|_| data != 0).ok_or(hipErrorInvalidValue)?;
    let device = allocation.context().device;
    let (wide, narrow) = (|value: usize| typed(data).set(value), |value: u32| typed(data).set(value));
    match attribute {
        HIP_POINTER_ATTRIBUTE_CONTEXT => wide(handle_of(device).0),
        HIP_POINTER_ATTRIBUTE_MEMORY_TYPE => narrow(memory_type(&allocation).0),
        HIP_POINTER_ATTRIBUTE_DEVICE_POINTER if allocation.is_mapped() => wide(address),
        HIP_POINTER_ATTRIBUTE_HOST_POINTER if allocation.kind() != MemoryKind::Device => wide(address),
        HIP_POINTER_ATTRIBUTE_SYNC_MEMOPS => narrow(allocation.has_synchronous_operations().into()),
        // As on ROCm, it takes 32 bits.
        HIP_POINTER_ATTRIBUTE_BUFFER_ID => narrow((allocation.id >> 4) as u32),
        HIP_POINTER_ATTRIBUTE_IS_MANAGED => narrow((allocation.kind() == MemoryKind::Managed).into()),
        HIP_POINTER_ATTRIBUTE_DEVICE_ORDINAL => narrow(device.ordinal as u32),
        HIP_POINTER_ATTRIBUTE_RANGE_START_ADDR => wide(allocation.address as usize),
        HIP_POINTER_ATTRIBUTE_RANGE_SIZE => wide(allocation.size),
        HIP_POINTER_ATTRIBUTE_MAPPED => narrow(allocation.is_mapped().into()),
        HIP_POINTER_ATTRIBUTE_ACCESS_FLAGS => narrow(allocation.flags),
        HIP_POINTER_ATTRIBUTE_MEMPOOL_HANDLE => wide(allocation.pool().map_or(0, |pool| pool.id)),
        HIP_POINTER_ATTRIBUTE_P2P_TOKENS
        | HIP_POINTER_ATTRIBUTE_IS_LEGACY_HIP_IPC_CAPABLE
        | HIP_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES
        | HIP_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE => Err(hipErrorNotSupported),
        _ => Err(hipErrorInvalidValue),
    }
}

pub fn hipDrvPointerGetAttributes(
    count: u32,
    attributes: Ptr<hipPointer_attribute>,
    data: Ptr<usize>,
    address: usize,
) -> Result {
    valid(count > 0 && address != 0)?;
    let pairs = attributes.to_vec(count as usize)?.into_iter().zip(data.to_vec(count as usize)?);
    for (attribute, data) in pairs {
        valid(attribute.is_valid() && data != 0)?;
        // Unlike the call for one attribute, this one passes over those that the pointer lacks.
        let _lacking = hipPointerGetAttribute(data, attribute, address);
    }
    Ok(())
}

pub fn hipPointerSetAttribute(value: usize, attribute: hipPointer_attribute, address: usize) -> Result {
    valid(attribute == HIP_POINTER_ATTRIBUTE_SYNC_MEMOPS && address != 0)?;
    let enabled = typed::<u8>(value).get()? != 0;
    let allocation = memory::find(address as u64).ok_or(hipErrorInvalidDevicePointer)?;
    allocation.set_hint(Hint::Synchronous, allocation.range(), enabled.then_some(1));
    Ok(())
}

pub fn hipMemGetAddressRange(base: Ptr<usize>, size: Ptr<usize>, address: usize) -> Result {
    let allocation = memory::find(address as u64).ok_or(hipErrorNotFound)?;
    base.set_optional(allocation.address as usize);
    size.set_optional(allocation.size);
    Ok(())
}

pub fn hipMemPtrGetInfo(address: usize, size: Ptr<usize>) -> Result {
    size.set(if address == 0 { 0 } else { memory::find(address as u64).ok_or(hipErrorInvalidValue)?.size })
}

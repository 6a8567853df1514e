//! Allocations, pools and pointers' attributes, where CUDA differs from HIP.

use super::context::owner_on;
use crate::api;
use crate::find::{self, typed};
use rosehip_abi::cuda::*;
use rosehip_abi::*;
use rosehip_core::memory::{self, MemoryKind};
use rosehip_core::texture::Format;
use rosehip_core::{Result, ensure, valid};

/// Unlike the runtime API, the driver's refuses a size of zero.
pub fn cuMemAlloc(address: Ptr<usize>, size: usize) -> Result {
    valid(size > 0).and_then(|()| api::hipMalloc(address, size))
}

pub fn cudaMallocManaged(address: Ptr<usize>, size: usize, flags: u32) -> Result {
    if size == 0 { address.set(0) } else { api::hipMallocManaged(address, size, flags) }
}

pub fn cudaMalloc3DArray(
    array: Ptr<hipArray_t>,
    format: Ptr<hipChannelFormatDesc>,
    extent: hipExtent,
    flags: u32,
) -> Result {
    Format::from_channels(format.get()?).or(Err(hipErrorInvalidChannelDescriptor))?;
    api::hipMalloc3DArray(array, format, extent, flags)
}

pub fn cudaMallocArray(
    array: Ptr<hipArray_t>,
    format: Ptr<hipChannelFormatDesc>,
    width: usize,
    height: usize,
    flags: u32,
) -> Result {
    cudaMalloc3DArray(array, format, hipExtent { width, height, depth: 0 }, flags)
}

pub fn cudaFreeArray(array: hipArray_t) -> Result {
    if array.0 == 0 { Ok(()) } else { api::hipFreeArray(array) }
}

pub fn cudaFreeMipmappedArray(mipmap: hipMipmappedArray_t) -> Result {
    if mipmap.0 == 0 { Ok(()) } else { api::hipFreeMipmappedArray(mipmap) }
}

/// Only devices have pools, and only of pinned memory.
fn pool_device(location: Ptr<hipMemLocation>, kind: hipMemAllocationType) -> Result<i32> {
    let location = location.get()?;
    ensure(
        location.r#type == hipMemLocationTypeDevice && kind == hipMemAllocationTypePinned,
        hipErrorNotSupported,
    )?;
    Ok(location.id)
}

pub fn cudaMemGetDefaultMemPool(
    pool: Ptr<hipMemPool_t>,
    location: Ptr<hipMemLocation>,
    kind: hipMemAllocationType,
) -> Result {
    api::hipDeviceGetDefaultMemPool(pool, pool_device(location, kind)?)
}

pub fn cudaMemGetMemPool(
    pool: Ptr<hipMemPool_t>,
    location: Ptr<hipMemLocation>,
    kind: hipMemAllocationType,
) -> Result {
    api::hipDeviceGetMemPool(pool, pool_device(location, kind)?)
}

pub fn cudaMemSetMemPool(
    location: Ptr<hipMemLocation>,
    kind: hipMemAllocationType,
    pool: hipMemPool_t,
) -> Result {
    api::hipDeviceSetMemPool(pool_device(location, kind)?, pool)
}

/// The size of an attribute's value.
fn size_of_attribute(attribute: hipPointer_attribute) -> Result<usize> {
    Ok(match attribute {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE
        | CU_POINTER_ATTRIBUTE_SYNC_MEMOPS
        | CU_POINTER_ATTRIBUTE_IS_MANAGED
        | CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL
        | CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE
        | CU_POINTER_ATTRIBUTE_MAPPED
        | CU_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE
        | CU_POINTER_ATTRIBUTE_ACCESS_FLAGS
        | CU_POINTER_ATTRIBUTE_IS_HW_DECOMPRESS_CAPABLE => size_of::<u32>(),
        _ => valid((1..=CU_POINTER_ATTRIBUTE_MEMORY_BLOCK_ID.0).contains(&attribute.0))
            .map(|()| size_of::<u64>())?,
    })
}

pub fn cuPointerGetAttribute(data: usize, attribute: hipPointer_attribute, address: usize) -> Result {
    find::devices()?;
    let allocation = memory::find(address as u64).ok_or(hipErrorInvalidValue)?;
    match attribute {
        CU_POINTER_ATTRIBUTE_CONTEXT => typed(data).set(owner_on(allocation.context().device)?),
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE if allocation.kind() == MemoryKind::Host => {
            typed(data).set(CU_MEMORYTYPE_HOST)
        }
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE => typed(data).set(CU_MEMORYTYPE_DEVICE),
        CU_POINTER_ATTRIBUTE_BUFFER_ID => typed(data).set(allocation.id as u64),
        CU_POINTER_ATTRIBUTE_ACCESS_FLAGS => typed(data).set(CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE),
        CU_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE | CU_POINTER_ATTRIBUTE_IS_HW_DECOMPRESS_CAPABLE => {
            typed(data).set(0_u32)
        }
        _ => api::hipPointerGetAttribute(data, attribute, address),
    }
}

/// Unlike the call for one attribute, this one gives a blank value for each that the pointer lacks.
pub fn cuPointerGetAttributes(
    count: u32,
    attributes: Ptr<hipPointer_attribute>,
    data: Ptr<usize>,
    address: usize,
) -> Result {
    for index in 0..count as usize {
        let (attribute, data) = (attributes.element(index).get()?, data.element(index).get()?);
        match cuPointerGetAttribute(data, attribute, address) {
            Ok(()) => {}
            Err(_) if attribute == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL => {
                typed(data).set(CU_DEVICE_INVALID)?
            }
            Err(_) => typed(data).set_all(std::iter::repeat_n(0_u8, size_of_attribute(attribute)?))?,
        }
    }
    Ok(())
}

pub fn cuSurfObjectCreate(surface: Ptr<hipSurfaceObject_t>, resource: Ptr<HIP_RESOURCE_DESC>) -> Result {
    valid(resource.get()?.resType == HIP_RESOURCE_TYPE_ARRAY)?;
    // For an array, the runtime API's description is laid out in the same way.
    api::hipCreateSurfaceObject(surface, typed(resource.address()))
}

//! Devices' attributes and limits, versions, and finding the driver API's functions by name.

use super::convert::Convert;
use super::exports::DRIVER_FUNCTIONS;
use crate::{api, find, thread};
use rosehip_abi::cuda::*;
use rosehip_abi::*;
use rosehip_core::texture::{Format, MAX_LINEAR};
use rosehip_core::{Result, valid};

pub use cudaDeviceGetAttribute as cuDeviceGetAttribute;

pub fn cudaRuntimeGetVersion(version: Ptr<i32>) -> Result {
    version.set(VERSION as i32)
}

pub fn cudaInitDevice(ordinal: i32, device_flags: u32, flags: u32) -> Result {
    valid(flags <= cudaInitDeviceFlagsAreValid)?;
    if flags == cudaInitDeviceFlagsAreValid {
        api::hipDevicePrimaryCtxSetFlags(ordinal, device_flags)?;
    }
    find::device(ordinal)?.context().map(drop)
}

/// Programs test for `cudaDeviceMapHost`, which is always set.
pub fn cudaGetDeviceFlags(flags: Ptr<u32>) -> Result {
    flags.set(find::result_of(api::hipGetDeviceFlags)? | cudaDeviceMapHost)
}

/// The two APIs give an attribute the same number.
pub fn cudaDeviceGetAttribute(value: Ptr<i32>, attribute: cudaDeviceAttr, ordinal: i32) -> Result {
    let device = value.required().and(find::device(ordinal))?;
    valid((1..CU_DEVICE_ATTRIBUTE_MAX.0).contains(&attribute.0))?;
    if let Ok(in_hip) = attribute.convert() {
        return value.set(device.attribute(in_hip)?);
    }
    let it = &device.properties;
    // Each of these arrays has one attribute for each element, numbered in a row.
    let sizes: [(cudaDeviceAttr, &[i32]); 16] = [
        (cudaDevAttrMaxTexture1DLayeredWidth, &it.maxTexture1DLayered),
        (cudaDevAttrMaxTexture1DMipmappedWidth, &[it.maxTexture1DMipmap]),
        (cudaDevAttrMaxTexture2DGatherWidth, &it.maxTexture2DGather),
        (cudaDevAttrMaxTexture2DLayeredWidth, &it.maxTexture2DLayered),
        (cudaDevAttrMaxTexture2DLinearWidth, &it.maxTexture2DLinear),
        (cudaDevAttrMaxTexture2DMipmappedWidth, &it.maxTexture2DMipmap),
        (cudaDevAttrMaxTexture3DWidthAlt, &it.maxTexture3DAlt),
        (cudaDevAttrMaxTextureCubemapWidth, &[it.maxTextureCubemap]),
        (cudaDevAttrMaxTextureCubemapLayeredWidth, &it.maxTextureCubemapLayered),
        (cudaDevAttrMaxSurface1DWidth, &[it.maxSurface1D]),
        (cudaDevAttrMaxSurface2DWidth, &it.maxSurface2D),
        (cudaDevAttrMaxSurface3DWidth, &it.maxSurface3D),
        (cudaDevAttrMaxSurface1DLayeredWidth, &it.maxSurface1DLayered),
        (cudaDevAttrMaxSurface2DLayeredWidth, &it.maxSurface2DLayered),
        (cudaDevAttrMaxSurfaceCubemapWidth, &[it.maxSurfaceCubemap]),
        (cudaDevAttrMaxSurfaceCubemapLayeredWidth, &it.maxSurfaceCubemapLayered),
    ];
    if let Some(&size) =
        sizes.iter().find_map(|(first, sizes)| sizes.get(attribute.0.checked_sub(first.0)? as usize))
    {
        return value.set(size);
    }
    value.set(match attribute {
        CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED
        | CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED => {
            device.attribute(hipDeviceAttributeVirtualMemoryManagementSupported)?
        }
        CU_DEVICE_ATTRIBUTE_IPC_EVENT_SUPPORTED => it.ipcEventSupported,
        CU_DEVICE_ATTRIBUTE_CAN_TEX2D_GATHER
        | CU_DEVICE_ATTRIBUTE_CAN_USE_64_BIT_STREAM_MEM_OPS
        | CU_DEVICE_ATTRIBUTE_CAN_USE_STREAM_WAIT_VALUE_NOR
        | CU_DEVICE_ATTRIBUTE_MEM_SYNC_DOMAIN_COUNT => 1,
        CU_DEVICE_ATTRIBUTE_NUMA_ID | CU_DEVICE_ATTRIBUTE_HOST_NUMA_ID => -1,
        // The rest are features that no device has here.
        _ => 0,
    })
}

pub fn cuDeviceGetTexture1DLinearMaxWidth(
    width: Ptr<usize>,
    format: hipArray_Format,
    channels: u32,
    ordinal: i32,
) -> Result {
    Format::from_driver(format, channels).and(find::device(ordinal))?;
    width.set(MAX_LINEAR)
}

/// These limits are hints to NVIDIA's L2 cache, which no driver takes.
fn is_cache_hint(limit: hipLimit_t) -> bool {
    limit == cudaLimitMaxL2FetchGranularity || limit == cudaLimitPersistingL2CacheSize
}

pub fn cudaDeviceGetLimit(value: Ptr<usize>, limit: hipLimit_t) -> Result {
    if is_cache_hint(limit) { value.set(0) } else { api::hipDeviceGetLimit(value, limit) }
}

pub fn cudaDeviceSetLimit(limit: hipLimit_t, value: usize) -> Result {
    if is_cache_hint(limit) { find::devices().map(drop) } else { api::hipDeviceSetLimit(limit, value) }
}

/// No line of the cache persists, so there is none to reset.
pub fn cudaCtxResetPersistingL2Cache() -> Result {
    find::devices().map(drop)
}

/// One form of a function of the driver API.
pub struct DriverFunction {
    /// Without `_v2` or the like.
    pub name: &'static str,
    /// The version of the driver that brought this form.
    pub since: u32,
    pub legacy: *const (),
    pub per_thread: *const (),
}

/// Finds the newest form that `version` has. That there is none is no error.
pub fn cuGetProcAddress(
    name: Ptr<u8>,
    address: Ptr<usize>,
    version: u32,
    flags: u64,
    found: Ptr<hipDriverEntryPointQueryResult>,
) -> Result {
    let per_thread = match CUdriverProcAddress_flags_enum(flags.convert()?) {
        CU_GET_PROC_ADDRESS_DEFAULT => thread::with(|state| state.per_thread_default.get()),
        CU_GET_PROC_ADDRESS_LEGACY_STREAM => false,
        CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM => true,
        _ => return Err(hipErrorInvalidValue),
    };
    let name = name.c_str()?.to_bytes();
    let forms = || DRIVER_FUNCTIONS.iter().filter(|form| form.name.as_bytes() == name);
    let form = forms().filter(|form| form.since <= version).max_by_key(|form| form.since);
    found.set_optional(match (form, forms().next()) {
        (Some(_), _) => CU_GET_PROC_ADDRESS_SUCCESS,
        (None, Some(_)) => CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT,
        (None, None) => CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND,
    });
    address.set(form.map_or(0, |form| if per_thread { form.per_thread } else { form.legacy } as usize))
}

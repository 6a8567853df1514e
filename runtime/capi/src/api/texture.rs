//! Texture and surface objects. The driver-style structs are converted to and from the runtime's.

use crate::find;
use rosehip_abi::*;
use rosehip_core::texture::{ARRAYS, Format, MAX_LINEAR, Resource, SURFACES, TEXTURES, Texture};
use rosehip_core::{Result, ensure};
use std::sync::Arc;

pub use hipDestroyTextureObject as hipTexObjectDestroy;

fn find_texture(handle: hipTextureObject_t) -> Result<Arc<Texture>> {
    TEXTURES.get(handle.0).ok_or(hipErrorInvalidValue)
}

fn read_resource(it: hipResourceDesc) -> Result<Resource> {
    // SAFETY: every form is plain numbers.
    let (array, mipmap, linear, pitched) =
        unsafe { (it.res.array, it.res.mipmap, it.res.linear, it.res.pitch2D) };
    Ok(match it.resType {
        hipResourceTypeArray => Resource::Array(array.array.0),
        hipResourceTypeMipmappedArray => Resource::Mipmap(mipmap.mipmap.0),
        hipResourceTypeLinear => Resource::Linear {
            address: linear.devPtr,
            format: Format::from_channels(linear.desc)?,
            size: linear.sizeInBytes,
        },
        hipResourceTypePitch2D => {
            let hipResourceDesc_res_pitch2D { devPtr: address, desc, width, height, pitchInBytes: pitch } =
                pitched;
            Resource::Pitched { address, format: Format::from_channels(desc)?, width, height, pitch }
        }
        _ => return Err(hipErrorInvalidValue),
    })
}

fn read_driver_resource(it: HIP_RESOURCE_DESC) -> Result<Resource> {
    // SAFETY: every form is plain numbers.
    let (array, mipmap, linear, pitched) =
        unsafe { (it.res.array, it.res.mipmap, it.res.linear, it.res.pitch2D) };
    Ok(match it.resType {
        HIP_RESOURCE_TYPE_ARRAY => Resource::Array(array.hArray.0),
        HIP_RESOURCE_TYPE_MIPMAPPED_ARRAY => Resource::Mipmap(mipmap.hMipmappedArray.0),
        HIP_RESOURCE_TYPE_LINEAR => {
            let format = Format::from_driver(linear.format, linear.numChannels)?;
            Resource::Linear { address: linear.devPtr, format, size: linear.sizeInBytes }
        }
        HIP_RESOURCE_TYPE_PITCH2D => {
            let HIP_RESOURCE_DESC_res_pitch2D { devPtr: address, width, height, pitchInBytes: pitch, .. } =
                pitched;
            let format = Format::from_driver(pitched.format, pitched.numChannels)?;
            Resource::Pitched { address, format, width, height, pitch }
        }
        _ => return Err(hipErrorInvalidValue),
    })
}

/// The resource in the runtime's struct and in the driver's.
fn describe(resource: Resource) -> (hipResourceDesc, HIP_RESOURCE_DESC) {
    let (mut runtime, mut driver) = (hipResourceDesc::default(), HIP_RESOURCE_DESC::default());
    runtime.resType = match resource {
        Resource::Array(id) => {
            (runtime.res.array.array, driver.res.array.hArray) = (hipArray_t(id), hipArray_t(id));
            hipResourceTypeArray
        }
        Resource::Mipmap(id) => {
            let handle = hipMipmappedArray_t(id);
            (runtime.res.mipmap.mipmap, driver.res.mipmap.hMipmappedArray) = (handle, handle);
            hipResourceTypeMipmappedArray
        }
        Resource::Linear { address: devPtr, format, size: sizeInBytes } => {
            runtime.res.linear =
                hipResourceDesc_res_linear { devPtr, desc: format.description(), sizeInBytes };
            let (format, numChannels) = (format.driver_name(), format.channels);
            driver.res.linear = HIP_RESOURCE_DESC_res_linear { devPtr, format, numChannels, sizeInBytes };
            hipResourceTypeLinear
        }
        Resource::Pitched { address: devPtr, format, width, height, pitch: pitchInBytes } => {
            let (desc, format, numChannels) = (format.description(), format.driver_name(), format.channels);
            runtime.res.pitch2D = hipResourceDesc_res_pitch2D { devPtr, desc, width, height, pitchInBytes };
            driver.res.pitch2D =
                HIP_RESOURCE_DESC_res_pitch2D { devPtr, format, numChannels, width, height, pitchInBytes };
            hipResourceTypePitch2D
        }
    };
    driver.resType = HIPresourcetype(runtime.resType.0);
    (runtime, driver)
}

/// Copies the fields that a runtime struct and its driver twin share. Their enums have the same numbers.
macro_rules! convert_view {
    ($it:expr => $to:ident, $format:ident) => {
        fields!($it => $to { width height depth firstMipmapLevel lastMipmapLevel firstLayer lastLayer } format: $format($it.format.0))
    };
}

macro_rules! convert_sampling {
    ($it:expr => $to:ident, $address:ident, $filter:ident, $($more:tt)*) => {
        fields!($it => $to { maxAnisotropy mipmapLevelBias minMipmapLevelClamp maxMipmapLevelClamp borderColor }
            addressMode: $it.addressMode.map(|mode| $address(mode.0)),
            filterMode: $filter($it.filterMode.0),
            mipmapFilterMode: $filter($it.mipmapFilterMode.0),
            $($more)*)
    };
}

macro_rules! fields {
    ($it:expr => $to:ident { $($same:ident)* } $($other:ident: $value:expr),*) => {{
        let mut converted = $to::default();
        $(converted.$same = $it.$same;)*
        $(converted.$other = $value;)*
        converted
    }};
}

/// The read mode, whether coordinates are normalised and whether colours are sRGB.
pub(super) fn unpack_flags(flags: u32) -> (hipTextureReadMode, i32, i32) {
    let has = |flag| flags & flag != 0;
    let mode =
        if has(HIP_TRSF_READ_AS_INTEGER) { hipReadModeElementType } else { hipReadModeNormalizedFloat };
    (mode, has(HIP_TRSF_NORMALIZED_COORDINATES).into(), has(HIP_TRSF_SRGB).into())
}

pub(super) fn pack_flags(mode: hipTextureReadMode, normalized: i32, srgb: i32) -> u32 {
    u32::from(mode == hipReadModeElementType) * HIP_TRSF_READ_AS_INTEGER
        + u32::from(normalized != 0) * HIP_TRSF_NORMALIZED_COORDINATES
        + u32::from(srgb != 0) * HIP_TRSF_SRGB
}

fn create(
    handle: Ptr<hipTextureObject_t>,
    resource: Resource,
    sampling: hipTextureDesc,
    view: Option<hipResourceViewDesc>,
) -> Result {
    handle.required()?.set(hipTextureObject_t(
        Texture::new(&find::context()?, resource, sampling, view)?.publish(&TEXTURES),
    ))
}

pub fn hipCreateTextureObject(
    handle: Ptr<hipTextureObject_t>,
    resource: Ptr<hipResourceDesc>,
    sampling: Ptr<hipTextureDesc>,
    view: Ptr<hipResourceViewDesc>,
) -> Result {
    create(handle, read_resource(resource.get()?)?, sampling.get()?, view.get().ok())
}

pub fn hipTexObjectCreate(
    handle: Ptr<hipTextureObject_t>,
    resource: Ptr<HIP_RESOURCE_DESC>,
    sampling: Ptr<HIP_TEXTURE_DESC>,
    view: Ptr<HIP_RESOURCE_VIEW_DESC>,
) -> Result {
    let it = sampling.get()?;
    let (mode, normalized, srgb) = unpack_flags(it.flags);
    let sampling = convert_sampling!(it => hipTextureDesc, hipTextureAddressMode, hipTextureFilterMode,
        readMode: mode, normalizedCoords: normalized, sRGB: srgb);
    let view = view.get().ok().map(|it| convert_view!(it => hipResourceViewDesc, hipResourceViewFormat));
    create(handle, read_driver_resource(resource.get()?)?, sampling, view)
}

pub fn hipDestroyTextureObject(handle: hipTextureObject_t) -> Result {
    Texture::destroy(&TEXTURES, handle.0)
}

pub fn hipGetTextureObjectResourceDesc(resource: Ptr<hipResourceDesc>, handle: hipTextureObject_t) -> Result {
    resource.set(describe(find_texture(handle)?.resource).0)
}

pub fn hipTexObjectGetResourceDesc(resource: Ptr<HIP_RESOURCE_DESC>, handle: hipTextureObject_t) -> Result {
    resource.set(describe(find_texture(handle)?.resource).1)
}

pub fn hipGetTextureObjectTextureDesc(sampling: Ptr<hipTextureDesc>, handle: hipTextureObject_t) -> Result {
    sampling.set(find_texture(handle)?.sampling)
}

pub fn hipTexObjectGetTextureDesc(sampling: Ptr<HIP_TEXTURE_DESC>, handle: hipTextureObject_t) -> Result {
    let it = find_texture(handle)?.sampling;
    sampling.set(convert_sampling!(it => HIP_TEXTURE_DESC, HIPaddress_mode, HIPfilter_mode,
        flags: pack_flags(it.readMode, it.normalizedCoords, it.sRGB)))
}

pub fn hipGetTextureObjectResourceViewDesc(
    view: Ptr<hipResourceViewDesc>,
    handle: hipTextureObject_t,
) -> Result {
    view.set(find_texture(handle)?.view.unwrap_or_default())
}

pub fn hipTexObjectGetResourceViewDesc(
    view: Ptr<HIP_RESOURCE_VIEW_DESC>,
    handle: hipTextureObject_t,
) -> Result {
    let it = find_texture(handle)?.view.unwrap_or_default();
    view.set(convert_view!(it => HIP_RESOURCE_VIEW_DESC, HIPresourceViewFormat))
}

pub fn hipDeviceGetTexture1DLinearMaxWidth(
    width: Ptr<usize>,
    format: Ptr<hipChannelFormatDesc>,
    device: i32,
) -> Result {
    Format::from_channels(format.get()?).and(find::device(device))?;
    width.set(MAX_LINEAR)
}

pub fn hipCreateSurfaceObject(handle: Ptr<hipSurfaceObject_t>, resource: Ptr<hipResourceDesc>) -> Result {
    let (handle, resource) = (handle.required()?, read_resource(resource.get()?)?);
    let Resource::Array(id) = resource else { return Err(hipErrorInvalidValue) };
    ensure(id != 0, hipErrorInvalidHandle)?;
    ensure(ARRAYS.get(id).is_some(), hipErrorContextIsDestroyed)?;
    let surface = Texture::new(&find::context()?, resource, hipTextureDesc::default(), None)?;
    handle.set(hipSurfaceObject_t(surface.publish(&SURFACES)))
}

pub fn hipDestroySurfaceObject(handle: hipSurfaceObject_t) -> Result {
    Texture::destroy(&SURFACES, handle.0)
}

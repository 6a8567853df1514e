//! Texture references. The host's `textureReference` holds the settings, and binding makes a texture of them.

use super::module::find_module;
use super::texture::{pack_flags, unpack_flags};
use crate::find;
use rosehip_abi::*;
use rosehip_core::code::registry;
use rosehip_core::texture::{Format, MAX_LINEAR, Resource, Texture, reference};
use rosehip_core::{Result, memory, valid};

type Reference = Ptr<textureReference>;

fn bind(it: Reference, resource: Resource) -> Result {
    let (context, settings) = (find::context()?, it.get()?);
    let sampling = hipTextureDesc {
        addressMode: settings.addressMode,
        filterMode: settings.filterMode,
        readMode: settings.readMode,
        sRGB: settings.sRGB,
        borderColor: reference::border(it.address()),
        normalizedCoords: settings.normalized,
        maxAnisotropy: settings.maxAnisotropy,
        mipmapFilterMode: settings.mipmapFilterMode,
        mipmapLevelBias: settings.mipmapLevelBias,
        minMipmapLevelClamp: settings.minMipmapLevelClamp,
        maxMipmapLevelClamp: settings.maxMipmapLevelClamp,
    };
    let texture = Texture::new(&context, resource, sampling, None)?;
    let textureObject = hipTextureObject_t(texture.handle());
    reference::bind(&context, it.address(), Some(texture))?;
    it.set(textureReference { textureObject, ..settings })
}

fn bound(it: Reference) -> Result<Resource> {
    reference::bound(&*find::context()?, it.address()).ok_or(hipErrorInvalidValue)
}

/// Changes a setting, which applies at once to what is bound.
fn change(it: Reference, edit: impl FnOnce(&mut textureReference)) -> Result {
    let mut settings = it.get()?;
    edit(&mut settings);
    it.set(settings)?;
    bound(it).map_or(Ok(()), |resource| bind(it, resource))
}

/// `size` may overstate: the default is the largest `unsigned`.
fn bind_linear(offset: Ptr<usize>, it: Reference, address: usize, format: Format, size: usize) -> Result {
    let allocation = memory::find(address as u64).ok_or(hipErrorInvalidValue)?;
    let size =
        size.min(allocation.address as usize + allocation.size - address).min(MAX_LINEAR * format.size());
    offset.set_optional(0);
    bind(it, Resource::Linear { address, format, size })
}

pub fn __hipRegisterTexture(
    binary: usize,
    shadow: usize,
    host_name: Ptr<u8>,
    name: Ptr<u8>,
    _shape: i32,
    _normalized: i32,
    external: i32,
) {
    super::__hipRegisterVar(binary, shadow, host_name, name, external, size_of::<textureReference>(), 0, 0);
}

pub fn hipBindTexture(
    offset: Ptr<usize>,
    it: Reference,
    address: usize,
    format: Ptr<hipChannelFormatDesc>,
    size: usize,
) -> Result {
    bind_linear(offset, it, address, Format::from_channels(format.get()?)?, size)
}

pub fn hipBindTexture2D(
    offset: Ptr<usize>,
    it: Reference,
    address: usize,
    format: Ptr<hipChannelFormatDesc>,
    width: usize,
    height: usize,
    pitch: usize,
) -> Result {
    offset.set_optional(0);
    bind(
        it,
        Resource::Pitched { address, format: Format::from_channels(format.get()?)?, width, height, pitch },
    )
}

/// An array is read in its own format.
pub fn hipBindTextureToArray(
    it: Reference,
    array: hipArray_const_t,
    format: Ptr<hipChannelFormatDesc>,
) -> Result {
    format.required().and_then(|_| bind(it, Resource::Array(array.0)))
}

pub fn hipBindTextureToMipmappedArray(
    it: Reference,
    mipmap: hipMipmappedArray_const_t,
    format: Ptr<hipChannelFormatDesc>,
) -> Result {
    format.required().and_then(|_| bind(it, Resource::Mipmap(mipmap.0)))
}

pub fn hipUnbindTexture(it: Reference) -> Result {
    let settings = it.get()?;
    reference::bind(&find::context()?, it.address(), None)?;
    it.set(textureReference { textureObject: hipTextureObject_t(0), ..settings })
}

/// A texture starts exactly where it was bound.
pub fn hipGetTextureAlignmentOffset(offset: Ptr<usize>, it: Reference) -> Result {
    it.required().and_then(|_| offset.set(0))
}

pub fn hipGetTextureReference(found: Ptr<Reference>, symbol: usize) -> Result {
    registry::symbol(symbol).ok_or(hipErrorInvalidTexture)?;
    found.set(find::typed(symbol))
}

pub fn hipModuleGetTexRef(found: Ptr<Reference>, module: hipModule_t, name: Ptr<u8>) -> Result {
    valid(!found.is_null() && !name.c_str()?.is_empty())?;
    found.set(find::typed(find_module(module.0)?.texture_reference(&find::context()?, name.c_str()?)?))
}

pub fn hipTexRefSetAddress(offset: Ptr<usize>, it: Reference, address: usize, size: usize) -> Result {
    bind_linear(offset, it, address, Format::from_channels(it.get()?.channelDesc)?, size)
}

pub fn hipTexRefSetAddress2D(
    it: Reference,
    description: Ptr<HIP_ARRAY_DESCRIPTOR>,
    address: usize,
    pitch: usize,
) -> Result {
    let HIP_ARRAY_DESCRIPTOR { Width: width, Height: height, Format: name, NumChannels: channels } =
        description.get()?;
    bind(
        it,
        Resource::Pitched { address, format: Format::from_driver(name, channels)?, width, height, pitch },
    )
}

pub fn hipTexRefSetArray(it: Reference, array: hipArray_const_t, flags: u32) -> Result {
    valid(flags <= HIP_TRSA_OVERRIDE_FORMAT).and_then(|()| bind(it, Resource::Array(array.0)))
}

pub fn hipTexRefSetMipmappedArray(it: Reference, mipmap: Ptr<hipMipmappedArray>, flags: u32) -> Result {
    valid(flags <= HIP_TRSA_OVERRIDE_FORMAT).and_then(|()| bind(it, Resource::Mipmap(mipmap.address())))
}

pub fn hipTexRefGetAddress(found: Ptr<usize>, it: Reference) -> Result {
    let (Resource::Linear { address, .. } | Resource::Pitched { address, .. }) = bound(it)? else {
        return Err(hipErrorInvalidValue);
    };
    found.set(address)
}

pub fn hipTexRefGetArray(array: Ptr<hipArray_t>, it: Reference) -> Result {
    let Resource::Array(id) = bound(it)? else { return Err(hipErrorInvalidValue) };
    array.set(hipArray_t(id))
}

pub fn hipTexRefGetMipMappedArray(mipmap: Ptr<hipMipmappedArray_t>, it: Reference) -> Result {
    let Resource::Mipmap(id) = bound(it)? else { return Err(hipErrorInvalidValue) };
    mipmap.set(hipMipmappedArray_t(id))
}

pub fn hipTexRefSetAddressMode(it: Reference, axis: i32, mode: hipTextureAddressMode) -> Result {
    valid((0..3).contains(&axis) && mode.is_valid())?;
    change(it, |settings| settings.addressMode[axis as usize] = mode)
}

pub fn hipTexRefGetAddressMode(mode: Ptr<hipTextureAddressMode>, it: Reference, axis: i32) -> Result {
    mode.set(*it.get()?.addressMode.get(axis as usize).ok_or(hipErrorInvalidValue)?)
}

pub fn hipTexRefSetBorderColor(it: Reference, color: Ptr<f32>) -> Result {
    reference::set_border(it.required()?.address(), find::typed(color.address()).get()?)?;
    change(it, |_| {})
}

pub fn hipTexRefGetBorderColor(color: Ptr<f32>, it: Reference) -> Result {
    color.set_all(reference::border(it.required()?.address()))
}

pub fn hipTexRefSetFlags(it: Reference, flags: u32) -> Result {
    change(it, |settings| (settings.readMode, settings.normalized, settings.sRGB) = unpack_flags(flags))
}

pub fn hipTexRefGetFlags(flags: Ptr<u32>, it: Reference) -> Result {
    let settings = it.get()?;
    flags.set(pack_flags(settings.readMode, settings.normalized, settings.sRGB))
}

pub fn hipTexRefSetFormat(it: Reference, format: hipArray_Format, numChannels: i32) -> Result {
    let (settings, new) = (it.get()?, Format::from_driver(format, numChannels as u32)?);
    it.set(textureReference { format, numChannels, channelDesc: new.description(), ..settings })?;
    match bound(it) {
        Ok(Resource::Linear { address, size, .. }) => {
            bind(it, Resource::Linear { address, format: new, size })
        }
        _ => Ok(()),
    }
}

pub fn hipTexRefGetFormat(name: Ptr<hipArray_Format>, channels: Ptr<i32>, it: Reference) -> Result {
    let format = Format::from_channels(it.get()?.channelDesc)?;
    name.set_optional(format.driver_name());
    channels.set_optional(format.channels as i32);
    Ok(())
}

pub fn hipTexRefSetMipmapLevelClamp(it: Reference, lowest: f32, highest: f32) -> Result {
    change(it, |settings| (settings.minMipmapLevelClamp, settings.maxMipmapLevelClamp) = (lowest, highest))
}

pub fn hipTexRefGetMipmapLevelClamp(lowest: Ptr<f32>, highest: Ptr<f32>, it: Reference) -> Result {
    let settings = it.get()?;
    lowest.set(settings.minMipmapLevelClamp).and_then(|()| highest.set(settings.maxMipmapLevelClamp))
}

/// The pairs of calls that set and get one field.
macro_rules! settings {
    ($($set:ident $get:ident $field:ident: $given:ty => $returned:ty, $is_valid:expr;)*) => {$(
        pub fn $set(it: Reference, value: $given) -> Result {
            valid($is_valid(value)).and_then(|()| change(it, |settings| settings.$field = value))
        }

        pub fn $get(value: Ptr<$returned>, it: Reference) -> Result {
            value.set(it.get()?.$field as $returned)
        }
    )*};
}

type Filter = hipTextureFilterMode;

settings! {
    hipTexRefSetFilterMode hipTexRefGetFilterMode filterMode: Filter => Filter, Filter::is_valid;
    hipTexRefSetMipmapFilterMode hipTexRefGetMipmapFilterMode mipmapFilterMode: Filter => Filter, Filter::is_valid;
    hipTexRefSetMipmapLevelBias hipTexRefGetMipmapLevelBias mipmapLevelBias: f32 => f32, f32::is_finite;
    hipTexRefSetMaxAnisotropy hipTexRefGetMaxAnisotropy maxAnisotropy: u32 => i32, |ratio| ratio <= i32::MAX as u32;
}

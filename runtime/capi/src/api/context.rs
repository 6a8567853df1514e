//! Contexts. As on ROCm, each device has one, which every context handle of that device names.

use super::device::{self, hipDeviceDisablePeerAccess, hipDeviceEnablePeerAccess};
use crate::{find, thread};
use rosehip_abi::*;
use rosehip_core::{Device, Result, valid};
use std::sync::atomic::Ordering;

pub use super::device::{
    hipDeviceGetCacheConfig as hipCtxGetCacheConfig, hipDeviceGetSharedMemConfig as hipCtxGetSharedMemConfig,
    hipDeviceSetCacheConfig as hipCtxSetCacheConfig, hipDeviceSetSharedMemConfig as hipCtxSetSharedMemConfig,
    hipDeviceSynchronize as hipCtxSynchronize, hipGetDevice as hipCtxGetDevice,
    hipGetDeviceFlags as hipCtxGetFlags,
};

pub(super) fn handle_of(device: &'static Device) -> hipCtx_t {
    hipCtx_t(std::ptr::from_ref(device) as usize)
}

fn device_of(context: hipCtx_t) -> Result<&'static Device> {
    find::devices()?.iter().find(|&device| handle_of(device) == context).ok_or(hipErrorInvalidContext)
}

pub fn hipCtxCreate(context: Ptr<hipCtx_t>, flags: u32, ordinal: hipDevice_t) -> Result {
    let device = context.required().and(find::device(ordinal))?;
    device::set_flags(device, flags)?;
    // Unlike a device, a context also keeps the flags that have no effect.
    device.flags.store(flags, Ordering::Relaxed);
    context.set(handle_of(device))?;
    hipCtxPushCurrent(handle_of(device))
}

pub fn hipCtxDestroy(context: hipCtx_t) -> Result {
    valid(context.0 != 0)?;
    if device_of(context)?.ordinal == find::current_device()?.ordinal {
        let _none_below = hipCtxPopCurrent(Ptr::default());
    }
    Ok(())
}

pub fn hipCtxPushCurrent(context: hipCtx_t) -> Result {
    let ordinal = device_of(context)?.ordinal;
    let below = thread::with(|state| state.device.replace(ordinal));
    thread::owned(|owned| owned.contexts.push(below));
    Ok(())
}

pub fn hipCtxPopCurrent(context: Ptr<hipCtx_t>) -> Result {
    let current = find::current_device()?;
    let below = thread::owned(|owned| owned.contexts.pop()).ok_or(hipErrorInvalidContext)?;
    context.set_optional(handle_of(current));
    device::hipSetDevice(below)
}

pub fn hipCtxGetCurrent(context: Ptr<hipCtx_t>) -> Result {
    context.set(handle_of(find::current_device()?))
}

pub fn hipCtxSetCurrent(context: hipCtx_t) -> Result {
    if context.0 == 0 {
        return hipCtxPopCurrent(Ptr::default()).or(Ok(()));
    }
    device::hipSetDevice(device_of(context)?.ordinal)
}

pub fn hipCtxGetApiVersion(context: hipCtx_t, version: Ptr<u32>) -> Result {
    if context.0 != 0 {
        device_of(context)?;
    }
    version.set(HIP_VERSION_NUMBER as u32)
}

pub fn hipCtxEnablePeerAccess(peer: hipCtx_t, flags: u32) -> Result {
    hipDeviceEnablePeerAccess(device_of(peer)?.ordinal, flags)
}

pub fn hipCtxDisablePeerAccess(peer: hipCtx_t) -> Result {
    hipDeviceDisablePeerAccess(device_of(peer)?.ordinal)
}

pub fn hipDevicePrimaryCtxRetain(context: Ptr<hipCtx_t>, ordinal: hipDevice_t) -> Result {
    context.set(handle_of(find::device(ordinal)?.context()?.device))
}

/// The context lasts until the device is reset, since the runtime API holds a reference too.
pub fn hipDevicePrimaryCtxRelease(ordinal: hipDevice_t) -> Result {
    find::device(ordinal).map(drop)
}

pub fn hipDevicePrimaryCtxReset(ordinal: hipDevice_t) -> Result {
    find::device(ordinal).map(Device::reset)
}

pub fn hipDevicePrimaryCtxSetFlags(ordinal: hipDevice_t, flags: u32) -> Result {
    device::set_flags(find::device(ordinal)?, flags)
}

pub fn hipDevicePrimaryCtxGetState(ordinal: hipDevice_t, flags: Ptr<u32>, active: Ptr<i32>) -> Result {
    let device = find::device(ordinal)?;
    flags.set_optional(device.flags.load(Ordering::Relaxed));
    active.set_optional(device.open_context().is_some().into());
    Ok(())
}

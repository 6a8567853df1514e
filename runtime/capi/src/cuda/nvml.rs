//! NVML's everyday queries, answered for our own devices. A handle is a device's number, plus one.

use super::convert::Convert;
use crate::entry::Status;
use crate::find::result_of;
use crate::{api, find};
use rosehip_abi::cuda::*;
use rosehip_abi::*;
use rosehip_core::{Device, Result, ensure, valid};
use std::sync::atomic::{AtomicUsize, Ordering};

/// What stands for `NVML_ERROR_INSUFFICIENT_SIZE`, which HIP lacks.
const BUFFER_TOO_SMALL: hipError_t = hipErrorLaunchOutOfResources;

/// The calls of `nvmlInit` that no `nvmlShutdown` has matched.
static USERS: AtomicUsize = AtomicUsize::new(0);

impl Status for nvmlReturn_t {
    const SETS_LAST_ERROR: bool = false;

    fn of(error: hipError_t) -> Self {
        match error {
            hipSuccess => NVML_SUCCESS,
            hipErrorNotInitialized => NVML_ERROR_UNINITIALIZED,
            hipErrorInvalidValue | hipErrorInvalidDevice => NVML_ERROR_INVALID_ARGUMENT,
            hipErrorNotSupported => NVML_ERROR_NOT_SUPPORTED,
            hipErrorNotFound => NVML_ERROR_NOT_FOUND,
            hipErrorNoDevice => NVML_ERROR_DRIVER_NOT_LOADED,
            hipErrorOutOfMemory => NVML_ERROR_MEMORY,
            BUFFER_TOO_SMALL => NVML_ERROR_INSUFFICIENT_SIZE,
            _ => NVML_ERROR_UNKNOWN,
        }
    }
}

fn devices() -> Result<&'static [Device]> {
    ensure(USERS.load(Ordering::Relaxed) > 0, hipErrorNotInitialized).and_then(|()| find::devices())
}

fn device(handle: nvmlDevice_t) -> Result<&'static Device> {
    devices()?.get(handle.0.wrapping_sub(1)).ok_or(hipErrorInvalidValue)
}

fn handle_of(device: &Device) -> nvmlDevice_t {
    nvmlDevice_t(device.ordinal as usize + 1)
}

impl Convert<i32> for nvmlDevice_t {
    fn convert(self) -> Result<i32> {
        Ok(device(self)?.ordinal)
    }
}

fn set_text(buffer: Ptr<u8>, length: u32, text: &str) -> Result {
    buffer.required().and(ensure(text.len() < length as usize, BUFFER_TOO_SMALL))?;
    buffer.set_all(text.bytes().chain([0]))
}

fn uuid(device: &Device) -> String {
    let digits = format!("{:032x}", u128::from_be_bytes(device.properties.uuid.bytes));
    format!("GPU-{}", [0..8, 8..12, 12..16, 16..20, 20..32].map(|group| &digits[group]).join("-"))
}

pub fn nvmlInit_v2() -> Result {
    find::devices().map(|_| _ = USERS.fetch_add(1, Ordering::Relaxed))
}

pub fn nvmlShutdown() -> Result {
    let before = USERS.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |users| users.checked_sub(1));
    ensure(before.is_ok(), hipErrorNotInitialized)
}

pub fn nvmlErrorString(status: nvmlReturn_t) -> Ptr<u8> {
    status.name().unwrap_or(c"NVML_ERROR_UNKNOWN").into()
}

/// The driver that programs talk to is rosehip.
pub fn nvmlSystemGetDriverVersion(version: Ptr<u8>, length: u32) -> Result {
    devices().and_then(|_| set_text(version, length, env!("CARGO_PKG_VERSION")))
}

pub fn nvmlDeviceGetCount_v2(count: Ptr<u32>) -> Result {
    count.set(devices()?.len() as u32)
}

pub fn nvmlDeviceGetHandleByIndex_v2(index: u32, handle: Ptr<nvmlDevice_t>) -> Result {
    handle.set(handle_of(devices()?.get(index as usize).ok_or(hipErrorInvalidValue)?))
}

pub fn nvmlDeviceGetHandleByPciBusId_v2(address: Ptr<u8>, handle: Ptr<nvmlDevice_t>) -> Result {
    devices().and(address.required())?;
    let ordinal =
        result_of(|ordinal| api::hipDeviceGetByPCIBusId(ordinal, address)).or(Err(hipErrorNotFound))?;
    handle.set(handle_of(find::device(ordinal)?))
}

pub fn nvmlDeviceGetHandleByUUID(wanted: Ptr<u8>, handle: Ptr<nvmlDevice_t>) -> Result {
    let wanted = wanted.c_str()?.to_bytes();
    let found = devices()?.iter().find(|device| uuid(device).as_bytes().eq_ignore_ascii_case(wanted));
    handle.set(handle_of(found.ok_or(hipErrorNotFound)?))
}

pub fn nvmlDeviceGetIndex(handle: nvmlDevice_t, index: Ptr<u32>) -> Result {
    index.set(device(handle)?.ordinal as u32)
}

/// A name that is longer than the buffer which NVML says is enough is cut to fit that.
pub fn nvmlDeviceGetName(handle: nvmlDevice_t, name: Ptr<u8>, length: u32) -> Result {
    let whole = &device(handle)?.info().name;
    set_text(
        name,
        length,
        &whole[..whole.floor_char_boundary(length.max(NVML_DEVICE_NAME_BUFFER_SIZE) as usize - 1)],
    )
}

pub fn nvmlDeviceGetUUID(handle: nvmlDevice_t, text: Ptr<u8>, length: u32) -> Result {
    set_text(text, length, &uuid(device(handle)?))
}

pub fn nvmlDeviceGetComputeMode(handle: nvmlDevice_t, mode: Ptr<nvmlComputeMode_t>) -> Result {
    device(handle).and_then(|_| mode.set(NVML_COMPUTEMODE_DEFAULT))
}

/// In MHz. No driver tells of the memory's clock.
pub fn nvmlDeviceGetMaxClockInfo(handle: nvmlDevice_t, kind: nvmlClockType_t, clock: Ptr<u32>) -> Result {
    let mhz = device(handle)?.info().clock_mhz;
    ensure(mhz > 0 && matches!(kind, NVML_CLOCK_GRAPHICS | NVML_CLOCK_SM), hipErrorNotSupported)?;
    clock.set(mhz)
}

pub fn nvmlDeviceGetMemoryInfo(handle: nvmlDevice_t, memory: Ptr<nvmlMemory_t>) -> Result {
    let device = device(handle)?;
    let (total, free) = (device.properties.totalGlobalMem as u64, device.context()?.free_memory());
    memory.set(nvmlMemory_t { total, free, used: total.saturating_sub(free) })
}

pub fn nvmlDeviceGetMemoryInfo_v2(handle: nvmlDevice_t, memory: Ptr<nvmlMemory_v2_t>) -> Result {
    valid(memory.get()?.version == nvmlMemory_v2)?;
    let nvmlMemory_t { total, free, used } = result_of(|memory| nvmlDeviceGetMemoryInfo(handle, memory))?;
    memory.set(nvmlMemory_v2_t { version: nvmlMemory_v2, total, reserved: 0, free, used })
}

pub fn nvmlDeviceGetPciInfo_v3(handle: nvmlDevice_t, pci: Ptr<nvmlPciInfo_t>) -> Result {
    let it = &device(handle)?.properties;
    let [domain, bus, device] = [it.pciDomainID, it.pciBusID, it.pciDeviceID].map(|number| number as u32);
    let mut info = nvmlPciInfo_t { domain, bus, device, ..Default::default() };
    for (field, width) in [(&mut info.busIdLegacy[..15], 4), (&mut info.busId[..31], 8)] {
        let text = format!("{domain:0width$X}:{bus:02X}:{device:02X}.0");
        field.iter_mut().zip(text.bytes()).for_each(|(place, byte)| *place = byte);
    }
    pci.set(info)
}

//! Devices: finding, choosing, describing and limiting them.

use crate::{exports, find, thread, unnoticed};
use rosehip_abi::*;
use rosehip_core::stream::forbid_during_capture;
use rosehip_core::{Device, Result, ensure, valid};
use std::sync::atomic::Ordering;

pub fn hipInit(flags: u32) -> Result {
    valid(flags == 0).and(find::devices().map(drop))
}

pub fn hipRuntimeGetVersion(version: Ptr<i32>) -> Result {
    version.set(HIP_VERSION_NUMBER)
}

pub use hipRuntimeGetVersion as hipDriverGetVersion;

pub fn hipGetDeviceCount(count: Ptr<i32>) -> Result {
    count.set(0)?;
    count.set(find::devices()?.len() as i32)
}

pub fn hipGetDevice(ordinal: Ptr<i32>) -> Result {
    ordinal.set(find::current_device()?.ordinal)
}

pub fn hipSetDevice(ordinal: i32) -> Result {
    find::device(ordinal).map(|_| thread::with(|state| state.device.set(ordinal)))
}

pub fn hipSetValidDevices(list: Ptr<i32>, length: i32) -> Result {
    valid(length as usize <= find::devices()?.len())?;
    let ordinals = list.to_vec(length as usize)?;
    ordinals.iter().try_for_each(|&ordinal| find::device(ordinal).map(drop))?;
    hipSetDevice(ordinals.first().copied().unwrap_or(0))
}

pub fn hipDeviceGet(device: Ptr<hipDevice_t>, ordinal: i32) -> Result {
    device.required()?.set(find::device(ordinal)?.ordinal)
}

pub fn hipDeviceSynchronize() -> Result {
    find::current_device()?.open_context().map_or(Ok(()), |context| context.synchronize())?;
    unnoticed::report()
}

pub fn hipDeviceReset() -> Result {
    unnoticed::keep(hipSuccess);
    find::current_device().map(Device::reset)
}

pub fn hipGetDevicePropertiesR0600(properties: Ptr<hipDeviceProp_tR0600>, ordinal: i32) -> Result {
    properties.required()?.set(find::device(ordinal)?.presented_properties())
}

/// Converts between the two layouts of the properties, by the fields that they share.
macro_rules! convert_properties {
    ($from:expr => $to:ident) => {
        convert_properties!($from => $to: name totalGlobalMem sharedMemPerBlock regsPerBlock warpSize
            maxThreadsPerBlock maxThreadsDim maxGridSize clockRate totalConstMem major minor multiProcessorCount
            l2CacheSize maxThreadsPerMultiProcessor clockInstructionRate arch concurrentKernels pciDomainID pciBusID
            pciDeviceID maxSharedMemoryPerMultiProcessor canMapHostMemory gcnArchName integrated cooperativeLaunch
            maxTexture1DLinear maxTexture1D maxTexture2D maxTexture3D memPitch textureAlignment
            texturePitchAlignment ECCEnabled isLargeBar managedMemory directManagedMemAccessFromHost
            concurrentManagedAccess pageableMemoryAccess pageableMemoryAccessUsesHostPageTables)
    };
    ($from:expr => $to:ident: $($field:ident)*) => {
        $to { $($field: $from.$field,)* ..Default::default() }
    };
}

pub fn hipGetDevicePropertiesR0000(properties: Ptr<hipDeviceProp_tR0000>, ordinal: i32) -> Result {
    let current = find::device(ordinal)?.presented_properties();
    properties.set(convert_properties!(current => hipDeviceProp_tR0000))
}

/// Picks the first of the devices that meet the most of the wishes.
fn choose(ordinal: Ptr<i32>, wanted: &hipDeviceProp_tR0600) -> Result {
    let measures = |it: &hipDeviceProp_tR0600| {
        let counts = [it.major * 10 + it.minor, it.multiProcessorCount, it.maxThreadsPerBlock, it.clockRate];
        counts.map(|count| count as usize).into_iter().chain([it.totalGlobalMem, it.sharedMemPerBlock])
    };
    let unmet = |device: &&Device| {
        measures(&device.presented_properties())
            .zip(measures(wanted))
            .filter(|(has, wish)| has < wish)
            .count()
    };
    ordinal.set(find::devices()?.iter().min_by_key(unmet).map_or(0, |device| device.ordinal))
}

pub fn hipChooseDeviceR0600(ordinal: Ptr<i32>, wanted: Ptr<hipDeviceProp_tR0600>) -> Result {
    choose(ordinal, &wanted.get()?)
}

pub fn hipChooseDeviceR0000(ordinal: Ptr<i32>, wanted: Ptr<hipDeviceProp_tR0000>) -> Result {
    let wanted = wanted.get()?;
    choose(ordinal, &convert_properties!(wanted => hipDeviceProp_tR0600))
}

pub fn hipDeviceGetAttribute(value: Ptr<i32>, attribute: hipDeviceAttribute_t, ordinal: i32) -> Result {
    let number = value.required().and(find::device(ordinal))?.attribute(attribute)?;
    match attribute {
        // These two are pointers.
        hipDeviceAttributeHdpMemFlushCntl | hipDeviceAttributeHdpRegFlushCntl => {
            find::typed(value.address()).set(0usize)
        }
        _ => value.set(number),
    }
}

/// Stores as much of `text` as fits, and a NUL.
fn set_text(buffer: Ptr<u8>, length: i32, text: &str) -> Result {
    valid(length > 0)?;
    buffer.set_all(text.bytes().take(length as usize - 1).chain([0]))
}

pub fn hipDeviceGetName(name: Ptr<u8>, length: i32, ordinal: hipDevice_t) -> Result {
    set_text(name, length, &find::device(ordinal)?.info().name)
}

pub fn hipDeviceGetUuid(uuid: Ptr<hipUUID>, ordinal: hipDevice_t) -> Result {
    uuid.set(find::device(ordinal)?.properties.uuid)
}

pub fn hipDeviceTotalMem(bytes: Ptr<usize>, ordinal: hipDevice_t) -> Result {
    bytes.set(find::device(ordinal)?.properties.totalGlobalMem)
}

pub fn hipDeviceComputeCapability(major: Ptr<i32>, minor: Ptr<i32>, ordinal: hipDevice_t) -> Result {
    let properties = find::device(ordinal)?.presented_properties();
    major.set(properties.major).and(minor.set(properties.minor))
}

fn pci_address(device: &Device) -> [i32; 3] {
    [device.properties.pciDomainID, device.properties.pciBusID, device.properties.pciDeviceID]
}

pub fn hipDeviceGetPCIBusId(text: Ptr<u8>, length: i32, ordinal: i32) -> Result {
    let [domain, bus, device] = pci_address(find::device(ordinal)?);
    let address = format!("{domain:04x}:{bus:02x}:{device:02x}.0");
    set_text(text, length, &address).and(valid(address.len() < length as usize))
}

pub fn hipDeviceGetByPCIBusId(ordinal: Ptr<i32>, text: Ptr<u8>) -> Result {
    let text = text.c_str()?.to_string_lossy();
    let parts =
        text.split('.').next().unwrap_or_default().split(':').map(|part| i32::from_str_radix(part, 16));
    let wanted = match parts.collect::<Result<Vec<_>, _>>().as_deref() {
        Ok(&[domain, bus, device]) => [domain, bus, device],
        Ok(&[bus, device]) => [0, bus, device],
        _ => return Err(hipErrorInvalidValue),
    };
    let device = find::devices()?.iter().find(|device| pci_address(device) == wanted);
    ordinal.set(device.ok_or(hipErrorInvalidValue)?.ordinal)
}

pub fn hipGetDeviceFlags(flags: Ptr<u32>) -> Result {
    flags.set(find::current_device()?.flags.load(Ordering::Relaxed))
}

pub(super) fn set_flags(device: &Device, flags: u32) -> Result {
    let schedule = flags & hipDeviceScheduleMask;
    valid(
        flags & !(hipDeviceScheduleMask | hipDeviceMapHost | hipDeviceLmemResizeToMax) == 0
            && schedule.count_ones() <= 1,
    )?;
    device.flags.store(schedule, Ordering::Relaxed);
    Ok(())
}

pub fn hipSetDeviceFlags(flags: u32) -> Result {
    set_flags(find::current_device()?, flags)
}

pub fn hipDeviceGetLimit(value: Ptr<usize>, limit: hipLimit_t) -> Result {
    let limits = value.required().and(find::context())?.limits();
    value.set(match limit {
        hipLimitStackSize => limits.stack,
        hipLimitPrintfFifoSize => limits.printf,
        hipLimitMallocHeapSize => limits.heap,
        _ => return Err(hipErrorUnsupportedLimit),
    })
}

pub fn hipDeviceSetLimit(limit: hipLimit_t, value: usize) -> Result {
    find::context()?.set_limit(limit, value)
}

pub fn hipDeviceGetCacheConfig(config: Ptr<hipFuncCache_t>) -> Result {
    config.set(find::context()?.limits().cache_config)
}

pub fn hipDeviceSetCacheConfig(config: hipFuncCache_t) -> Result {
    valid(config.is_valid()).and(forbid_during_capture())?;
    find::context().map(|context| context.set_cache_config(config))
}

pub fn hipDeviceGetSharedMemConfig(config: Ptr<hipSharedMemConfig>) -> Result {
    config.set(hipSharedMemBankSizeFourByte)
}

/// No device has banks whose size can be set, and there HIP makes this a hint.
pub fn hipDeviceSetSharedMemConfig(config: hipSharedMemConfig) -> Result {
    valid(config.is_valid())
}

pub fn hipDeviceCanAccessPeer(answer: Ptr<i32>, ordinal: i32, peer: i32) -> Result {
    answer.required()?.set(find::device(ordinal)?.can_access(find::device(peer)?).into())
}

pub fn hipDeviceEnablePeerAccess(peer: i32, flags: u32) -> Result {
    valid(flags == 0)?;
    find::context()?.enable_peer(find::device(peer)?)
}

pub fn hipDeviceDisablePeerAccess(peer: i32) -> Result {
    find::context()?.disable_peer(find::device(peer)?)
}

pub fn hipDeviceGetP2PAttribute(value: Ptr<i32>, attribute: hipDeviceP2PAttr, from: i32, to: i32) -> Result {
    valid(attribute.is_valid() && !value.is_null())?;
    ensure(from != to, hipErrorInvalidDevice)?;
    let reachable = find::device(from)?.can_access(find::device(to)?);
    value.set((reachable && attribute != hipDevP2PAttrPerformanceRank).into())
}

/// No profiler is told. `ROSEHIP_TRACE` shows these two calls on its timeline like any other.
pub fn hipProfilerStart() -> Result {
    find::devices().map(drop)
}

pub use hipProfilerStart as hipProfilerStop;

pub fn hipGetProcAddress(
    name: Ptr<u8>,
    address: Ptr<usize>,
    version: i32,
    flags: u64,
    found: Ptr<hipDriverProcAddressQueryResult>,
) -> Result {
    valid(flags <= hipEnablePerThreadDefaultStream.into())?;
    let name = name.c_str()?.to_string_lossy();
    let per_thread = match flags as u32 {
        hipEnableDefault => thread::with(|state| state.per_thread_default.get()),
        flags => flags == hipEnablePerThreadDefaultStream,
    };
    let forms = [("R0600", version >= 600), ("_spt", per_thread), ("", true)];
    let function =
        forms.iter().filter(|form| form.1).find_map(|form| exports::address_of(&format!("{name}{}", form.0)));
    found.set_optional(
        function.map_or(HIP_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND, |_| HIP_GET_PROC_ADDRESS_SUCCESS),
    );
    address.set(function.unwrap_or(0)).and(valid(function.is_some()))
}

pub fn hipGetDriverEntryPoint(
    name: Ptr<u8>,
    address: Ptr<usize>,
    flags: u64,
    found: Ptr<hipDriverEntryPointQueryResult>,
) -> Result {
    // The two enums of outcomes have the same values.
    hipGetProcAddress(name, address, HIP_VERSION_NUMBER, flags, find::typed(found.address()))
}

//! A device as `hipGetDeviceProperties` and `hipDeviceGetAttribute` describe it.

use crate::sizes::{self, MAX_PITCH, PITCH_ALIGNMENT};
use crate::{Device, Result};
use rosehip_abi::*;
use rosehip_architecture::Presented;
use rosehip_hal::{DeviceInfo, DeviceKind, Hardware};

/// HIP code counts on a block having at most 32 warps, though CPU drivers take more.
const MAX_THREADS_PER_BLOCK: u32 = 1024;

fn c_string<const N: usize>(text: &str) -> [u8; N] {
    let mut bytes = [0; N];
    let length = text.floor_char_boundary(N - 1);
    bytes[..length].copy_from_slice(&text.as_bytes()[..length]);
    bytes
}

fn int(value: impl TryInto<i32>) -> i32 {
    value.try_into().unwrap_or(i32::MAX)
}

/// In kHz. Programs divide by it, so where a driver does not know it, a cycle is a nanosecond.
fn clock_rate(info: &DeviceInfo) -> i32 {
    if info.clock_mhz == 0 { 1_000_000 } else { int(info.clock_mhz).saturating_mul(1000) }
}

/// All but the architecture, which [`Device::presented_properties`] adds.
pub(crate) fn describe(info: &DeviceInfo, ordinal: i32, is_alone: bool) -> hipDeviceProp_tR0600 {
    let (limits, capabilities) = (&info.limits, &info.capabilities);
    let is_cpu = info.kind == DeviceKind::Cpu;
    let cooperates = limits.concurrent_blocks >= info.compute_units;
    let threads = limits.threads_per_block.min(MAX_THREADS_PER_BLOCK);
    let shared = limits.shared_memory as usize;
    let hardware = info.hardware.unwrap_or(Hardware {
        threads_per_unit: if is_cpu { threads } else { 2 * threads },
        blocks_per_unit: if is_cpu { 1 } else { 16 },
        shared_memory_per_unit: limits.shared_memory,
        memory_clock_khz: 0,
        memory_bus_bits: 0,
        copy_engines: 1,
    });
    let (line, plane, volume) = (int(sizes::MAX_1D), sizes::MAX_2D.map(int), [int(sizes::MAX_3D); 3]);
    let (side, layers) = (int(sizes::MAX_LAYER_SIDE), int(sizes::MAX_LAYERS));
    // Every feature is there but dynamic parallelism (bit 16); bit 7 is `double`.
    let features = 0xff7f | u32::from(info.target.fp64) << 7;
    hipDeviceProp_tR0600 {
        name: c_string(&info.name),
        uuid: hipUUID { bytes: info.uuid },
        arch: hipDeviceArch_t { bits: features },
        integrated: int(info.kind != DeviceKind::DiscreteGpu),
        pciDomainID: info.pci.map_or(0, |pci| int(pci.domain)),
        pciBusID: info.pci.map_or(0, |pci| int(pci.bus)),
        pciDeviceID: info.pci.map_or(ordinal, |pci| int(pci.device)),
        ECCEnabled: int(capabilities.error_correction),

        multiProcessorCount: int(info.compute_units),
        clockRate: clock_rate(info),
        clockInstructionRate: clock_rate(info),
        maxThreadsPerBlock: int(threads),
        maxThreadsDim: limits.block.map(|size| int(size.min(threads))),
        maxGridSize: limits.grid.map(int),
        maxThreadsPerMultiProcessor: int(hardware.threads_per_unit),
        maxBlocksPerMultiProcessor: int(hardware.blocks_per_unit),
        regsPerBlock: 65536,
        regsPerMultiprocessor: 65536,
        singleToDoublePrecisionPerfRatio: 2,
        concurrentKernels: 1,
        deviceOverlap: 1,
        asyncEngineCount: int(hardware.copy_engines),
        memoryClockRate: int(hardware.memory_clock_khz),
        memoryBusWidth: int(hardware.memory_bus_bits),
        streamPrioritiesSupported: int(capabilities.queue_priorities),
        cooperativeLaunch: int(cooperates),
        // No barrier spans devices.
        cooperativeMultiDeviceLaunch: int(cooperates && is_alone),

        totalGlobalMem: limits.memory as usize,
        totalConstMem: limits.allocation.min(i32::MAX as u64) as usize,
        sharedMemPerBlock: shared,
        sharedMemPerBlockOptin: shared,
        sharedMemPerMultiprocessor: hardware.shared_memory_per_unit as usize,
        maxSharedMemoryPerMultiProcessor: hardware.shared_memory_per_unit as usize,
        l2CacheSize: int(limits.cache),
        globalL1CacheSupported: 1,
        localL1CacheSupported: 1,
        memPitch: MAX_PITCH,
        textureAlignment: PITCH_ALIGNMENT,
        texturePitchAlignment: PITCH_ALIGNMENT,
        surfaceAlignment: PITCH_ALIGNMENT,

        maxTexture1D: line,
        maxTexture1DMipmap: line,
        maxTexture1DLinear: int(sizes::MAX_LINEAR),
        maxTexture2D: plane,
        maxTexture2DMipmap: plane,
        maxTexture2DLinear: [plane[0], plane[1], int(MAX_PITCH)],
        maxTexture2DGather: [side; 2],
        maxTexture3D: volume,
        maxTexture3DAlt: volume,
        maxTextureCubemap: side,
        maxTexture1DLayered: [side, layers],
        maxTexture2DLayered: [side, side, layers],
        maxTextureCubemapLayered: [side, layers / 6 * 6],
        maxSurface1D: line,
        maxSurface2D: plane,
        maxSurface3D: volume,
        maxSurfaceCubemap: side,
        maxSurface1DLayered: [side, layers],
        maxSurface2DLayered: [side, side, layers],
        maxSurfaceCubemapLayered: [side, layers / 6 * 6],

        unifiedAddressing: 1,
        canMapHostMemory: 1,
        managedMemory: 1,
        memoryPoolsSupported: 1,
        hostRegisterSupported: 1,
        ipcEventSupported: 1,
        memoryPoolSupportedHandleTypes: capabilities.register_host_memory.into(),
        concurrentManagedAccess: int(capabilities.concurrent_managed_access),
        directManagedMemAccessFromHost: int(capabilities.concurrent_host_access),
        hostNativeAtomicSupported: int(is_cpu && capabilities.concurrent_host_access),
        isLargeBar: int(capabilities.host_accessible_device_memory),
        canUseHostPointerForRegisteredMem: int(
            capabilities.register_host_memory || capabilities.pins_host_memory
        ),
        pageableMemoryAccess: int(capabilities.register_host_memory),
        pageableMemoryAccessUsesHostPageTables: int(capabilities.register_host_memory),
        ..Default::default()
    }
}

/// Matches an attribute with the field of the properties that holds it.
macro_rules! field_of {
    ($attribute:expr, $properties:expr, { $($name:ident => $field:ident $([$index:literal])?,)* }) => {
        match $attribute {
            $($name => Some(int($properties.$field $([$index])?)),)*
            _ => None,
        }
    };
}

impl Device {
    /// The properties, with the architecture that the process's code was built for. Opening a library may change it.
    pub fn presented_properties(&self) -> hipDeviceProp_tR0600 {
        let presented = Presented::in_this_process();
        hipDeviceProp_tR0600 {
            gcnArchName: c_string(&presented.amd().name()),
            warpSize: int(presented.amd().wave_size()),
            major: int(presented.capability() / 10),
            minor: int(presented.capability() % 10),
            ..self.properties
        }
    }

    pub fn attribute(&self, attribute: hipDeviceAttribute_t) -> Result<i32> {
        let field = field_of!(attribute, self.properties, {
            hipDeviceAttributeEccEnabled => ECCEnabled,
            hipDeviceAttributeAsyncEngineCount => asyncEngineCount,
            hipDeviceAttributeCanMapHostMemory => canMapHostMemory,
            hipDeviceAttributeCanUseHostPointerForRegisteredMem => canUseHostPointerForRegisteredMem,
            hipDeviceAttributeClockRate => clockRate,
            hipDeviceAttributeClockInstructionRate => clockInstructionRate,
            hipDeviceAttributeConcurrentKernels => concurrentKernels,
            hipDeviceAttributeConcurrentManagedAccess => concurrentManagedAccess,
            hipDeviceAttributeFineGrainSupport => concurrentManagedAccess,
            hipDeviceAttributeCooperativeLaunch => cooperativeLaunch,
            hipDeviceAttributeCooperativeMultiDeviceLaunch => cooperativeMultiDeviceLaunch,
            hipDeviceAttributeDeviceOverlap => deviceOverlap,
            hipDeviceAttributeDirectManagedMemAccessFromHost => directManagedMemAccessFromHost,
            hipDeviceAttributeGlobalL1CacheSupported => globalL1CacheSupported,
            hipDeviceAttributeLocalL1CacheSupported => localL1CacheSupported,
            hipDeviceAttributeHostNativeAtomicSupported => hostNativeAtomicSupported,
            hipDeviceAttributeHostRegisterSupported => hostRegisterSupported,
            hipDeviceAttributeIntegrated => integrated,
            hipDeviceAttributeIsLargeBar => isLargeBar,
            hipDeviceAttributeL2CacheSize => l2CacheSize,
            hipDeviceAttributeMemoryBusWidth => memoryBusWidth,
            hipDeviceAttributeMemoryClockRate => memoryClockRate,
            hipDeviceAttributeManagedMemory => managedMemory,
            hipDeviceAttributeMemoryPoolSupportedHandleTypes => memoryPoolSupportedHandleTypes,
            hipDeviceAttributeMemoryPoolsSupported => memoryPoolsSupported,
            hipDeviceAttributeMaxBlocksPerMultiProcessor => maxBlocksPerMultiProcessor,
            hipDeviceAttributeMaxBlockDimX => maxThreadsDim[0],
            hipDeviceAttributeMaxBlockDimY => maxThreadsDim[1],
            hipDeviceAttributeMaxBlockDimZ => maxThreadsDim[2],
            hipDeviceAttributeMaxThreadsDim => maxThreadsDim[0],
            hipDeviceAttributeMaxGridDimX => maxGridSize[0],
            hipDeviceAttributeMaxGridDimY => maxGridSize[1],
            hipDeviceAttributeMaxGridDimZ => maxGridSize[2],
            hipDeviceAttributeMaxSurface1D => maxSurface1D,
            hipDeviceAttributeMaxSurface1DLayered => maxSurface1DLayered[0],
            hipDeviceAttributeMaxSurface2D => maxSurface2D[0],
            hipDeviceAttributeMaxSurface2DLayered => maxSurface2DLayered[0],
            hipDeviceAttributeMaxSurface3D => maxSurface3D[0],
            hipDeviceAttributeMaxTexture1DWidth => maxTexture1D,
            hipDeviceAttributeMaxTexture1DLayered => maxTexture1DLayered[0],
            hipDeviceAttributeMaxTexture1DLinear => maxTexture1DLinear,
            hipDeviceAttributeMaxTexture2DWidth => maxTexture2D[0],
            hipDeviceAttributeMaxTexture2DHeight => maxTexture2D[1],
            hipDeviceAttributeMaxTexture2DLayered => maxTexture2DLayered[0],
            hipDeviceAttributeMaxTexture2DLinear => maxTexture2DLinear[0],
            hipDeviceAttributeMaxTexture3DWidth => maxTexture3D[0],
            hipDeviceAttributeMaxTexture3DHeight => maxTexture3D[1],
            hipDeviceAttributeMaxTexture3DDepth => maxTexture3D[2],
            hipDeviceAttributeMaxThreadsPerBlock => maxThreadsPerBlock,
            hipDeviceAttributeMaxThreadsPerMultiProcessor => maxThreadsPerMultiProcessor,
            hipDeviceAttributeMaxPitch => memPitch,
            hipDeviceAttributeMultiprocessorCount => multiProcessorCount,
            hipDeviceAttributePhysicalMultiProcessorCount => multiProcessorCount,
            hipDeviceAttributePageableMemoryAccess => pageableMemoryAccess,
            hipDeviceAttributePageableMemoryAccessUsesHostPageTables => pageableMemoryAccessUsesHostPageTables,
            hipDeviceAttributePciBusId => pciBusID,
            hipDeviceAttributePciDeviceId => pciDeviceID,
            hipDeviceAttributePciDomainId => pciDomainID,
            hipDeviceAttributeMaxRegistersPerBlock => regsPerBlock,
            hipDeviceAttributeMaxRegistersPerMultiprocessor => regsPerMultiprocessor,
            hipDeviceAttributeMaxSharedMemoryPerBlock => sharedMemPerBlock,
            hipDeviceAttributeSharedMemPerBlockOptin => sharedMemPerBlockOptin,
            hipDeviceAttributeSharedMemPerMultiprocessor => sharedMemPerMultiprocessor,
            hipDeviceAttributeMaxSharedMemoryPerMultiprocessor => maxSharedMemoryPerMultiProcessor,
            hipDeviceAttributeSingleToDoublePrecisionPerfRatio => singleToDoublePrecisionPerfRatio,
            hipDeviceAttributeStreamPrioritiesSupported => streamPrioritiesSupported,
            hipDeviceAttributeSurfaceAlignment => surfaceAlignment,
            hipDeviceAttributeTextureAlignment => textureAlignment,
            hipDeviceAttributeTexturePitchAlignment => texturePitchAlignment,
            hipDeviceAttributeTotalConstantMemory => totalConstMem,
            hipDeviceAttributeTotalGlobalMem => totalGlobalMem,
            hipDeviceAttributeUnifiedAddressing => unifiedAddressing,
        });
        field.map_or_else(
            || match attribute {
                hipDeviceAttributeComputeCapabilityMajor => Ok(self.presented_properties().major),
                hipDeviceAttributeComputeCapabilityMinor => Ok(self.presented_properties().minor),
                hipDeviceAttributeWarpSize => Ok(self.presented_properties().warpSize),
                hipDeviceAttributeCanUseStreamWaitValue | hipDeviceAttributeNumberOfXccs => Ok(1),
                hipDeviceAttributeVirtualMemoryManagementSupported => Ok(int(self.has_virtual_memory())),
                hipDeviceAttributeImageSupport => Ok(int(self.properties.maxTexture1D > 0)),
                // In kHz: `wall_clock64` counts nanoseconds.
                hipDeviceAttributeWallClockRate => Ok(1_000_000),
                // The rest are features that no device has here, or figures that no driver gives.
                _ if attribute.is_valid() => Ok(0),
                _ => Err(hipErrorInvalidValue),
            },
            Ok,
        )
    }
}

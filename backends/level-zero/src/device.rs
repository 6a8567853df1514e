//! Lists the GPUs, and decides how each is used.

use std::ffi::CString;
use std::sync::Arc;

use rosehip_hal::support::{
    MAX_THREADS_PER_BLOCK, Managed, concurrent_blocks_on_intel, reserved_local_memory,
};
use rosehip_hal::{
    Capabilities, DeviceInfo, DeviceKind, Error, Limits, Offer, PciAddress, Rejection, Result,
};
use rosehip_host::os;
use rosehip_ir::{Language, Processor, Target, Warps};
use rosehip_level_zero_sys::*;

use crate::api::{self, Api, is_code};
use crate::context::{Context, SharedContext};

const INTEL: u32 = 0x8086;

/// The flags for Intel's compiler, which parts them at spaces. The first is its own. Without the second, a
/// kernel reaches only the 4 GiB from its argument to the end of that argument's allocation.
pub const BUILD_FLAGS: [&str; 2] =
    ["-ze-fp32-correctly-rounded-divide-sqrt", "-ze-opt-greater-than-4GB-buffer-required"];

/// What kernels are translated for on a GPU of Intel's.
pub fn target(fp16: bool, fp64: bool) -> Target {
    Target {
        language: Language::SpirV,
        processor: Processor::OtherGpu,
        pointer_arguments: true,
        generic_pointers: true,
        fp16,
        fp64,
        exact_divide_sqrt: true,
        warps: Warps::SubGroups { lanes: 32 },
        driver: rosehip_ir::Driver::Intel,
    }
}

pub struct Device {
    pub api: &'static Api,
    pub driver: ze_handle_t,
    pub raw: ze_handle_t,
    pub info: DeviceInfo,
    pub properties: Properties,
}

/// What only the back end needs to know.
pub struct Properties {
    /// Command lists can keep their commands in order without barriers.
    pub in_order: bool,
    /// The queue group that both computes and copies.
    pub ordinal: u32,
    /// That group runs cooperative kernels.
    pub cooperates: bool,
    pub longest_pattern: usize,
    pub grid: [u32; 3],
    /// A larger allocation needs a descriptor of the type `relaxed_limits`.
    pub plain_allocation: u64,
    pub relaxed_limits: Option<u32>,
    pub managed: Managed,
    /// A list can be synchronised, and only then frees the patterns of its fills.
    pub synchronizes_lists: bool,
    pub ticks_per_second: u64,
    pub timestamp_bits: u32,
    pub build_flags: CString,
}

impl rosehip_hal::Device for Device {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn open(self: Arc<Self>) -> Result<Arc<dyn rosehip_hal::Context>> {
        Ok(Arc::new(SharedContext(os::on_big_stack(|| Context::new(self))??)))
    }
}

/// Each GPU of each driver, or why it cannot be used.
pub fn offers(api: &'static Api) -> Result<Vec<Offer>> {
    let offers_of = |handle| {
        let reject = |error: Error| {
            vec![Err(Rejection { device: "a Level Zero driver".into(), reason: error.to_string() })]
        };
        Driver::new(api, handle).and_then(|driver| driver.offers()).unwrap_or_else(reject)
    };
    Ok(start(api)?.into_iter().flat_map(offers_of).collect())
}

/// The drivers. The two ways to get them must not be mixed, so the old one is used only if the loader or every
/// driver is too old for the new one.
fn start(api: &Api) -> Result<Vec<ze_handle_t>> {
    // SAFETY: `list` passes room for as many as it says.
    unsafe {
        let new = api::list(|count, out| {
            let mut desc =
                ze_init_driver_type_desc_t { flags: ZE_INIT_DRIVER_TYPE_FLAG_GPU, ..Default::default() };
            call!(api, zeInitDrivers(count, out, &mut desc))
        });
        let is_too_old = |error: &Error| {
            matches!(error, Error::Unsupported(_))
                || is_code(error, ZE_RESULT_ERROR_UNSUPPORTED_FEATURE)
                || is_code(error, ZE_RESULT_ERROR_UNINITIALIZED)
        };
        if !new.as_ref().is_err_and(is_too_old) {
            return new;
        }
        match call!(api, zeInit(ZE_INIT_FLAG_GPU_ONLY)) {
            Ok(()) => api::list(|count, out| call!(api, zeDriverGet(count, out))),
            Err(error) if is_code(&error, ZE_RESULT_ERROR_UNINITIALIZED) => Ok(Vec::new()),
            Err(error) => Err(error),
        }
    }
}

struct Driver {
    api: &'static Api,
    handle: ze_handle_t,
    api_version: u32,
    properties: ze_driver_properties_t,
    extensions: Vec<String>,
}

impl Driver {
    fn new(api: &'static Api, handle: ze_handle_t) -> Result<Self> {
        // SAFETY: the loader has just returned the handle, and `list` passes room for as many as it says.
        unsafe {
            let extensions =
                api::list(|count, out| call!(api, zeDriverGetExtensionProperties(handle, count, out)))?;
            Ok(Self {
                api,
                handle,
                api_version: ask!(api, zeDriverGetApiVersion(handle))?,
                properties: ask!(api, zeDriverGetProperties(handle))?,
                extensions: extensions.iter().map(|extension| api::text(&extension.name)).collect(),
            })
        }
    }

    fn has(&self, extension: &str) -> bool {
        self.extensions.iter().any(|name| name == extension)
    }

    fn offers(&self) -> Result<Vec<Offer>> {
        // SAFETY: the driver is live, and `list` passes room for as many as it says.
        let devices =
            api::list(|count, out| unsafe { call!(self.api, zeDeviceGet(self.handle, count, out)) })?;
        let offer = |device| -> Offer {
            let reject = |device: &str, reason: String| Rejection { device: device.into(), reason };
            let facts =
                Facts::new(self, device).map_err(|error| reject("a Level Zero device", error.to_string()))?;
            let device = self.describe(device, &facts);
            Ok(Arc::new(device.map_err(|reason| reject(&api::text(&facts.general.name), reason.into()))?))
        };
        Ok(devices.into_iter().map(offer).collect())
    }

    fn describe(&self, device: ze_handle_t, facts: &Facts) -> Result<Device, &'static str> {
        let Facts { general, module, access, .. } = facts;
        let is_usable = |capabilities: u32| capabilities & ZE_MEMORY_ACCESS_CAP_FLAG_RW != 0;
        for (holds, otherwise) in [
            (general.r#type == ZE_DEVICE_TYPE_GPU, "it is not a GPU"),
            (self.api_version >= ze_make_version(1, 2), "its driver is older than Level Zero 1.2; update it"),
            (module.spirvVersionSupported >= ze_make_version(1, 2), "its driver does not take SPIR-V 1.2"),
            (
                is_usable(access.hostAllocCapabilities) && is_usable(access.deviceAllocCapabilities),
                "its kernels cannot reach both host and device memory",
            ),
            (general.timerResolution > 0 && general.kernelTimestampValidBits > 0, "it has no clock"),
        ] {
            if !holds {
                return Err(otherwise);
            }
        }
        let properties = self.properties(facts)?;
        let name = api::text(&general.name);
        let version = self.properties.driverVersion;
        let concurrent_host_access = access.hostAllocCapabilities & ZE_MEMORY_ACCESS_CAP_FLAG_CONCURRENT != 0;
        let has_warps = general.vendorId == INTEL
            && module.spirvVersionSupported >= ze_make_version(1, 3)
            && facts
                .compute
                .subGroupSizes
                .iter()
                .take(facts.compute.numSubGroupSizes as usize)
                .any(|&size| size == 32);
        let info = DeviceInfo {
            vendor_id: general.vendorId,
            kind: match general.flags & ZE_DEVICE_PROPERTY_FLAG_INTEGRATED {
                0 => DeviceKind::DiscreteGpu,
                _ => DeviceKind::IntegratedGpu,
            },
            driver: format!(
                "Level Zero {}.{} (driver {version:#x})",
                self.api_version >> 16,
                self.api_version & 0xffff
            ),
            driver_rank: 0,
            compiler_id: format!(
                "Level Zero|{name}|{:x}|{version}|{:x?}|{:?}",
                general.deviceId, module.nativeKernelSupported, properties.build_flags
            ),
            name,
            uuid: general.uuid,
            pci: facts.pci,
            compute_units: facts.subslices(),
            clock_mhz: general.coreClockRate,
            compute_capability: None,
            hardware: None,
            target: Target {
                exact_divide_sqrt: general.vendorId == INTEL,
                warps: if has_warps { Warps::SubGroups { lanes: 32 } } else { Warps::Emulated },
                ..target(
                    module.flags & ZE_DEVICE_MODULE_FLAG_FP16 != 0,
                    module.flags & ZE_DEVICE_MODULE_FLAG_FP64 != 0,
                )
            },
            limits: facts.limits(&properties),
            capabilities: Capabilities {
                host_accessible_device_memory: false,
                concurrent_host_access,
                concurrent_managed_access: match properties.managed {
                    Managed::PagedByKernel => true,
                    Managed::Pinned => concurrent_host_access,
                    Managed::PagedByDriver => false,
                },
                register_host_memory: false,
                queue_priorities: true,
                records_launches: properties.in_order && self.has(ZE_IMMEDIATE_COMMAND_LIST_APPEND_EXP_NAME),
                records_transfers: false,
                loading_waits_for_kernels: false,
                parallel_builds: 0,
                error_correction: general.flags & ZE_DEVICE_PROPERTY_FLAG_ECC != 0,
                ..Capabilities::default()
            },
        };
        Ok(Device { api: self.api, driver: self.handle, raw: device, info, properties })
    }

    fn properties(&self, facts: &Facts) -> Result<Properties, &'static str> {
        const BOTH: u32 =
            ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE | ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY;
        let Facts { general, compute, access, .. } = facts;
        let (ordinal, group) = ((0..).zip(&facts.groups))
            .find(|(_, group)| group.flags & BOTH == BOTH && group.maxMemoryFillPatternSize > 0)
            .ok_or("none of its engines both computes and copies")?;
        // The extension kept its layout when it ceased to be experimental.
        let relaxed_limits = [
            (ZE_RELAXED_ALLOCATION_LIMITS_EXT_NAME, ZE_STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXT_DESC),
            (ZE_RELAXED_ALLOCATION_LIMITS_EXP_NAME, ZE_STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXP_DESC),
        ];
        let relaxed_limits =
            relaxed_limits.into_iter().find_map(|(name, kind)| self.has(name).then_some(kind));
        let is_intel = general.vendorId == INTEL;
        let wanted = [is_intel, is_intel || facts.allocation(relaxed_limits) >= 1 << 32];
        let flags: Vec<_> =
            BUILD_FLAGS.into_iter().zip(wanted).filter_map(|(flag, on)| on.then_some(flag)).collect();
        // Until 2025 Intel's driver gave 1.6 or less as its version. This extension is for in-order lists only.
        let has_version = |minor| {
            self.api_version >= ze_make_version(1, minor) || self.has(ZE_EVENT_POOL_COUNTER_BASED_EXP_NAME)
        };
        Ok(Properties {
            // An old loader's validation layer would refuse the flag.
            in_order: has_version(7) && self.api.functions.zeInitDrivers.is_some(),
            ordinal,
            cooperates: group.flags & ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COOPERATIVE_KERNELS != 0,
            longest_pattern: group.maxMemoryFillPatternSize,
            grid: [compute.maxGroupCountX, compute.maxGroupCountY, compute.maxGroupCountZ],
            plain_allocation: general.maxMemAllocSize,
            relaxed_limits,
            managed: Managed::choose(
                access.sharedSingleDeviceAllocCapabilities & ZE_MEMORY_ACCESS_CAP_FLAG_CONCURRENT != 0,
                access.hostAllocCapabilities & ZE_MEMORY_ACCESS_CAP_FLAG_ATOMIC != 0,
            ),
            synchronizes_lists: has_version(6) && self.api.functions.zeCommandListHostSynchronize.is_some(),
            ticks_per_second: general.timerResolution,
            timestamp_bits: general.kernelTimestampValidBits,
            build_flags: CString::new(flags.join(" ")).unwrap_or_default(),
        })
    }
}

/// All that the driver says of one device.
struct Facts {
    general: ze_device_properties_t,
    /// The execution units that are really there, if the driver tells.
    execution_units: Option<u32>,
    compute: ze_device_compute_properties_t,
    module: ze_device_module_properties_t,
    access: ze_device_memory_access_properties_t,
    groups: Vec<ze_command_queue_group_properties_t>,
    memories: Vec<ze_device_memory_properties_t>,
    caches: Vec<ze_device_cache_properties_t>,
    pci: Option<PciAddress>,
}

impl Facts {
    fn new(driver: &Driver, device: ze_handle_t) -> Result<Self> {
        let api = driver.api;
        let (mut general, mut count) = (ze_device_properties_t::default(), ze_eu_count_ext_t::default());
        if driver.has(ZE_EU_COUNT_EXT_NAME) {
            general.pNext = (&raw mut count).cast();
        }
        // SAFETY: the driver has just returned the device, and `list` passes room for as many as it says.
        unsafe {
            call!(api, zeDeviceGetProperties(device, &mut general))?;
            // An integrated GPU may have no address to tell.
            let pci: Option<ze_pci_ext_properties_t> = match driver.has(ZE_PCI_PROPERTIES_EXT_NAME) {
                true => ask!(api, zeDevicePciGetPropertiesExt(device)).ok(),
                false => None,
            };
            Ok(Self {
                general,
                execution_units: Some(count.numTotalEUs).filter(|&count| count > 0),
                compute: ask!(api, zeDeviceGetComputeProperties(device))?,
                module: ask!(api, zeDeviceGetModuleProperties(device))?,
                access: ask!(api, zeDeviceGetMemoryAccessProperties(device))?,
                groups: api::list(|count, out| {
                    call!(api, zeDeviceGetCommandQueueGroupProperties(device, count, out))
                })?,
                memories: api::list(|count, out| {
                    call!(api, zeDeviceGetMemoryProperties(device, count, out))
                })?,
                caches: api::list(|count, out| call!(api, zeDeviceGetCacheProperties(device, count, out)))?,
                pci: pci.map(|pci| pci.address).map(
                    |ze_pci_address_ext_t { domain, bus, device, function }| PciAddress {
                        domain,
                        bus,
                        device,
                        function,
                    },
                ),
            })
        }
    }

    /// A block runs on one sub-slice. The plain properties count those that are switched off too.
    fn subslices(&self) -> u32 {
        let general = &self.general;
        let present = self.execution_units.and_then(|units| units.checked_div(general.numEUsPerSubslice));
        present.unwrap_or(general.numSlices.saturating_mul(general.numSubslicesPerSlice)).max(1)
    }

    /// Allocations come from the memory of ordinal 0.
    fn memory(&self) -> u64 {
        self.memories.first().map_or(self.general.maxMemAllocSize, |memory| memory.totalSize)
    }

    fn allocation(&self, relaxed_limits: Option<u32>) -> u64 {
        relaxed_limits.map_or(self.general.maxMemAllocSize, |_| self.memory())
    }

    fn limits(&self, properties: &Properties) -> Limits {
        let compute = &self.compute;
        let threads = compute.maxTotalGroupSize.min(MAX_THREADS_PER_BLOCK);
        Limits {
            memory: self.memory(),
            allocation: self.allocation(properties.relaxed_limits),
            cache: self.caches.iter().map(|cache| cache.cacheSize as u64).max().unwrap_or(0),
            shared_memory: compute.maxSharedLocalMemory.saturating_sub(reserved_local_memory(threads)),
            threads_per_block: threads,
            block: [compute.maxGroupSizeX, compute.maxGroupSizeY, compute.maxGroupSizeZ]
                .map(|size| size.min(threads)),
            grid: [i32::MAX as u32; 3],
            arguments: self.module.maxArgumentsSize,
            concurrent_blocks: self.execution_units.filter(|_| properties.cooperates).map_or(1, |_| {
                concurrent_blocks_on_intel(self.subslices(), self.general.physicalEUSimdWidth)
            }),
        }
    }
}

//! The driver, its one device, and contexts.

use std::sync::atomic::{AtomicU8, Ordering::SeqCst};
use std::{env, process, thread};

use rosehip_level_zero_sys::{ze_handle_t as Handle, *};

use crate::cards::{UNITS_PER_SUBSLICE, card};
use crate::object::{self, DEVICE, DRIVER, answer, typed};
use crate::{IS_OLD, event, opencl, paging, spirv};

pub const MEMORY: u64 = 12 << 30;
/// Small, so that tests need little memory to pass it.
pub const PLAIN_ALLOCATION: u64 = 1 << 30;
pub const LONGEST_PATTERN: usize = 8;
/// The first group only copies, so that the back end has to choose.
pub const COMPUTE_GROUP: u32 = 1;

pub struct Context;

pub fn max_group_size() -> u32 {
    card().map_or(1024, |card| card.group_size)
}

pub fn local_memory() -> u32 {
    card().map_or(128 << 10, |card| card.local_memory)
}

fn sub_group_sizes() -> &'static [u32] {
    card().map_or(&[16, 32], |card| card.sub_group_sizes)
}

/// The operating system moves shared memory. On no card does it, so there the driver must.
pub fn has_paging() -> bool {
    !*IS_OLD && card().is_none()
}

/// Notes that the caller gets its drivers in the way numbered `way`.
fn get_drivers(way: u8) {
    static WAY: AtomicU8 = AtomicU8::new(0);
    require!([0, way].contains(&WAY.swap(way, SeqCst)), "zeInitDrivers and zeDriverGet are mixed");
}

fn start() {
    match env::var("TEST_LEVEL_ZERO_START").as_deref() {
        Ok("crash") => process::abort(),
        Ok("hang") => loop {
            thread::park();
        },
        _ => opencl::start(),
    }
    card().inspect(|_| paging::install_handler());
}

fn name(text: &str) -> [u8; 256] {
    std::array::from_fn(|index| text.as_bytes().get(index).copied().unwrap_or(0))
}

pub fn check_device(device: Handle) {
    require!(device == DEVICE, "{device:?} is no device");
}

/// [`answer`], for structures whose types the caller must have set.
unsafe fn answer_typed<T: Copy + Default>(items: &[T], count: *mut u32, out: *mut T) {
    // SAFETY: passed on to the caller.
    unsafe {
        (0..*count as usize).filter(|_| !out.is_null()).for_each(|index| _ = typed(out.add(index)));
        answer(items, count, out);
    }
}

entries!(
    fn zeInit(_flags: u32) {
        start();
    }

    fn zeInitDrivers(count: *mut u32, drivers: *mut Handle, desc: *mut ze_init_driver_type_desc_t) {
        start();
        get_drivers(1);
        answer(
            &[DRIVER][..usize::from(typed(desc).flags & ZE_INIT_DRIVER_TYPE_FLAG_GPU != 0)],
            count,
            drivers,
        );
    }

    fn zeDriverGet(count: *mut u32, drivers: *mut Handle) {
        get_drivers(2);
        answer(&[DRIVER], count, drivers);
    }

    fn zeDriverGetApiVersion(_driver: Handle, version: *mut u32) {
        *version = ze_make_version(1, if *IS_OLD { 3 } else { card().map_or(13, |_| 6) });
    }

    fn zeDriverGetProperties(_driver: Handle, out: *mut ze_driver_properties_t) {
        typed(out).driverVersion = 1;
    }

    fn zeDriverGetExtensionProperties(
        _driver: Handle,
        count: *mut u32,
        out: *mut ze_driver_extension_properties_t,
    ) {
        let extensions = [
            ZE_EU_COUNT_EXT_NAME,
            ZE_EVENT_POOL_COUNTER_BASED_EXP_NAME,
            ZE_IMMEDIATE_COMMAND_LIST_APPEND_EXP_NAME,
            ZE_PCI_PROPERTIES_EXT_NAME,
            ZE_RELAXED_ALLOCATION_LIMITS_EXP_NAME,
        ]
        .map(|text| ze_driver_extension_properties_t { name: name(text), version: ze_make_version(1, 0) });
        answer(if *IS_OLD { &[] } else { &extensions }, count, out);
    }

    fn zeDeviceGet(driver: Handle, count: *mut u32, devices: *mut Handle) {
        require!(driver == DRIVER, "{driver:?} is no driver");
        answer(&[DEVICE], count, devices);
    }

    fn zeDeviceGetProperties(device: Handle, out: *mut ze_device_properties_t) {
        check_device(device);
        // The loader asks too, with the older type of structure.
        let ze_device_properties_t { stype, pNext, .. } = *out;
        let subslices = card().map_or(1, |card| card.compute_units);
        if !pNext.is_null() {
            require!(!*IS_OLD, "an extension that the driver lacks");
            typed(pNext.cast::<ze_eu_count_ext_t>()).numTotalEUs = subslices * UNITS_PER_SUBSLICE;
        }
        let is_rate = stype == ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2;
        *out = ze_device_properties_t {
            stype,
            pNext,
            r#type: ZE_DEVICE_TYPE_GPU,
            vendorId: 0x8086,
            coreClockRate: 1000,
            maxMemAllocSize: PLAIN_ALLOCATION,
            flags: if card().is_some_and(|card| card.is_integrated) {
                ZE_DEVICE_PROPERTY_FLAG_INTEGRATED
            } else {
                0
            },
            physicalEUSimdWidth: sub_group_sizes()[0],
            numEUsPerSubslice: UNITS_PER_SUBSLICE,
            // One is switched off.
            numSubslicesPerSlice: subslices + 1,
            numSlices: 1,
            timerResolution: if is_rate {
                event::TICKS_PER_SECOND
            } else {
                1_000_000_000 / event::TICKS_PER_SECOND
            },
            timestampValidBits: 64,
            kernelTimestampValidBits: *event::TIMESTAMP_BITS,
            uuid: *b"rosehip test gpu",
            name: name(card().map_or("rosehip's test GPU", |card| card.name)),
            ..Default::default()
        };
    }

    fn zeDeviceGetComputeProperties(device: Handle, out: *mut ze_device_compute_properties_t) {
        check_device(device);
        let out = typed(out);
        [out.maxTotalGroupSize, out.maxGroupSizeX, out.maxGroupSizeY, out.maxGroupSizeZ] =
            [max_group_size(); 4];
        [out.maxGroupCountX, out.maxGroupCountY, out.maxGroupCountZ] = [u32::MAX; 3];
        out.maxSharedLocalMemory = local_memory();
        out.numSubGroupSizes = sub_group_sizes().len() as u32;
        out.subGroupSizes[..sub_group_sizes().len()].copy_from_slice(sub_group_sizes());
    }

    fn zeDeviceGetModuleProperties(device: Handle, out: *mut ze_device_module_properties_t) {
        check_device(device);
        let out = typed(out);
        out.spirvVersionSupported = ze_make_version(1, spirv::minor_version(card()));
        let has_doubles = card().is_none_or(|card| card.has_doubles);
        out.flags = ZE_DEVICE_MODULE_FLAG_FP16 | if has_doubles { ZE_DEVICE_MODULE_FLAG_FP64 } else { 0 };
        out.maxArgumentsSize = 2048;
    }

    fn zeDeviceGetCommandQueueGroupProperties(
        device: Handle,
        count: *mut u32,
        out: *mut ze_command_queue_group_properties_t,
    ) {
        check_device(device);
        let group = |flags| ze_command_queue_group_properties_t {
            flags: flags | ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY,
            maxMemoryFillPatternSize: LONGEST_PATTERN,
            numQueues: 1,
            ..Default::default()
        };
        let cooperative = ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COOPERATIVE_KERNELS;
        answer_typed(&[0, ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE | cooperative].map(group), count, out);
    }

    fn zeDeviceGetMemoryProperties(device: Handle, count: *mut u32, out: *mut ze_device_memory_properties_t) {
        check_device(device);
        answer_typed(
            &[ze_device_memory_properties_t { totalSize: MEMORY, ..Default::default() }],
            count,
            out,
        );
    }

    fn zeDeviceGetMemoryAccessProperties(device: Handle, out: *mut ze_device_memory_access_properties_t) {
        check_device(device);
        let out = typed(out);
        let atomic = ZE_MEMORY_ACCESS_CAP_FLAG_RW | ZE_MEMORY_ACCESS_CAP_FLAG_ATOMIC;
        out.deviceAllocCapabilities = atomic;
        out.hostAllocCapabilities = if card().is_none_or(|card| card.has_host_atomics) {
            atomic
        } else {
            ZE_MEMORY_ACCESS_CAP_FLAG_RW
        };
        out.sharedSingleDeviceAllocCapabilities =
            atomic | if has_paging() { ZE_MEMORY_ACCESS_CAP_FLAG_CONCURRENT } else { 0 };
    }

    fn zeDeviceGetCacheProperties(device: Handle, count: *mut u32, out: *mut ze_device_cache_properties_t) {
        check_device(device);
        answer_typed(
            &[ze_device_cache_properties_t { cacheSize: 4 << 20, ..Default::default() }],
            count,
            out,
        );
    }

    fn zeDevicePciGetPropertiesExt(device: Handle, out: *mut ze_pci_ext_properties_t) {
        check_device(device);
        require!(!*IS_OLD, "an extension that the driver lacks");
        typed(out).address = ze_pci_address_ext_t { domain: 0, bus: 3, device: 0, function: 0 };
    }

    fn zeContextCreate(driver: Handle, desc: *const ze_context_desc_t, context: *mut Handle) {
        require!(driver == DRIVER && typed(desc).flags == 0, "a context of another driver, or with flags");
        *context = object::add(None, Context).handle;
    }

    fn zeContextDestroy(context: Handle) {
        object::destroy::<Context>(context);
    }
);

//! Descriptors and properties. The default of each is zero but for its structure type.

use std::ffi::{c_char, c_void};

use crate::*;

/// After `=` comes the structure's type. It then starts with `stype` and `pNext`.
macro_rules! structures {
    (@define $name:ident $(= $stype:ident)? { $($field:ident: $kind:ty,)* }) => {
        #[repr(C)]
        #[derive(Clone, Copy)]
        pub struct $name {
            $(pub $field: $kind,)*
        }

        impl Default for $name {
            fn default() -> Self {
                // SAFETY: all fields are integers or raw pointers.
                Self { $(stype: $stype,)? ..unsafe { std::mem::zeroed() } }
            }
        }

        #[cfg(test)]
        impl $name {
            const FIELDS: &[(&str, usize, usize)] =
                &[$((stringify!($field), std::mem::offset_of!(Self, $field), size_of::<$kind>()),)*];
        }
    };
    (@head $name:ident { $($fields:tt)* }) => { structures!(@define $name { $($fields)* }); };
    (@head $name:ident = $stype:ident { $($fields:tt)* }) => {
        structures!(@define $name = $stype { stype: u32, pNext: *mut c_void, $($fields)* });
    };
    ($($name:ident $(= $stype:ident)? { $($fields:tt)* })*) => {
        $(structures!(@head $name $(= $stype)? { $($fields)* });)*

        /// The name and size of each structure, with the name, offset and size of each field.
        #[cfg(test)]
        pub(crate) const STRUCTURES: &[(&str, usize, Fields)] =
            &[$((stringify!($name), size_of::<$name>(), $name::FIELDS),)*];
    };
}

#[cfg(test)]
type Fields = &'static [(&'static str, usize, usize)];

structures! {
    ze_init_driver_type_desc_t = ZE_STRUCTURE_TYPE_INIT_DRIVER_TYPE_DESC { flags: u32, }
    ze_driver_properties_t = ZE_STRUCTURE_TYPE_DRIVER_PROPERTIES { uuid: [u8; 16], driverVersion: u32, }
    ze_driver_extension_properties_t { name: [u8; 256], version: u32, }

    ze_device_properties_t = ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2 {
        r#type: u32, vendorId: u32, deviceId: u32, flags: u32, subdeviceId: u32, coreClockRate: u32,
        maxMemAllocSize: u64, maxHardwareContexts: u32, maxCommandQueuePriority: u32,
        numThreadsPerEU: u32, physicalEUSimdWidth: u32, numEUsPerSubslice: u32, numSubslicesPerSlice: u32,
        numSlices: u32, timerResolution: u64, timestampValidBits: u32, kernelTimestampValidBits: u32,
        uuid: [u8; 16], name: [u8; 256],
    }
    ze_eu_count_ext_t = ZE_STRUCTURE_TYPE_EU_COUNT_EXT { numTotalEUs: u32, }
    ze_device_compute_properties_t = ZE_STRUCTURE_TYPE_DEVICE_COMPUTE_PROPERTIES {
        maxTotalGroupSize: u32, maxGroupSizeX: u32, maxGroupSizeY: u32, maxGroupSizeZ: u32,
        maxGroupCountX: u32, maxGroupCountY: u32, maxGroupCountZ: u32, maxSharedLocalMemory: u32,
        numSubGroupSizes: u32, subGroupSizes: [u32; 8],
    }
    ze_device_module_properties_t = ZE_STRUCTURE_TYPE_DEVICE_MODULE_PROPERTIES {
        spirvVersionSupported: u32, flags: u32, fp16flags: u32, fp32flags: u32, fp64flags: u32,
        maxArgumentsSize: u32, printfBufferSize: u32, nativeKernelSupported: [u8; 16],
    }
    ze_command_queue_group_properties_t = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES {
        flags: u32, maxMemoryFillPatternSize: usize, numQueues: u32,
    }
    ze_device_memory_properties_t = ZE_STRUCTURE_TYPE_DEVICE_MEMORY_PROPERTIES {
        flags: u32, maxClockRate: u32, maxBusWidth: u32, totalSize: u64, name: [u8; 256],
    }
    ze_device_memory_access_properties_t = ZE_STRUCTURE_TYPE_DEVICE_MEMORY_ACCESS_PROPERTIES {
        hostAllocCapabilities: u32, deviceAllocCapabilities: u32, sharedSingleDeviceAllocCapabilities: u32,
        sharedCrossDeviceAllocCapabilities: u32, sharedSystemAllocCapabilities: u32,
    }
    ze_device_cache_properties_t = ZE_STRUCTURE_TYPE_DEVICE_CACHE_PROPERTIES { flags: u32, cacheSize: usize, }
    ze_pci_ext_properties_t = ZE_STRUCTURE_TYPE_PCI_EXT_PROPERTIES {
        address: ze_pci_address_ext_t, maxSpeed: ze_pci_speed_ext_t,
    }
    ze_pci_address_ext_t { domain: u32, bus: u32, device: u32, function: u32, }
    ze_pci_speed_ext_t { genVersion: i32, width: i32, maxBandwidth: i64, }

    ze_context_desc_t = ZE_STRUCTURE_TYPE_CONTEXT_DESC { flags: u32, }
    ze_device_mem_alloc_desc_t = ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC { flags: u32, ordinal: u32, }
    ze_host_mem_alloc_desc_t = ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC { flags: u32, }
    ze_relaxed_allocation_limits_exp_desc_t = ZE_STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXP_DESC {
        flags: u32,
    }

    ze_command_queue_desc_t = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC {
        ordinal: u32, index: u32, flags: u32, mode: u32, priority: u32,
    }
    ze_command_list_desc_t = ZE_STRUCTURE_TYPE_COMMAND_LIST_DESC {
        commandQueueGroupOrdinal: u32, flags: u32,
    }
    ze_copy_region_t { originX: u32, originY: u32, originZ: u32, width: u32, height: u32, depth: u32, }
    ze_group_count_t { groupCountX: u32, groupCountY: u32, groupCountZ: u32, }

    ze_event_pool_desc_t = ZE_STRUCTURE_TYPE_EVENT_POOL_DESC { flags: u32, count: u32, }
    ze_event_desc_t = ZE_STRUCTURE_TYPE_EVENT_DESC { index: u32, signal: u32, wait: u32, }
    ze_kernel_timestamp_result_t { global: ze_kernel_timestamp_data_t, context: ze_kernel_timestamp_data_t, }
    ze_kernel_timestamp_data_t { kernelStart: u64, kernelEnd: u64, }

    ze_module_desc_t = ZE_STRUCTURE_TYPE_MODULE_DESC {
        format: u32, inputSize: usize, pInputModule: *const u8, pBuildFlags: *const c_char,
        pConstants: *const c_void,
    }
    ze_kernel_desc_t = ZE_STRUCTURE_TYPE_KERNEL_DESC { flags: u32, pKernelName: *const c_char, }
    ze_kernel_properties_t = ZE_STRUCTURE_TYPE_KERNEL_PROPERTIES {
        numKernelArgs: u32, requiredGroupSizeX: u32, requiredGroupSizeY: u32, requiredGroupSizeZ: u32,
        requiredNumSubGroups: u32, requiredSubgroupSize: u32, maxSubgroupSize: u32, maxNumSubgroups: u32,
        localMemSize: u32, privateMemSize: u32, spillMemSize: u32, uuid: [u8; 32],
    }
}

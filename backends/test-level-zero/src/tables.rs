//! The tables through which a loader finds the entry points.

use rosehip_level_zero_sys::*;

use crate::IS_OLD;
use crate::device::*;
use crate::event::*;
use crate::kernel::*;
use crate::list::*;
use crate::memory::*;

/// Each line is a table with the place of each function in it, and the minor version that added it if that is not 0.
macro_rules! tables {
    ($($getter:ident: $($index:literal $name:ident $(since $minor:literal)?),*;)*) => {
        /// Fails to compile unless the driver has every function of the bindings, with the same type.
        const _: Functions = Functions { $($($name: Some($name),)*)* };

        $(#[unsafe(no_mangle)]
        unsafe extern "C" fn $getter(version: u32, table: *mut usize) -> ze_result_t {
            // SAFETY: the loader's table is as long as its version says.
            unsafe { fill(table, version, &[$(($index, $name as *const () as usize, 0 $(+ $minor)?)),*]) }
        })*
    };
}

unsafe fn fill(table: *mut usize, version: u32, functions: &[(usize, usize, u32)]) -> ze_result_t {
    let version = if *IS_OLD { version.min(ze_make_version(1, 3)) } else { version };
    for &(index, function, _) in functions.iter().filter(|&&(.., minor)| ze_make_version(1, minor) <= version)
    {
        // SAFETY: passed on to the caller.
        unsafe { table.add(index).write(function) };
    }
    ZE_RESULT_SUCCESS
}

tables! {
    zeGetGlobalProcAddrTable: 0 zeInit, 1 zeInitDrivers since 10;
    zeGetDriverProcAddrTable: 0 zeDriverGet, 1 zeDriverGetApiVersion, 2 zeDriverGetProperties,
        4 zeDriverGetExtensionProperties;
    zeGetDeviceProcAddrTable: 0 zeDeviceGet, 2 zeDeviceGetProperties, 3 zeDeviceGetComputeProperties,
        4 zeDeviceGetModuleProperties, 5 zeDeviceGetCommandQueueGroupProperties,
        6 zeDeviceGetMemoryProperties, 7 zeDeviceGetMemoryAccessProperties, 8 zeDeviceGetCacheProperties,
        17 zeDevicePciGetPropertiesExt since 3;
    zeGetContextProcAddrTable: 0 zeContextCreate, 1 zeContextDestroy, 4 zeContextMakeMemoryResident;
    zeGetCommandListProcAddrTable: 0 zeCommandListCreate, 1 zeCommandListCreateImmediate,
        2 zeCommandListDestroy, 3 zeCommandListClose, 4 zeCommandListReset, 6 zeCommandListAppendBarrier,
        8 zeCommandListAppendMemoryCopy, 9 zeCommandListAppendMemoryFill,
        10 zeCommandListAppendMemoryCopyRegion, 22 zeCommandListAppendLaunchKernel,
        23 zeCommandListAppendLaunchCooperativeKernel, 28 zeCommandListHostSynchronize since 6;
    zeGetCommandListExpProcAddrTable: 1 zeCommandListImmediateAppendCommandListsExp since 9;
    zeGetEventPoolProcAddrTable: 0 zeEventPoolCreate, 1 zeEventPoolDestroy;
    zeGetEventProcAddrTable: 0 zeEventCreate, 1 zeEventDestroy, 2 zeEventHostSignal, 3 zeEventHostSynchronize,
        4 zeEventQueryStatus, 5 zeEventHostReset, 6 zeEventQueryKernelTimestamp;
    zeGetModuleProcAddrTable: 0 zeModuleCreate, 1 zeModuleDestroy, 3 zeModuleGetNativeBinary;
    zeGetModuleBuildLogProcAddrTable: 0 zeModuleBuildLogDestroy, 1 zeModuleBuildLogGetString;
    zeGetKernelProcAddrTable: 0 zeKernelCreate, 1 zeKernelDestroy, 3 zeKernelSetGroupSize,
        5 zeKernelSuggestMaxCooperativeGroupCount, 6 zeKernelSetArgumentValue, 7 zeKernelSetIndirectAccess,
        10 zeKernelGetProperties;
    zeGetMemProcAddrTable: 0 zeMemAllocShared, 1 zeMemAllocDevice, 2 zeMemAllocHost, 3 zeMemFree;
}

/// An old loader refuses a driver that lacks any table.
macro_rules! empty_tables {
    ($($family:ident: $($table:ident)*;)*) => {$($(
        const _: () = {
            #[unsafe(export_name = concat!(stringify!($family), "Get", stringify!($table), "ProcAddrTable"))]
            extern "C" fn get(_version: u32, _table: *mut usize) -> ze_result_t {
                ZE_RESULT_SUCCESS
            }
        };
    )*)*};
}

empty_tables! {
    ze: CommandQueue Fence Image PhysicalMem Sampler VirtualMem;
    zes: Device Diagnostics Driver Engine FabricPort Fan Firmware Frequency Led Memory PerformanceFactor Power
        Psu Ras Scheduler Standby Temperature;
    zet: CommandList Context Debug Device Kernel Metric MetricGroup MetricQuery MetricQueryPool MetricStreamer
        Module TracerExp;
}

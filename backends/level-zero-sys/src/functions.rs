//! The loader's entry points.

use std::ffi::{CStr, c_void};
use std::mem;
use std::ptr::NonNull;

use crate::ze_handle_t as Handle;
use crate::*;

macro_rules! functions {
    ($($name:ident($($parameter:ident: $kind:ty),*);)*) => {
        /// A function is `None` where the loader is too old for it.
        pub struct Functions {
            $(pub $name: Option<unsafe extern "C" fn($($parameter: $kind),*) -> ze_result_t>,)*
        }

        impl Functions {
            /// # Safety
            /// `find` returns the addresses of a Level Zero loader's symbols.
            pub unsafe fn load(find: impl Fn(&CStr) -> Option<NonNull<c_void>>) -> Self {
                let find = |name: &str| find(CStr::from_bytes_with_nul(name.as_bytes()).ok()?);
                // SAFETY: each function has the type that the specification gives it.
                unsafe {
                    Self {
                        $($name: mem::transmute::<
                            Option<NonNull<c_void>>,
                            Option<unsafe extern "C" fn($($kind),*) -> ze_result_t>,
                        >(find(concat!(stringify!($name), "\0"))),)*
                    }
                }
            }
        }

        /// The name of each function, with the type of each parameter.
        #[cfg(test)]
        pub(crate) const SIGNATURES: &[(&str, &[&str])] =
            &[$((stringify!($name), &[$(stringify!($kind)),*]),)*];
    };
}

functions! {
    zeInit(flags: u32);
    zeInitDrivers(count: *mut u32, drivers: *mut Handle, desc: *mut ze_init_driver_type_desc_t);
    zeDriverGet(count: *mut u32, drivers: *mut Handle);
    zeDriverGetApiVersion(driver: Handle, version: *mut u32);
    zeDriverGetProperties(driver: Handle, out: *mut ze_driver_properties_t);
    zeDriverGetExtensionProperties(
        driver: Handle, count: *mut u32, out: *mut ze_driver_extension_properties_t);

    zeDeviceGet(driver: Handle, count: *mut u32, devices: *mut Handle);
    zeDeviceGetProperties(device: Handle, out: *mut ze_device_properties_t);
    zeDeviceGetComputeProperties(device: Handle, out: *mut ze_device_compute_properties_t);
    zeDeviceGetModuleProperties(device: Handle, out: *mut ze_device_module_properties_t);
    zeDeviceGetCommandQueueGroupProperties(
        device: Handle, count: *mut u32, out: *mut ze_command_queue_group_properties_t);
    zeDeviceGetMemoryProperties(device: Handle, count: *mut u32, out: *mut ze_device_memory_properties_t);
    zeDeviceGetMemoryAccessProperties(device: Handle, out: *mut ze_device_memory_access_properties_t);
    zeDeviceGetCacheProperties(device: Handle, count: *mut u32, out: *mut ze_device_cache_properties_t);
    zeDevicePciGetPropertiesExt(device: Handle, out: *mut ze_pci_ext_properties_t);

    zeContextCreate(driver: Handle, desc: *const ze_context_desc_t, context: *mut Handle);
    zeContextDestroy(context: Handle);
    zeContextMakeMemoryResident(context: Handle, device: Handle, pointer: *mut c_void, size: usize);

    zeMemAllocDevice(
        context: Handle, desc: *const ze_device_mem_alloc_desc_t, size: usize, alignment: usize,
        device: Handle, pointer: *mut *mut c_void);
    zeMemAllocHost(
        context: Handle, desc: *const ze_host_mem_alloc_desc_t, size: usize, alignment: usize,
        pointer: *mut *mut c_void);
    zeMemAllocShared(
        context: Handle, device_desc: *const ze_device_mem_alloc_desc_t,
        host_desc: *const ze_host_mem_alloc_desc_t, size: usize, alignment: usize, device: Handle,
        pointer: *mut *mut c_void);
    zeMemFree(context: Handle, pointer: *mut c_void);

    zeCommandListCreate(
        context: Handle, device: Handle, desc: *const ze_command_list_desc_t, list: *mut Handle);
    zeCommandListCreateImmediate(
        context: Handle, device: Handle, desc: *const ze_command_queue_desc_t, list: *mut Handle);
    zeCommandListClose(list: Handle);
    zeCommandListReset(list: Handle);
    zeCommandListDestroy(list: Handle);
    zeCommandListHostSynchronize(list: Handle, timeout: u64);
    zeCommandListAppendBarrier(list: Handle, signal: Handle, wait_count: u32, waits: *mut Handle);
    zeCommandListAppendMemoryCopy(
        list: Handle, to: *mut c_void, from: *const c_void, size: usize, signal: Handle, wait_count: u32,
        waits: *mut Handle);
    zeCommandListAppendMemoryCopyRegion(
        list: Handle, to: *mut c_void, to_region: *const ze_copy_region_t, to_row: u32, to_slice: u32,
        from: *const c_void, from_region: *const ze_copy_region_t, from_row: u32, from_slice: u32,
        signal: Handle, wait_count: u32, waits: *mut Handle);
    zeCommandListAppendMemoryFill(
        list: Handle, to: *mut c_void, pattern: *const c_void, pattern_size: usize, size: usize,
        signal: Handle, wait_count: u32, waits: *mut Handle);
    zeCommandListAppendLaunchKernel(
        list: Handle, kernel: Handle, groups: *const ze_group_count_t, signal: Handle, wait_count: u32,
        waits: *mut Handle);
    zeCommandListAppendLaunchCooperativeKernel(
        list: Handle, kernel: Handle, groups: *const ze_group_count_t, signal: Handle, wait_count: u32,
        waits: *mut Handle);
    zeCommandListImmediateAppendCommandListsExp(
        list: Handle, count: u32, recorded: *mut Handle, signal: Handle, wait_count: u32, waits: *mut Handle);

    zeEventPoolCreate(
        context: Handle, desc: *const ze_event_pool_desc_t, device_count: u32, devices: *mut Handle,
        pool: *mut Handle);
    zeEventPoolDestroy(pool: Handle);
    zeEventCreate(pool: Handle, desc: *const ze_event_desc_t, event: *mut Handle);
    zeEventDestroy(event: Handle);
    zeEventHostSignal(event: Handle);
    zeEventHostSynchronize(event: Handle, timeout: u64);
    zeEventQueryStatus(event: Handle);
    zeEventHostReset(event: Handle);
    zeEventQueryKernelTimestamp(event: Handle, out: *mut ze_kernel_timestamp_result_t);

    zeModuleCreate(
        context: Handle, device: Handle, desc: *const ze_module_desc_t, module: *mut Handle,
        log: *mut Handle);
    zeModuleDestroy(module: Handle);
    zeModuleGetNativeBinary(module: Handle, size: *mut usize, binary: *mut u8);
    zeModuleBuildLogGetString(log: Handle, size: *mut usize, text: *mut u8);
    zeModuleBuildLogDestroy(log: Handle);

    zeKernelCreate(module: Handle, desc: *const ze_kernel_desc_t, kernel: *mut Handle);
    zeKernelDestroy(kernel: Handle);
    zeKernelGetProperties(kernel: Handle, out: *mut ze_kernel_properties_t);
    zeKernelSetIndirectAccess(kernel: Handle, flags: u32);
    zeKernelSetGroupSize(kernel: Handle, x: u32, y: u32, z: u32);
    zeKernelSuggestMaxCooperativeGroupCount(kernel: Handle, groups: *mut u32);
    zeKernelSetArgumentValue(kernel: Handle, index: u32, size: usize, value: *const c_void);
}

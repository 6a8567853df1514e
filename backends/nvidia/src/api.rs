//! The driver's functions, and its status codes as errors.

use std::ffi::{CString, c_char, c_void};

use rosehip_hal::{Error, Fault, Result};
use rosehip_loader::Library;

use crate::sys::*;

/// Calls a function of the driver. Each is safe where its handles are live and its pointers are as its name says.
macro_rules! call {
    ($api:expr, $name:ident($($argument:expr),* $(,)?)) => {
        $crate::api::check(stringify!($name), ($api.$name)($($argument),*))
    };
}

/// Calls a function whose first parameter takes its result.
macro_rules! create {
    ($api:expr, $name:ident($($argument:expr),* $(,)?)) => {{
        let mut result = Default::default();
        call!($api, $name(&mut result, $($argument),*)).map(|()| result)
    }};
}

macro_rules! functions {
    ($($name:ident($($parameter:ty),*);)*) => {
        #[allow(non_snake_case)]
        pub struct Api {
            $(pub $name: unsafe extern "C" fn($($parameter),*) -> i32,)*
        }

        impl Api {
            /// # Safety
            /// The library is NVIDIA's driver, or stands in for it.
            pub unsafe fn new(library: Library) -> Result<&'static Self, String> {
                let find = |name: &str| {
                    let symbol = CString::new(name).ok().and_then(|name| library.symbol(&name));
                    symbol.ok_or_else(|| format!("it has no {name}; install a newer driver"))
                };
                Ok(Box::leak(Box::new(Self {
                    // SAFETY: the driver's function of this name has this type, and is never unloaded.
                    $($name: unsafe {
                        std::mem::transmute::<std::ptr::NonNull<c_void>, unsafe extern "C" fn($($parameter),*) -> i32>(find(stringify!($name))?)
                    },)*
                })))
            }
        }
    };
}

functions! {
    cuInit(u32);
    cuDriverGetVersion(&mut i32);
    cuDeviceGetCount(&mut i32);
    cuDeviceGet(&mut i32, i32);
    cuDeviceGetName(*mut u8, i32, i32);
    cuDeviceGetUuid_v2(&mut [u8; 16], i32);
    cuDeviceTotalMem_v2(&mut usize, i32);
    cuDeviceGetAttribute(&mut i32, i32, i32);
    cuDeviceCanAccessPeer(&mut i32, i32, i32);

    cuDevicePrimaryCtxRetain(&mut Handle, i32);
    cuDevicePrimaryCtxRelease_v2(i32);
    cuCtxGetCurrent(&mut Handle);
    cuCtxSetCurrent(Handle);
    cuCtxGetStreamPriorityRange(&mut i32, &mut i32);
    cuCtxEnablePeerAccess(Handle, u32);

    cuMemGetInfo_v2(&mut usize, &mut usize);
    cuMemAlloc_v2(&mut u64, usize);
    cuMemAllocManaged(&mut u64, usize, u32);
    cuMemFree_v2(u64);
    cuMemHostAlloc(&mut u64, usize, u32);
    cuMemFreeHost(u64);
    cuMemHostRegister_v2(u64, usize, u32);
    cuMemHostUnregister(u64);
    cuMemAdvise(u64, usize, i32, i32);
    cuPointerGetAttributes(u32, *const i32, *const *mut c_void, u64);
    cuIpcGetMemHandle(&mut IpcHandle, u64);
    cuIpcOpenMemHandle_v2(&mut u64, IpcHandle, u32);
    cuIpcCloseMemHandle(u64);

    cuMemGetAllocationGranularity(&mut usize, &AllocationProperties, u32);
    cuMemAddressReserve(&mut u64, usize, usize, u64, u64);
    cuMemAddressFree(u64, usize);
    cuMemCreate(&mut Handle, usize, &AllocationProperties, u64);
    cuMemRelease(Handle);
    cuMemMap(u64, usize, usize, Handle, u64);
    cuMemUnmap(u64, usize);
    cuMemSetAccess(u64, usize, &AccessDescription, usize);
    cuMemExportToShareableHandle(&mut i32, Handle, u32, u64);
    cuMemImportFromShareableHandle(&mut Handle, usize, u32);

    cuStreamCreateWithPriority(&mut Handle, u32, i32);
    cuStreamDestroy_v2(Handle);
    cuStreamSynchronize(Handle);
    cuStreamWaitEvent(Handle, Handle, u32);
    cuStreamWriteValue64_v2(Handle, u64, u64, u32);
    cuEventCreate(&mut Handle, u32);
    cuEventDestroy_v2(Handle);
    cuEventRecord(Handle, Handle);
    cuEventQuery(Handle);
    cuEventSynchronize(Handle);
    cuEventElapsedTime(&mut f32, Handle, Handle);

    cuMemcpyAsync(u64, u64, usize, Handle);
    cuMemcpy3DAsync_v2(&Copy3d, Handle);
    cuMemsetD8Async(u64, u8, usize, Handle);
    cuMemsetD16Async(u64, u16, usize, Handle);
    cuMemsetD32Async(u64, u32, usize, Handle);
    cuMemsetD2D8Async(u64, usize, u8, usize, usize, Handle);
    cuMemsetD2D16Async(u64, usize, u16, usize, usize, Handle);
    cuMemsetD2D32Async(u64, usize, u32, usize, usize, Handle);
    cuMemPrefetchAsync(u64, usize, i32, Handle);

    cuLinkCreate_v2(u32, *const i32, *mut usize, &mut Handle);
    cuLinkAddData_v2(Handle, i32, *const c_char, usize, *const c_char, u32, *const i32, *mut usize);
    cuLinkComplete(Handle, &mut *const u8, &mut usize);
    cuLinkDestroy(Handle);
    cuModuleLoadData(&mut Handle, *const u8);
    cuModuleUnload(Handle);
    cuModuleGetFunction(&mut Handle, Handle, *const c_char);
    cuFuncGetAttribute(&mut i32, i32, Handle);
    cuFuncSetAttribute(Handle, i32, i32);
    cuOccupancyMaxActiveBlocksPerMultiprocessor(&mut i32, Handle, i32, usize);
    cuLaunchKernelEx(&LaunchConfig, Handle, *const *const u8, *const c_void);

    cuGraphCreate(&mut Handle, u32);
    cuGraphDestroy(Handle);
    cuGraphAddKernelNode(&mut Handle, Handle, *const Handle, usize, &KernelNode);
    cuGraphAddMemcpyNode(&mut Handle, Handle, *const Handle, usize, &Copy3d, Handle);
    cuGraphAddMemsetNode(&mut Handle, Handle, *const Handle, usize, &Fill2d, Handle);
    cuGraphAddEmptyNode(&mut Handle, Handle, *const Handle, usize);
    cuGraphInstantiateWithFlags(&mut Handle, Handle, u64);
    cuGraphExecDestroy(Handle);
    cuGraphExecKernelNodeSetParams(Handle, Handle, &KernelNode);
    cuGraphLaunch(Handle, Handle);
}

#[inline]
pub fn check(call: &'static str, code: i32) -> Result<()> {
    use status::*;
    Err(match code {
        SUCCESS => return Ok(()),
        OUT_OF_MEMORY => Error::OutOfMemory,
        LAUNCH_OUT_OF_RESOURCES | COOPERATIVE_LAUNCH_TOO_LARGE => Error::LaunchResources,
        NOT_SUPPORTED => Error::Unsupported(call),
        ILLEGAL_ADDRESS | MISALIGNED_ADDRESS | INVALID_ADDRESS_SPACE => Error::Fault(Fault::IllegalAddress),
        LAUNCH_TIMEOUT => Error::Fault(Fault::Timeout),
        ECC_UNCORRECTABLE => Error::Fault(Fault::DamagedMemory),
        ASSERT | HARDWARE_STACK_ERROR | ILLEGAL_INSTRUCTION | INVALID_PC | LAUNCH_FAILED => Error::DeviceLost,
        _ => Error::Driver { call, code },
    })
}

/// The driver has refused a call's arguments, and done nothing.
pub fn is_refusal<T>(result: &Result<T>) -> bool {
    matches!(result, Err(Error::Driver { code: status::INVALID_VALUE, .. }))
}

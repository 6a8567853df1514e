//! One platform's entry points, and the handles that they return.

use std::ffi::{CStr, c_void};
use std::{mem, ptr};

use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::*;
use rosehip_hal::{Error, Result};
use rosehip_host::os::in_drop;
use rosehip_loader::Library;

/// The function of this name, from the dispatch table or, after `extension`, from [`Extensions`].
macro_rules! entry {
    ($api:expr, extension $name:ident) => {
        $api.extensions.$name.ok_or(rosehip_hal::Error::Unsupported(stringify!($name)))
    };
    ($api:expr, $name:ident) => {
        (*$api.table).$name.ok_or(rosehip_hal::Error::Unsupported(stringify!($name)))
    };
}

/// Calls a function that returns a status.
macro_rules! call {
    ($api:expr, $($name:ident)+ ($($argument:expr),* $(,)?)) => {
        entry!($api, $($name)+)
            .and_then(|function| $crate::api::check([$(stringify!($name)),+].last().unwrap_or(&""), function($($argument),*)))
    };
}

/// Calls a function that returns a new object, and a status through one more argument.
macro_rules! create {
    ($api:expr, $($name:ident)+ ($($argument:expr),* $(,)?)) => {
        entry!($api, $($name)+).and_then(|function| {
            let mut status = opencl_sys::CL_SUCCESS;
            let object = function($($argument,)* &mut status);
            $crate::api::check([$(stringify!($name)),+].last().unwrap_or(&""), status)?;
            if object.is_null() { Err(rosehip_hal::Error::OutOfMemory) } else { Ok(object) }
        })
    };
}

pub fn check(call: &'static str, code: cl_int) -> Result<()> {
    match code {
        CL_SUCCESS => Ok(()),
        CL_OUT_OF_HOST_MEMORY | CL_MEM_OBJECT_ALLOCATION_FAILURE => Err(Error::OutOfMemory),
        CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST => Err(Error::DeviceLost),
        _ => Err(Error::Driver { call, code }),
    }
}

/// For a call whose failure nobody could be told of or make up for. A shortage of memory may have passed.
pub fn twice<T>(call: impl Fn() -> Result<T>) -> Result<T> {
    call().or_else(|_| call())
}

type CreateBufferNv = Option<
    unsafe extern "C" fn(cl_context, cl_mem_flags, cl_bitfield, usize, *mut c_void, *mut cl_int) -> cl_mem,
>;

macro_rules! extensions {
    ($($name:ident: $kind:ty,)*) => {
        /// The functions that are not in the dispatch table.
        #[allow(non_snake_case)]
        pub struct Extensions {
            $(pub $name: $kind,)*
        }

        impl Extensions {
            unsafe fn find(lookup: impl Fn(&[u8]) -> *mut c_void) -> Self {
                // SAFETY: each type is the one that its extension specifies, and null becomes `None`.
                unsafe {
                    Self { $($name: mem::transmute::<*mut c_void, $kind>(lookup(concat!(stringify!($name), "\0").as_bytes())),)* }
                }
            }
        }
    };
}

extensions! {
    clHostMemAllocINTEL: clHostMemAllocINTEL_t,
    clDeviceMemAllocINTEL: clDeviceMemAllocINTEL_t,
    clSharedMemAllocINTEL: clSharedMemAllocINTEL_t,
    clMemFreeINTEL: clMemFreeINTEL_t,
    clSetKernelArgMemPointerINTEL: clSetKernelArgMemPointerINTEL_t,
    clEnqueueMemcpyINTEL: clEnqueueMemcpyINTEL_t,
    clEnqueueMemFillINTEL: clEnqueueMemFillINTEL_t,
    clCreateBufferNV: CreateBufferNv,
}

/// One platform. It lives as long as its driver, which is for ever.
pub struct Api {
    pub platform: cl_platform_id,
    /// It ends with the functions of the platform's version, so it is never read whole.
    pub table: *const cl_icd_dispatch,
    pub extensions: Extensions,
    pub name: String,
    pub version: (u32, u32),
}

// SAFETY: the table never changes, and a platform may be used from any thread.
unsafe impl Sync for Api {}

impl Api {
    pub fn platforms(library: Library) -> Result<Vec<&'static Self>, String> {
        const LIST: &CStr = c"clIcdGetPlatformIDsKHR";
        type Lookup = unsafe extern "C" fn(*const libc::c_char) -> *mut c_void;
        // SAFETY: the ICD specification gives these functions these types.
        let list = unsafe {
            let lookup = library.symbol(c"clGetExtensionFunctionAddress");
            let lookup = lookup.map(|address| mem::transmute::<ptr::NonNull<c_void>, Lookup>(address));
            mem::transmute::<*mut c_void, clIcdGetPlatformIDsKHR_t>(
                lookup.map_or(ptr::null_mut(), |lookup| lookup(LIST.as_ptr())),
            )
        };
        let list = list.ok_or("it is not an OpenCL driver: it has no clIcdGetPlatformIDsKHR")?;
        // SAFETY: `handles` passes room for as many as it says.
        let platforms = handles(|room, out, count| match unsafe { list(room, out, count) } {
            CL_PLATFORM_NOT_FOUND_KHR => Ok(()),
            status => check("clIcdGetPlatformIDsKHR", status),
        });
        // SAFETY: the driver has just returned these platforms.
        let describe = |platform| unsafe { Self::describe(platform) }.map(|api| &*Box::leak(Box::new(api)));
        platforms
            .and_then(|platforms| platforms.into_iter().map(describe).collect())
            .map_err(|error| error.to_string())
    }

    unsafe fn describe(platform: cl_platform_id) -> Result<Self> {
        // SAFETY: an ICD's objects start with their dispatch table. The lookup is read only where the version has it.
        unsafe {
            let table = *platform.cast::<*const cl_icd_dispatch>();
            let extensions = Extensions::find(|_| ptr::null_mut());
            let mut api = Self { platform, table, extensions, name: String::new(), version: (0, 0) };
            let info = |key| {
                text(|size, out, needed| call!(api, clGetPlatformInfo(platform, key, size, out, needed)))
            };
            (api.name, api.version) = (info(CL_PLATFORM_NAME)?, parse_version(&info(CL_PLATFORM_VERSION)?));
            if api.version >= (1, 2) {
                let lookup = entry!(api, clGetExtensionFunctionAddressForPlatform)?;
                api.extensions = Extensions::find(|name| lookup(platform, name.as_ptr().cast()));
            }
            Ok(api)
        }
    }
}

/// The first `major.minor` in a text such as "OpenCL 3.0 CUDA", or zeroes.
pub fn parse_version(text: &str) -> (u32, u32) {
    let parse = |word: &str| {
        word.split_once('.').and_then(|(major, minor)| major.parse().ok().zip(minor.parse().ok()))
    };
    text.split_whitespace().find_map(parse).unwrap_or_default()
}

/// The answer of a query that is asked for its count first, and then for that many handles.
pub fn handles(
    query: impl Fn(cl_uint, *mut *mut c_void, *mut cl_uint) -> Result<()>,
) -> Result<Vec<*mut c_void>> {
    let mut count = 0;
    query(0, ptr::null_mut(), &mut count)?;
    let mut handles = vec![ptr::null_mut(); count as usize];
    if count > 0 {
        query(count, handles.as_mut_ptr(), ptr::null_mut())?;
    }
    handles.retain(|handle| !handle.is_null());
    Ok(handles)
}

/// The answer of a `clGet*Info` query, of any length. `T` is an integer or an array of them.
pub fn array<T: Copy + Default>(
    query: impl Fn(usize, *mut c_void, *mut usize) -> Result<()>,
) -> Result<Vec<T>> {
    let mut size = 0;
    query(0, ptr::null_mut(), &mut size)?;
    let mut values = vec![T::default(); size / size_of::<T>()];
    if !values.is_empty() {
        query(size_of_val(&values[..]), values.as_mut_ptr().cast(), ptr::null_mut())?;
    }
    Ok(values)
}

pub fn text(query: impl Fn(usize, *mut c_void, *mut usize) -> Result<()>) -> Result<String> {
    Ok(String::from_utf8_lossy(&array::<u8>(query)?).trim_matches(['\0', ' ', '\n']).to_owned())
}

/// The answer of a `clGet*Info` query of fixed size. `T` is an integer or an array of them.
pub fn value<T: Copy + Default>(
    query: impl FnOnce(usize, *mut c_void, *mut usize) -> Result<()>,
) -> Result<T> {
    let mut value = T::default();
    query(size_of::<T>(), (&raw mut value).cast(), ptr::null_mut()).map(|()| value)
}

/// One reference to an OpenCL object.
pub struct Handle {
    pub raw: *mut c_void,
    release: Option<unsafe extern "C" fn(*mut c_void) -> cl_int>,
}

// SAFETY: OpenCL objects may be used from any thread. Kernels, which are the exception, are kept behind a lock.
unsafe impl Send for Handle {}
// SAFETY: likewise.
unsafe impl Sync for Handle {}

impl Handle {
    /// # Safety
    /// The caller gives up one reference to `raw`, and `release` is the function for its type.
    pub unsafe fn new(
        raw: *mut c_void,
        release: Option<unsafe extern "C" fn(*mut c_void) -> cl_int>,
    ) -> Self {
        Self { raw, release }
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: this is the reference that `new` was given. Nothing can be done about a failed release.
        in_drop(|| _ = self.release.map(|release| unsafe { release(self.raw) }));
    }
}

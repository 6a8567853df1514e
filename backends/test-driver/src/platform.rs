//! The real driver, and the platform that stands in for its own.

use std::ffi::{CStr, CString, c_char, c_void};
use std::os::unix::ffi::OsStringExt;
use std::sync::LazyLock;
use std::{env, mem, ptr};

use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::*;

use crate::calls;

pub struct Real {
    pub platform: cl_platform_id,
    pub table: *const cl_icd_dispatch,
}

// SAFETY: neither changes, and a platform may be used from any thread.
unsafe impl Sync for Real {}
// SAFETY: likewise.
unsafe impl Send for Real {}

pub static REAL: LazyLock<Real> = LazyLock::new(|| {
    let name =
        CString::new(env::var_os("TEST_DRIVER").expect("TEST_DRIVER names the real driver").into_vec());
    // SAFETY: the library is an OpenCL driver, whose functions have the types that the ICD specification gives them.
    unsafe {
        let library = libc::dlopen(name.expect("a path").as_ptr(), libc::RTLD_LAZY);
        assert!(!library.is_null(), "TEST_DRIVER cannot be opened");
        let lookup = libc::dlsym(library, c"clGetExtensionFunctionAddress".as_ptr());
        let lookup =
            mem::transmute::<*mut c_void, unsafe extern "C" fn(*const c_char) -> *mut c_void>(lookup);
        let list = mem::transmute::<*mut c_void, clIcdGetPlatformIDsKHR_t>(lookup(
            c"clIcdGetPlatformIDsKHR".as_ptr(),
        ));
        let mut platform = ptr::null_mut();
        assert_eq!(list.map(|list| list(1, &mut platform, ptr::null_mut())), Some(CL_SUCCESS));
        Real { platform, table: *platform.cast() }
    }
});

/// The real driver's extension function of this name, or null.
pub fn extension(name: &CStr) -> *mut c_void {
    // SAFETY: the table is that of an OpenCL 3.0 driver.
    unsafe {
        (*REAL.table)
            .clGetExtensionFunctionAddressForPlatform
            .map_or(ptr::null_mut(), |find| find(REAL.platform, name.as_ptr()))
    }
}

/// Only the platform is ours. Other objects are the real driver's, so all calls must go through the platform's table.
unsafe extern "C" fn list_platforms(
    room: cl_uint,
    platforms: *mut cl_platform_id,
    count: *mut cl_uint,
) -> cl_int {
    static PLATFORM: LazyLock<usize> = LazyLock::new(|| {
        let table: &cl_icd_dispatch = Box::leak(Box::new(calls::table()));
        ptr::from_ref(Box::leak(Box::new(table))).expose_provenance()
    });
    // SAFETY: each pointer is null or has room, as the specification demands.
    unsafe {
        if room > 0 {
            *platforms = ptr::with_exposed_provenance_mut(*PLATFORM);
        }
        if !count.is_null() {
            *count = 1;
        }
    }
    CL_SUCCESS
}

/// # Safety
/// `name` is a C string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetExtensionFunctionAddress(name: *const c_char) -> *mut c_void {
    // SAFETY: passed on to the caller.
    if unsafe { CStr::from_ptr(name) } == c"clIcdGetPlatformIDsKHR" {
        list_platforms as _
    } else {
        ptr::null_mut()
    }
}

//! The platform that stands in for the real driver's own.

use std::ffi::{CStr, c_char, c_void};
use std::ptr;
use std::sync::LazyLock;

use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::*;

use crate::calls;
use crate::real::REAL;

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

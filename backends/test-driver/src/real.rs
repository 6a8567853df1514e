//! The real driver that `TEST_DRIVER` names. The Level Zero test driver includes this file too.

use std::ffi::{CString, c_char, c_void};
use std::os::unix::ffi::OsStringExt;
use std::sync::LazyLock;
use std::{env, mem, ptr};

use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::*;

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

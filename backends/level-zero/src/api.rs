//! The loader's entry points, and the handles that they return.

use std::ffi::{CStr, c_void};
use std::ptr::{self, NonNull};
use std::sync::{Mutex, OnceLock};
use std::{env, mem};

use rosehip_hal::support::lock;
use rosehip_hal::{Error, Result};
use rosehip_host::os::in_drop;
use rosehip_level_zero_sys::*;
use rosehip_loader::Library;

/// Calls a function of the loader's.
macro_rules! call {
    ($api:expr, $name:ident($($argument:expr),* $(,)?)) => {
        $api.call(stringify!($name), $api.functions.$name, |function| function($($argument),*))
    };
}

/// Calls a function that answers through one more argument, which starts as its default.
macro_rules! ask {
    ($api:expr, $name:ident($($argument:expr),*)) => {{
        let mut answer = Default::default();
        call!($api, $name($($argument,)* &mut answer)).map(|()| answer)
    }};
}

/// Calls a function that returns a new object through one more argument.
macro_rules! create {
    ($api:expr, $name:ident($($argument:expr),*), $destroy:ident) => {
        ask!($api, $name($($argument),*))
            .map(|raw| $crate::api::Handle::new($api, raw, $api.functions.$destroy))
    };
}

pub struct Api {
    pub functions: Functions,
    /// A loader that the program opened before we did is not isolated, and so shuts down at exit.
    is_torn_down: Option<extern "C" fn() -> bool>,
    /// The validation layer's table of handles has no lock, so calls take turns while it is on.
    turn: Option<Mutex<()>>,
}

impl Api {
    /// # Safety
    /// The library is a Level Zero loader.
    pub unsafe fn new(library: Library) -> &'static Self {
        static API: OnceLock<Api> = OnceLock::new();
        let is_on = |name| env::var_os(name).is_some_and(|value| value != "0");
        // SAFETY: the loader's functions have these types.
        API.get_or_init(|| unsafe {
            Self {
                functions: Functions::load(|name| library.symbol(name)),
                is_torn_down: mem::transmute::<Option<NonNull<c_void>>, Option<extern "C" fn() -> bool>>(
                    library.symbol(c"zelCheckIsLoaderInTearDown"),
                ),
                turn: (is_on("ZE_ENABLE_VALIDATION_LAYER") && is_on("ZE_ENABLE_HANDLE_LIFETIME"))
                    .then(Mutex::default),
            }
        })
    }

    /// The validation layer keeps track of handles.
    pub fn checks_handles(&self) -> bool {
        self.turn.is_some()
    }

    pub fn call<F>(
        &self,
        name: &'static str,
        function: Option<F>,
        invoke: impl FnOnce(F) -> ze_result_t,
    ) -> Result<()> {
        let function = function.ok_or(Error::Unsupported(name))?;
        if self.is_torn_down.is_some_and(|is_torn_down| is_torn_down()) {
            return Err(Error::DeviceLost);
        }
        let _turn = self.turn.as_ref().map(lock);
        match invoke(function) {
            ZE_RESULT_SUCCESS => Ok(()),
            ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY
            | ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY
            | ZE_RESULT_ERROR_UNSUPPORTED_SIZE => Err(Error::OutOfMemory),
            ZE_RESULT_ERROR_DEVICE_LOST | ZE_RESULT_ERROR_DEVICE_REQUIRES_RESET => Err(Error::DeviceLost),
            ZE_RESULT_ERROR_INVALID_GROUP_SIZE_DIMENSION => Err(Error::BlockSize),
            code => Err(Error::Driver { call: name, code: code.cast_signed() }),
        }
    }
}

/// Whether the driver returned this code.
pub fn is_code(error: &Error, expected: ze_result_t) -> bool {
    matches!(error, Error::Driver { code, .. } if code.cast_unsigned() == expected)
}

/// For steps whose failure would leave something hanging or leaked: a passing shortage is worth a second try.
pub fn insist<T>(mut step: impl FnMut() -> Result<T>) -> Result<T> {
    step().or_else(|_| step())
}

/// The answer of a query that is asked for its count first, and then for that many items.
pub fn list<N: Copy + Default + TryInto<usize>, T: Clone + Default>(
    query: impl Fn(*mut N, *mut T) -> Result<()>,
) -> Result<Vec<T>> {
    let mut count = N::default();
    query(&mut count, ptr::null_mut())?;
    let mut items = vec![T::default(); count.try_into().unwrap_or(0)];
    if !items.is_empty() {
        query(&mut count, items.as_mut_ptr())?;
        items.truncate(count.try_into().unwrap_or(0));
    }
    Ok(items)
}

/// The text in a field or buffer that ends with a zero.
pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(CStr::from_bytes_until_nul(bytes).map_or(bytes, CStr::to_bytes)).trim().to_owned()
}

type Destroy = Option<unsafe extern "C" fn(ze_handle_t) -> ze_result_t>;

/// Owns an object of the driver's.
pub struct Handle {
    pub raw: ze_handle_t,
    pub api: &'static Api,
    destroy: Destroy,
}

impl Handle {
    /// # Safety
    /// `raw` is null or the caller's own, and `destroy` is the function for its type. When the handle is dropped,
    /// the object has no children and the device is done with it.
    pub unsafe fn new(api: &'static Api, raw: ze_handle_t, destroy: Destroy) -> Self {
        Self { raw, api, destroy }
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        if self.raw != ze_handle_t::NULL {
            // SAFETY: promised to `new`. Nothing can be done about a failure.
            in_drop(|| _ = self.api.call("destroy", self.destroy, |destroy| unsafe { destroy(self.raw) }));
        }
    }
}

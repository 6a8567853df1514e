//! For tests only: a Level Zero driver that poses as a discrete GPU, and runs kernels on the OpenCL driver that
//! `TEST_DRIVER` names.
//!
//! It is as strict as the specification, and aborts on a call that breaks a rule. Commands run later, on another
//! thread. Device memory faults when the host touches it. Events stay signalled until reset. Timestamps wrap.
//!
//! | Variable | Effect |
//! |---|---|
//! | `TEST_CARD=name` | It plays one of Intel's `cards` |
//! | `TEST_DRIVER_BREAK=atomics` or `fills` | Atomic additions go wrong, or fills of two-byte patterns do nothing |
//! | `TEST_LEVEL_ZERO_AGE=old` | Version 1.3: no in-order lists, no extensions, no paging of shared memory |
//! | `TEST_LEVEL_ZERO_BITS=n` | Timestamps have `n` bits instead of 28 |
//! | `TEST_LEVEL_ZERO_START=crash` or `hang` | What starting the driver does |
//!
//! It fails calls on request as the OpenCL test driver does. Tests reach the functions below with `dlopen` and `dlsym`.

#![allow(non_snake_case)]

/// Aborts unless the caller has kept a rule.
macro_rules! require {
    ($condition:expr, $($rule:tt)+) => {
        if !$condition {
            $crate::violation(format_args!($($rule)+))
        }
    };
}

/// Defines entry points. Each is counted, and may be made to fail before its body runs.
macro_rules! entries {
    ($(fn $name:ident($($parameter:ident: $kind:ty),* $(,)?) $body:block)*) => {$(
        pub unsafe extern "C" fn $name($($parameter: $kind),*) -> ze_result_t {
            #[allow(unused_unsafe)]
            // SAFETY: the caller's pointers are as the specification asks.
            $crate::enter(stringify!($name), || unsafe {
                $body;
                Ok(())
            })
        }
    )*};
}

#[path = "../../test-driver/src/cards.rs"]
mod cards;
mod device;
mod event;
#[path = "../../test-driver/src/faults.rs"]
mod faults;
mod kernel;
mod list;
mod memory;
mod object;
mod opencl;
mod paging;
#[path = "../../test-driver/src/real.rs"]
mod real;
#[path = "../../test-driver/src/spirv.rs"]
mod spirv;
mod tables;

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{LazyLock, Mutex, MutexGuard};
use std::{env, fmt, process};

use faults::LOST;
use rosehip_level_zero_sys::*;

type Result<T = ()> = std::result::Result<T, ze_result_t>;

static IS_OLD: LazyLock<bool> =
    LazyLock::new(|| env::var("TEST_LEVEL_ZERO_AGE").is_ok_and(|age| age == "old"));
static CALLS: Mutex<BTreeMap<&str, u64>> = Mutex::new(BTreeMap::new());

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("a panic aborts")
}

fn violation(rule: fmt::Arguments<'_>) -> ! {
    eprintln!("Level Zero test driver: {rule}");
    process::abort()
}

fn enter(name: &'static str, body: impl FnOnce() -> Result) -> ze_result_t {
    *lock(&CALLS).entry(name).or_default() += 1;
    if !name.ends_with("Destroy") && !name.ends_with("Free") {
        if LOST.load(SeqCst) {
            return ZE_RESULT_ERROR_DEVICE_LOST;
        } else if faults::must_fail() {
            return ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
        }
    }
    body().err().unwrap_or(ZE_RESULT_SUCCESS)
}

/// How many calls were made to the functions whose names start so.
///
/// # Safety
/// `prefix` is a C string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn test_driver_calls_to(prefix: *const c_char) -> u64 {
    // SAFETY: passed on to the caller.
    let prefix = unsafe { CStr::from_ptr(prefix) }.to_string_lossy();
    lock(&CALLS).iter().filter(|(name, _)| name.starts_with(&*prefix)).map(|(_, calls)| calls).sum()
}

/// How many patterns of fills the lists are keeping.
#[unsafe(no_mangle)]
pub extern "C" fn test_driver_kept_patterns() -> u64 {
    list::KEPT_PATTERNS.load(SeqCst)
}

/// How many objects and allocations are alive. With `list`, they are named on standard error.
#[unsafe(no_mangle)]
pub extern "C" fn test_driver_live_objects(list: bool) -> u64 {
    object::kinds().iter().inspect(|kind| _ = list.then(|| eprintln!("test driver: live {kind}"))).count()
        as u64
}

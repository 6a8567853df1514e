//! What every entry point does around its function.

use crate::thread;
use rosehip_abi::*;
use rosehip_core::settings::SETTINGS;
use rosehip_core::{Result, report};
use rosehip_hal::os::is_forked_child;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};

/// Runs a function whose status becomes the thread's last error. A panic is `hipErrorUnknown`.
#[inline]
pub fn status(name: &'static str, function: impl FnOnce() -> Result) -> hipError_t {
    if is_forked_child() {
        return refuse_after_fork();
    }
    conclude(name, catch_unwind(AssertUnwindSafe(function)).unwrap_or(Err(hipErrorUnknown)))
}

/// The same for an `_spt` form, in which the default stream is the thread's own.
pub fn status_per_thread(name: &'static str, function: impl FnOnce() -> Result) -> hipError_t {
    let outer = thread::with(|state| state.per_thread_default.replace(true));
    let status = status(name, function);
    thread::with(|state| state.per_thread_default.set(outer));
    status
}

/// Runs a function that returns no status. After a panic it gives zero.
pub fn value<T: Default>(function: impl FnOnce() -> T) -> T {
    catch_unwind(AssertUnwindSafe(function)).unwrap_or_default()
}

fn conclude(name: &'static str, outcome: Result) -> hipError_t {
    let status = outcome.err().unwrap_or(hipSuccess);
    let failed = thread::with(|state| state.note(status));
    if SETTINGS.log_level >= if failed { 1 } else { 3 } {
        report(format_args!("{name}: {status:?}"));
    }
    status
}

#[cold]
fn refuse_after_fork() -> hipError_t {
    static TOLD: AtomicBool = AtomicBool::new(false);
    const MESSAGE: &str =
        "rosehip: HIP cannot be used in a process that was forked after its parent used HIP\n";
    if !TOLD.swap(true, Ordering::Relaxed) {
        // SAFETY: the message is readable. The lock of Rust's own stderr may have been held across the fork.
        unsafe { libc::write(libc::STDERR_FILENO, MESSAGE.as_ptr().cast(), MESSAGE.len()) };
    }
    thread::with(|state| state.note(hipErrorNotInitialized));
    hipErrorNotInitialized
}

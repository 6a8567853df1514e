//! What every entry point does around its function.

use crate::{thread, unnoticed};
use rosehip_abi::*;
use rosehip_core::Result;
use rosehip_core::settings::{self, SETTINGS};
use rosehip_host::os::is_forked_child;
use rosehip_trace::{Label, Start};
use std::fmt::Debug;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};

/// Runs a function whose status becomes the thread's last error. A panic is `hipErrorUnknown`.
#[inline]
pub fn status(
    name: &'static str,
    arguments: impl Fn() -> String,
    function: impl FnOnce() -> Result,
) -> hipError_t {
    if is_forked_child() {
        return refuse_after_fork();
    }
    let start = rosehip_trace::start();
    let outcome = guarded(function).unwrap_or(Err(hipErrorUnknown));
    let (status, failed) = conclude(outcome.and_then(|()| unnoticed::report(name)));
    let logged = SETTINGS.log_level >= if failed { 1 } else { 3 };
    if logged || start.is_some() {
        tell(name, arguments(), status, logged, start);
    }
    status
}

/// The same for an `_spt` form, in which the default stream is the thread's own.
pub fn status_per_thread(
    name: &'static str,
    arguments: impl Fn() -> String,
    function: impl FnOnce() -> Result,
) -> hipError_t {
    let outer = thread::with(|state| state.per_thread_default.replace(true));
    let status = status(name, arguments, function);
    thread::with(|state| state.per_thread_default.set(outer));
    status
}

/// Runs a function that returns no status. After a panic it gives zero.
pub fn value<T: Default>(function: impl FnOnce() -> T) -> T {
    guarded(function).unwrap_or_default()
}

/// `None` after a panic.
#[inline]
fn guarded<T>(function: impl FnOnce() -> T) -> Option<T> {
    let outcome = catch_unwind(AssertUnwindSafe(function)).ok();
    rosehip_core::run_due_destructors();
    outcome
}

/// Returns the status, and whether it is a failure.
fn conclude(outcome: Result) -> (hipError_t, bool) {
    let status = outcome.err().unwrap_or(hipSuccess);
    (status, thread::with(|state| state.note(status)))
}

#[cold]
pub fn list(arguments: &[&dyn Debug]) -> String {
    arguments.iter().map(|argument| format!("{argument:?}")).collect::<Vec<_>>().join(", ")
}

/// Puts a call in the log and in the trace.
#[cold]
fn tell(name: &'static str, arguments: String, status: hipError_t, logged: bool, start: Option<Start>) {
    if logged {
        settings::log(format_args!("{name}({arguments}): {status:?}"));
    }
    if let Some(start) = start {
        let details = vec![("arguments", arguments), ("status", format!("{status:?}"))];
        start.end(Label { category: "call", name: name.into(), details });
    }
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

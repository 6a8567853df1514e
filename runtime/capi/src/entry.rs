//! What every entry point does around its function.

use crate::thread;
use rosehip_abi::*;
use rosehip_core::Result;
use rosehip_core::settings::{self, SETTINGS};
use rosehip_host::os::is_forked_child;
use rosehip_trace::{Label, Start};
use std::fmt::Debug;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};

/// What the functions of one interface return.
pub trait Status: Copy + Debug {
    /// It is that of a runtime API, which keeps each thread's last error.
    const SETS_LAST_ERROR: bool;

    fn of(error: hipError_t) -> Self;
}

impl Status for hipError_t {
    const SETS_LAST_ERROR: bool = true;

    fn of(error: hipError_t) -> Self {
        error
    }
}

/// Runs a function that returns a status. A panic is `hipErrorUnknown`.
#[inline]
pub fn status<S: Status>(
    name: &'static str,
    arguments: impl Fn() -> String,
    function: impl FnOnce() -> Result,
) -> S {
    if is_forked_child() {
        return S::of(refuse_after_fork());
    }
    let start = rosehip_trace::start();
    let status = guarded(function).unwrap_or(Err(hipErrorUnknown)).err().unwrap_or(hipSuccess);
    if S::SETS_LAST_ERROR {
        thread::with(|state| state.note(status));
        if let Some(checker) = thread::is_failure(status).then(rosehip_hal::checker::installed).flatten() {
            checker.call_failed(name, &S::of(status));
        }
    }
    let logged = SETTINGS.log_level >= if thread::is_failure(status) { 1 } else { 3 };
    if logged || start.is_some() {
        tell(name, arguments(), &S::of(status), logged, start);
    }
    S::of(status)
}

/// Runs an entry point in the form whose default stream is the thread's own.
pub fn per_thread<S>(entry_point: &dyn Fn() -> S) -> S {
    let outer = thread::with(|state| state.per_thread_default.replace(true));
    let status = entry_point();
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

#[cold]
pub fn list(arguments: &[&dyn Debug]) -> String {
    arguments.iter().map(|argument| format!("{argument:?}")).collect::<Vec<_>>().join(", ")
}

/// Puts a call in the log and in the trace.
#[cold]
fn tell(name: &'static str, arguments: String, status: &dyn Debug, logged: bool, start: Option<Start>) {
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

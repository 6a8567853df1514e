//! For tests only: an OpenCL driver that wraps the real one named by `TEST_DRIVER`.
//!
//! CPU drivers forgive most mistakes. This one aborts on those that `ledger` knows, counts live objects, and fails
//! calls on request. Tests reach the functions below with `dlopen` and `dlsym`.
//!
//! | Variable | Effect |
//! |---|---|
//! | `TEST_DRIVER_FAIL_AT=n` | The `n`th call that can fail, from 1, does |
//! | `TEST_DRIVER_SCAN=1` | Addresses found in a kernel's value arguments, or where its pointers point, count as used |

mod calls;
mod ledger;
mod platform;

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Condvar, LazyLock, Mutex, MutexGuard};
use std::{env, process};

use ledger::Ledger;

static LEDGER: LazyLock<Mutex<Ledger>> = LazyLock::new(Mutex::default);
static CALLS: AtomicU64 = AtomicU64::new(0);
static FAIL_AT: LazyLock<Option<u64>> = LazyLock::new(|| env::var("TEST_DRIVER_FAIL_AT").ok()?.parse().ok());
static LOST: AtomicBool = AtomicBool::new(false);
static STALLED: (Mutex<bool>, Condvar) = (Mutex::new(false), Condvar::new());

fn ledger() -> MutexGuard<'static, Ledger> {
    LEDGER.lock().expect("a panic aborts")
}

fn enforce<T>(checked: ledger::Checked<T>) -> T {
    checked.unwrap_or_else(|violation| {
        eprintln!("test driver: {violation}");
        process::abort()
    })
}

/// Counts a call that can fail, and says whether it must.
fn must_fail() -> bool {
    Some(CALLS.fetch_add(1, SeqCst) + 1) == *FAIL_AT
}

/// Waits out a stall, and says whether the device is lost.
fn is_lost_after_stall() -> bool {
    drop(STALLED.1.wait_while(STALLED.0.lock().expect("a panic aborts"), |stalled| *stalled));
    LOST.load(SeqCst)
}

fn set_stalled(stalled: bool) {
    *STALLED.0.lock().expect("a panic aborts") = stalled;
    STALLED.1.notify_all();
}

/// How many calls that can fail were made so far.
#[unsafe(no_mangle)]
pub extern "C" fn test_driver_calls() -> u64 {
    CALLS.load(SeqCst)
}

/// How many objects and allocations are alive. With `list`, they are named on standard error.
#[unsafe(no_mangle)]
pub extern "C" fn test_driver_live_objects(list: bool) -> u64 {
    ledger().live().inspect(|kind| _ = list.then(|| eprintln!("test driver: live {kind}"))).count() as u64
}

/// How many maps and unmaps of SVM were enqueued so far.
#[unsafe(no_mangle)]
pub extern "C" fn test_driver_transitions() -> u64 {
    ledger().transitions
}

/// Whether the host may touch this address now.
#[unsafe(no_mangle)]
pub extern "C" fn test_driver_host_may_touch(address: usize) -> bool {
    ledger().host_may_touch(address)
}

/// From now on every wait blocks, as if a kernel ran for ever.
#[unsafe(no_mangle)]
pub extern "C" fn test_driver_stall() {
    set_stalled(true);
}

/// Every wait fails, both those that are blocked and all later ones.
#[unsafe(no_mangle)]
pub extern "C" fn test_driver_lose_device() {
    LOST.store(true, SeqCst);
    set_stalled(false);
}

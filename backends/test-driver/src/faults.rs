//! Failures on request. The Level Zero test driver includes this file too, so tests treat both alike.

use std::env;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Condvar, LazyLock, Mutex};

static CALLS: AtomicU64 = AtomicU64::new(0);
static FAIL_AT: LazyLock<Option<u64>> = LazyLock::new(|| env::var("TEST_DRIVER_FAIL_AT").ok()?.parse().ok());
pub static LOST: AtomicBool = AtomicBool::new(false);
static STALLED: (Mutex<bool>, Condvar) = (Mutex::new(false), Condvar::new());

/// Counts a call that can fail, and says whether it must.
pub fn must_fail() -> bool {
    Some(CALLS.fetch_add(1, SeqCst) + 1) == *FAIL_AT
}

/// Waits out a stall, and says whether the device is lost.
pub fn is_lost_after_stall() -> bool {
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

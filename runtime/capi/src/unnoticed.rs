//! A `<<<...>>>` launch has no status of its own. If its kernel has no code for the device and the program does not
//! ask for the last error, the next copy or wait fails instead, so that unset memory is not taken for a result.

use rosehip_abi::*;
use rosehip_core::Result;
use std::sync::atomic::{AtomicU32, Ordering};

/// The error of such a launch, or 0. Any thread may be the one that waits.
static ERROR: AtomicU32 = AtomicU32::new(0);

pub fn keep(error: hipError_t) {
    ERROR.store(error.0, Ordering::Relaxed);
}

/// The program has shown that it knows of an error.
pub fn tell_checker() {
    rosehip_hal::checker::installed().inspect(|checker| checker.error_noticed());
}

/// The program has been given `error` as its last one.
pub fn noticed(error: hipError_t) -> hipError_t {
    if error != hipSuccess {
        tell_checker();
        let _another = ERROR.compare_exchange(error.0, 0, Ordering::Relaxed, Ordering::Relaxed);
    }
    error
}

/// Ends each call that copies, or that tells the program that its work is complete.
#[inline]
pub fn report() -> Result {
    if ERROR.load(Ordering::Relaxed) == 0 {
        return Ok(());
    }
    let error = hipError_t(ERROR.swap(0, Ordering::Relaxed));
    rosehip_core::ensure(error == hipSuccess, error)
}

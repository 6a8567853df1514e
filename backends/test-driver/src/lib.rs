//! For tests only: an OpenCL driver that wraps the real one named by `TEST_DRIVER`.
//!
//! CPU drivers forgive most mistakes. This one aborts on those that `ledger` knows, counts live objects, and fails
//! calls on request. Tests reach the functions below with `dlopen` and `dlsym`.
//!
//! | Variable | Effect |
//! |---|---|
//! | `TEST_DRIVER_FAIL_AT=n` | The `n`th call that can fail, from 1, does |
//! | `TEST_CARD=name` | It plays one of the `cards` |
//! | `TEST_DRIVER_BREAK=atomics` | Atomic additions go wrong on a card |
//! | `TEST_DRIVER_GPU=1` | The device calls itself a GPU |
//! | `TEST_DRIVER_SCAN=1` | Addresses found in a kernel's value arguments, or where its pointers point, count as used |

mod calls;
mod cards;
mod faults;
mod ledger;
mod platform;
mod pose;
mod real;
mod spirv;

use std::process;
use std::sync::{LazyLock, Mutex, MutexGuard};

use faults::{is_lost_after_stall, must_fail};
use ledger::Ledger;

static LEDGER: LazyLock<Mutex<Ledger>> = LazyLock::new(Mutex::default);

fn ledger() -> MutexGuard<'static, Ledger> {
    LEDGER.lock().expect("a panic aborts")
}

fn enforce<T>(checked: ledger::Checked<T>) -> T {
    checked.unwrap_or_else(|violation| {
        eprintln!("test driver: {violation}");
        process::abort()
    })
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

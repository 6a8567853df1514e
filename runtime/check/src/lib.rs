//! The checker behind `rosehip check`. `docs/check.md` describes it.
//!
//! It is a `device` around our CPU device. Its kernels are built to leave every access to a `worker`, which looks the
//! address up among the `allocations`, compares the access with those that the memory's `cells` remember, and then makes
//! it. The `history` of commands tells which accesses of other streams are in order. What is found becomes a [`report`],
//! which the command-line tool prints.

mod allocations;
mod cells;
mod device;
mod history;
mod launch;
mod process;
pub mod report;
mod stack;
mod storage;
mod transfer;
mod wording;
mod worker;

use std::sync::Arc;

/// The devices of a process that is being checked: ours, unless the machine cannot have it.
pub fn devices() -> Vec<Arc<dyn rosehip_hal::Device>> {
    let offers: Result<Vec<_>, _> = rosehip_cpu::offers(false).into_iter().collect();
    match offers.map_err(|rejection| rejection.reason).and_then(|cpus| process::start().map(|()| cpus)) {
        Ok(cpus) => cpus.into_iter().map(|cpu| Arc::new(device::Device::around(cpu)) as _).collect(),
        Err(reason) => {
            report::send(&report::Message::CannotCheck(reason));
            Vec::new()
        }
    }
}

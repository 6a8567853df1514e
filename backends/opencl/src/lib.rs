//! The OpenCL back end. It calls each driver through its own dispatch table, with no ICD loader in between.

#[macro_use]
mod api;
mod allocations;
mod boxes;
mod clock;
mod context;
mod device;
mod event;
mod kernel;
mod memory;
mod pocl;
mod query;
mod queue;
mod strategy;
mod svm;
mod transfer;
mod vendors;

use std::path::Path;

use rosehip_hal::Offer;
use rosehip_hal::support::lock;
use rosehip_host::os;
use rosehip_loader::Library;

pub use strategy::Strategy;
pub use vendors::installed_drivers;

/// Opens one driver and describes each of its devices. `strategy` overrides the choice of memory strategy.
///
/// # Errors
/// Says why the driver offers nothing at all.
pub fn load(library: &Path, strategy: Option<Strategy>) -> Result<Vec<Offer>, String> {
    let load = || {
        // SAFETY: the system or the user named this library as an OpenCL driver.
        let library = unsafe { Library::open_driver(library) }?;
        let platforms = api::Api::platforms(library)?;
        Ok(platforms.into_iter().flat_map(|api| device::offers(api, strategy)).collect())
    };
    os::on_big_stack(load).map_err(|error| error.to_string())?
}

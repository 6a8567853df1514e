//! The back end on NVIDIA's own driver, `libcuda`. It needs no toolkit: the driver builds kernels from PTX.

#[macro_use]
mod api;
mod compiler;
mod context;
mod device;
mod event;
mod graph;
mod installed;
mod kernel;
mod memory;
mod queue;
mod stream;
pub mod sys;
mod transfer;
mod virtual_memory;

use std::path::Path;

use rosehip_hal::Offer;
use rosehip_host::os;
use rosehip_loader::Library;

pub use installed::{installed_driver, is_driver};

/// Opens the driver and describes each of its GPUs.
///
/// # Errors
/// Says why it offers nothing at all.
pub fn load(driver: &Path) -> Result<Vec<Offer>, String> {
    let load = || {
        // SAFETY: the system or the user installed this library as NVIDIA's driver.
        let api = unsafe { api::Api::new(Library::open_driver(driver)?) }?;
        let compiler = compiler::Compiler::new(driver.with_file_name(installed::COMPILER));
        device::offers(api, &compiler.into()).map_err(|error| error.to_string())
    };
    os::on_big_stack(load).map_err(|error| error.to_string())?
}

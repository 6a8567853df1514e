//! The Level Zero back end, for Intel's GPUs. It reaches their drivers through the system's loader.

#[macro_use]
mod api;
mod clock;
mod context;
mod device;
mod event;
mod kernel;
mod lane;
mod list;
mod memory;
mod queue;
mod recording;
mod transfer;

use std::path::{Path, PathBuf};
use std::{env, fs};

use rosehip_hal::Offer;
use rosehip_host::os;
use rosehip_loader::Library;

pub use device::{BUILD_FLAGS, target};

/// The loader's soname.
pub const LOADER: &str = "libze_loader.so.1";

/// Whether the dynamic linker knows of a loader. Nothing is opened.
pub fn is_installed() -> bool {
    let folders = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let is_listed = |cache: Vec<u8>| String::from_utf8_lossy(&cache).contains(LOADER);
    env::split_paths(&folders).any(|folder| folder.join(LOADER).exists())
        || fs::read("/etc/ld.so.cache").is_ok_and(is_listed)
}

/// The path or soname of each GPU driver that the loader would open.
pub fn drivers() -> Vec<PathBuf> {
    match env::var("ZE_ENABLE_ALT_DRIVERS") {
        Ok(list) => list.split(',').map(PathBuf::from).collect(),
        Err(_) => vec!["libze_intel_gpu.so.1".into(), "libze_intel_gpu_legacy1.so.1".into()],
    }
}

/// Opens the loader and describes each GPU of its drivers.
///
/// # Errors
/// Says why it offers nothing at all.
pub fn load(loader: &Path) -> Result<Vec<Offer>, String> {
    let load = || {
        // SAFETY: the system or the user installed this library as Level Zero's loader.
        let api = unsafe { api::Api::new(Library::open_driver(loader)?) };
        device::offers(api).map_err(|error| error.to_string())
    };
    os::on_big_stack(load).map_err(|error| error.to_string())?
}

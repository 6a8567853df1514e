//! The environment variables that the runtime reads, once, when it first needs one.

use crate::report;
use rosehip_cache::Cache;
use rosehip_host::os;
use std::env;
use std::fmt::Display;
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::sync::LazyLock;

pub struct Settings {
    /// 1 reports each failed call, and 3 every call.
    pub log_level: u64,
    pub launch_blocking: bool,
    pub copy_blocking: bool,
    /// Filters on the list of devices, in the order in which they apply.
    pub visible_devices: Vec<String>,
    /// The last of those is `CUDA_VISIBLE_DEVICES`.
    pub has_cuda_filter: bool,
    pub kernel_cache: Option<Cache>,
    /// Where to leave the code of each kernel that is translated.
    pub dump_folder: Option<PathBuf>,
    /// Hot kernels get variants.
    pub variants: bool,
    /// The process runs under `rosehip check`.
    pub is_checked: bool,
}

pub static SETTINGS: LazyLock<Settings> = LazyLock::new(|| {
    let text = |name| env::var(name).ok().filter(|value| !value.is_empty());
    let number = |name| text(name).and_then(|value| value.trim().parse::<u64>().ok());
    let is_on = |name| number(name).is_some_and(|value| value != 0);
    let path = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let visible =
        [text("ROCR_VISIBLE_DEVICES"), text("HIP_VISIBLE_DEVICES").or(text("CUDA_VISIBLE_DEVICES"))];
    let is_checked = path(rosehip_hal::checker::VARIABLE).is_some();
    Settings {
        is_checked,
        log_level: number("AMD_LOG_LEVEL").unwrap_or(0),
        launch_blocking: ["HIP_LAUNCH_BLOCKING", "CUDA_LAUNCH_BLOCKING", "AMD_SERIALIZE_KERNEL"]
            .into_iter()
            .any(is_on),
        copy_blocking: is_on("AMD_SERIALIZE_COPY"),
        visible_devices: visible.into_iter().flatten().collect(),
        has_cuda_filter: text("HIP_VISIBLE_DEVICES").is_none() && text("CUDA_VISIBLE_DEVICES").is_some(),
        kernel_cache: os::cache_directory().and_then(|folder| Cache::open(folder.join("kernels"))),
        dump_folder: path("ROSEHIP_DUMP"),
        variants: number("ROSEHIP_VARIANTS") != Some(0) && !is_checked,
    }
});

/// Adds a line to the log that `AMD_LOG_LEVEL` turns on: standard error, or `AMD_LOG_LEVEL_FILE` with `_PID` added.
pub fn log(message: impl Display) {
    static FILE: LazyLock<Option<File>> = LazyLock::new(|| {
        let mut path = env::var_os("AMD_LOG_LEVEL_FILE").filter(|path| !path.is_empty())?;
        path.push(format!("_{}", std::process::id()));
        let file = File::options().create(true).append(true).open(&path);
        file.inspect_err(|error| report(format_args!("cannot write {}: {error}", path.display()))).ok()
    });
    let write = |mut file: &File| os::writing_files(|| file.write_all(format!("{message}\n").as_bytes()));
    if FILE.as_ref().is_none_or(|file| write(file).is_err()) {
        report(message);
    }
}

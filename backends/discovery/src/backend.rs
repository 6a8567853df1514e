//! The interfaces through which drivers are reached.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use rosehip_hal::Offer;
use rosehip_level_zero::LOADER;
use rosehip_opencl::Strategy;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backend {
    /// Our own, which needs no driver.
    Cpu,
    /// Its loader stands for all its drivers.
    LevelZero,
    Nvidia,
    OpenCl,
}

impl FromStr for Backend {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        match name {
            "cpu" => Ok(Self::Cpu),
            "level-zero" => Ok(Self::LevelZero),
            "nvidia" => Ok(Self::Nvidia),
            "opencl" => Ok(Self::OpenCl),
            _ => Err(format!("`{name}` is none of `cpu`, `opencl`, `level-zero` and `nvidia`")),
        }
    }
}

/// Level Zero comes first, and so keeps a GPU that both interfaces offer.
pub fn installed_drivers(only: Option<Backend>) -> Vec<PathBuf> {
    let mut libraries = Vec::new();
    if only.map_or_else(rosehip_level_zero::is_installed, |only| only == Backend::LevelZero) {
        libraries.push(LOADER.into());
    }
    if only == Some(Backend::Nvidia) {
        libraries.extend(rosehip_nvidia::installed_driver());
    }
    if only.is_none_or(|only| only == Backend::OpenCl) {
        libraries.extend(rosehip_opencl::installed_drivers());
    }
    libraries
}

/// NVIDIA's own driver, if it is installed and `library` is the OpenCL driver for the same cards.
pub fn better_than(library: &Path) -> Option<PathBuf> {
    let name = library.file_name()?.to_str()?;
    name.starts_with("libnvidia-opencl.so").then(rosehip_nvidia::installed_driver)?
}

impl Backend {
    pub fn of(library: &Path) -> Self {
        if library == Path::new(LOADER) {
            Self::LevelZero
        } else if rosehip_nvidia::is_driver(library) {
            Self::Nvidia
        } else {
            Self::OpenCl
        }
    }

    pub(crate) fn load(self, library: &Path, strategy: Option<Strategy>) -> Result<Vec<Offer>, String> {
        match self {
            Self::LevelZero => rosehip_level_zero::load(library),
            Self::Cpu => Ok(rosehip_cpu::offers(true)),
            Self::Nvidia => rosehip_nvidia::load(library),
            Self::OpenCl => rosehip_opencl::load(library, strategy),
        }
    }

    /// The libraries that a verdict depends on besides the one that is tried.
    pub(crate) fn parts(self) -> Vec<PathBuf> {
        match self {
            Self::LevelZero => rosehip_level_zero::drivers(),
            Self::Cpu | Self::Nvidia | Self::OpenCl => Vec::new(),
        }
    }
}

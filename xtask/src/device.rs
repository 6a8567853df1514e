//! The drivers that tests run on, and how each is set up.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, io};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;

use crate::install::Tree;
use crate::{cards, files, level_zero, nvidia, process, setup};

const INTEL_PACKAGES: [&str; 2] = ["intel-opencl-rt~=2026.2", "intel-cmplr-lib-rt~=2026.2"];
const POCL_PACKAGE: &str = "pocl-cpu=7.1";
const DEBIAN_POCL: &str = "/usr/lib/x86_64-linux-gnu/libpocl.so.2";

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Driver {
    /// Our own CPU device
    Cpu,
    /// Intel's OpenCL for CPUs, from PyPI
    Intel,
    /// PoCL 7.1, from conda-forge
    Pocl,
    /// Debian's PoCL, which takes no SPIR-V
    PoclDebian,
    /// Level Zero's loader and validation layer, from conda-forge, over a test driver that poses as a GPU
    LevelZero,
    /// The same with Debian's old loader, and a test driver that lacks the newer features
    LevelZeroOld,
    /// The Level Zero test driver as Intel's Iris Xe
    IrisXe,
    /// The same as Intel's Arc A
    ArcA,
    /// The same as Intel's Arc B
    ArcB,
    /// The same as Intel's Data Center GPU Max
    Max,
    /// The OpenCL test driver as Intel's Arc A
    ArcAOpencl,
    /// The same as Intel's Data Center GPU Max
    MaxOpencl,
    /// The same as an AMD card under ROCm
    Amd,
    /// A strict stand-in for NVIDIA's driver, which interprets PTX
    Nvidia,
    /// The same as an AMD card under Mesa's rusticl
    Rusticl,
    /// Whatever the machine has, as a user's program would see it
    System,
}

/// A driver that is ready for use.
pub struct Device {
    pub driver: Driver,
    /// The OpenCL driver's library.
    pub library: Option<PathBuf>,
    /// The environment that selects it.
    pub variables: Vec<(String, String)>,
}

impl Driver {
    pub const CPU: [Self; 3] = [Self::Intel, Self::Pocl, Self::PoclDebian];
    /// Those of a full run.
    pub const DEFAULT: [Self; 5] = [Self::Intel, Self::Cpu, Self::Pocl, Self::PoclDebian, Self::LevelZero];

    pub fn name(self) -> String {
        self.to_possible_value().expect("no driver is skipped").get_name().into()
    }

    /// The driver asked for, or else the machine's own if one works.
    pub fn choose(asked: Option<Self>, tree: &Tree) -> Self {
        let has_own = || process::output(Command::new(tree.program("rosehip")).arg("devices")).is_ok();
        asked.unwrap_or_else(|| if has_own() { Self::System } else { Self::Cpu })
    }

    /// Whether it is set up, or can be with the tools at hand.
    pub fn is_obtainable(self) -> bool {
        if cards::uses_level_zero(self) {
            return Self::LevelZero.is_obtainable();
        }
        !matches!(self, Self::Pocl | Self::LevelZero)
            || process::is_installed("micromamba")
            || self.installed_library().is_some()
    }

    pub fn set_up(self) -> Result<Device> {
        let variables = match self {
            Self::System => Vec::new(),
            Self::Nvidia => nvidia::variables()?,
            Self::Cpu => vec![("ROSEHIP_BACKEND".into(), "cpu".into())],
            Self::LevelZero => level_zero::variables(self.install()?.parent().context("no folder")?, false)?,
            Self::LevelZeroOld => level_zero::variables(&level_zero::Debian::set_up()?.lib, true)?,
            _ if cards::all().contains(&self) => cards::variables(self)?,
            _ => {
                let vendors = self.vendors()?.display().to_string();
                vec![("OCL_ICD_VENDORS".into(), vendors), ("ROSEHIP_BACKEND".into(), "opencl".into())]
            }
        };
        let library = Self::CPU.contains(&self).then(|| self.install()).transpose()?;
        Ok(Device { driver: self, library, variables })
    }

    /// Returns its library.
    fn install(self) -> Result<PathBuf> {
        let lock = File::create(files::folder(store()?)?.join("lock"))?;
        lock.lock()?;
        let library = match self.installed_library() {
            Some(library) => library,
            None => self
                .fetch(&store()?.join(self.name()))
                .with_context(|| format!("cannot set up {}", self.name()))?,
        };
        for folder in Self::CPU.contains(&self).then(all_vendors).into_iter().chain([self.vendors()]) {
            let entry = [library.as_os_str().as_encoded_bytes(), b"\n"].concat();
            files::update(&folder?.join(self.icd_name()), &entry, files::PLAIN)?;
        }
        Ok(library)
    }

    fn vendors(self) -> Result<PathBuf> {
        Ok(store()?.join("vendors").join(self.name()))
    }

    fn icd_name(self) -> String {
        self.name() + ".icd"
    }

    /// The `.icd` file is written last, so an interrupted set-up starts again.
    fn installed_library(self) -> Option<PathBuf> {
        let entry = fs::read_to_string(self.vendors().ok()?.join(self.icd_name())).ok()?;
        Some(PathBuf::from(entry.trim_end())).filter(|library| library.exists())
    }

    fn fetch(self, prefix: &Path) -> Result<PathBuf> {
        let (mut command, library) = match self {
            Self::Intel => {
                if process::output(Command::new("python3").args(["-m", "pip", "--version"])).is_err() {
                    setup::require(&[("python3-pip", "/usr/bin/pip3")])?;
                }
                let mut pip = Command::new("python3");
                pip.args(["-m", "pip", "install", "--ignore-installed"]).args(INTEL_PACKAGES);
                (pip, "libintelocl.so")
            }
            Self::Pocl | Self::LevelZero => {
                let (package, library) = match self {
                    Self::Pocl => (POCL_PACKAGE, "libpocl.so.2"),
                    _ => (level_zero::LOADER_PACKAGE, "libze_loader.so.1"),
                };
                ensure!(self.is_obtainable(), "it needs micromamba");
                let mut micromamba = Command::new("micromamba");
                micromamba.args(["create", "--yes", "--channel", "conda-forge", package]);
                (micromamba, library)
            }
            _ => {
                setup::require(&[("pocl-opencl-icd", DEBIAN_POCL)])?;
                return Ok(DEBIAN_POCL.into());
            }
        };
        eprintln!("Installing the {} driver (under 1 GB) in {}", self.name(), prefix.display());
        fs::remove_dir(files::empty_folder(prefix.into())?)?;
        process::run(command.arg("--prefix").arg(prefix).stdout(io::stderr()))?;
        files::below(prefix)
            .find(|file| file.ends_with(library))
            .with_context(|| format!("{library} is missing"))
    }
}

/// An `OCL_ICD_VENDORS` folder with every test driver that has been set up.
pub fn all_vendors() -> Result<PathBuf> {
    Ok(store()?.join("vendors/all"))
}

/// One folder for all of a user's checkouts.
pub fn store() -> Result<PathBuf> {
    let cache = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    let cache = cache.or_else(|| Some(env::home_dir()?.join(".cache"))).context("there is no home folder")?;
    Ok(cache.join("rosehip-drivers"))
}

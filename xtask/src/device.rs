//! The drivers that tests run on, and how each is set up.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, io};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;

use crate::install::Tree;
use crate::{files, process, setup};

const INTEL_PACKAGES: [&str; 2] = ["intel-opencl-rt~=2026.2", "intel-cmplr-lib-rt~=2026.2"];
const POCL_PACKAGE: &str = "pocl-cpu=7.1";
const DEBIAN_POCL: &str = "/usr/lib/x86_64-linux-gnu/libpocl.so.2";

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Driver {
    /// Intel's OpenCL for CPUs, from PyPI
    Intel,
    /// PoCL 7.1, from conda-forge
    Pocl,
    /// Debian's PoCL, which takes no SPIR-V
    PoclDebian,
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

    pub fn name(self) -> String {
        self.to_possible_value().expect("no driver is skipped").get_name().into()
    }

    /// The driver asked for, or else the machine's own if one works.
    pub fn choose(asked: Option<Self>, tree: &Tree) -> Self {
        let has_own = || process::output(Command::new(tree.program("rosehip")).arg("devices")).is_ok();
        asked.unwrap_or_else(|| if has_own() { Self::System } else { Self::Intel })
    }

    /// Whether it is set up, or can be with the tools at hand.
    pub fn is_obtainable(self) -> bool {
        self != Self::Pocl || process::is_installed("micromamba") || self.installed_library().is_some()
    }

    pub fn set_up(self) -> Result<Device> {
        if self == Self::System {
            return Ok(Device { driver: self, library: None, variables: Vec::new() });
        }
        let lock = File::create(files::folder(store()?)?.join("lock"))?;
        lock.lock()?;
        let library = match self.installed_library() {
            Some(library) => library,
            None => self
                .fetch(&store()?.join(self.name()))
                .with_context(|| format!("cannot set up {}", self.name()))?,
        };
        let vendors = self.vendors()?;
        for folder in [&vendors, &all_vendors()?] {
            let entry = [library.as_os_str().as_encoded_bytes(), b"\n"].concat();
            files::update(&folder.join(self.icd_name()), &entry, files::PLAIN)?;
        }
        let variables = vec![("OCL_ICD_VENDORS".into(), vendors.display().to_string())];
        Ok(Device { driver: self, library: Some(library), variables })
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
            Self::Pocl => {
                ensure!(self.is_obtainable(), "it needs micromamba");
                let mut micromamba = Command::new("micromamba");
                micromamba.args(["create", "--yes", "--channel", "conda-forge", POCL_PACKAGE]);
                (micromamba, "libpocl.so.2")
            }
            Self::PoclDebian | Self::System => {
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
fn store() -> Result<PathBuf> {
    let cache = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    let cache = cache.or_else(|| Some(env::home_dir()?.join(".cache"))).context("there is no home folder")?;
    Ok(cache.join("rosehip-drivers"))
}

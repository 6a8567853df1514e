//! Other people's software that tests run against us, and how each piece is set up.

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;

use crate::{device, files, process, setup};

const AMD_RUNTIME: &[&str] = &["hip-runtime-amd=6.3.3"];
const PYTHON: &[&str] = &["hip-python==10.0.0.0.1.2", "cupy-rocm-7-0==14.2.0", "numpy~=2.0"];
const RUFF: &[&str] = &["ruff~=0.17.8"];
const PTXAS: &[&str] = &["--no-deps", "nvidia-cuda-nvcc==13.0.88"];
const MPI: &[setup::Package] =
    &[("openmpi-bin", "mpirun"), ("libopenmpi-dev", "/usr/include/x86_64-linux-gnu/mpi")];
const OPENGL: &[setup::Package] = &[
    ("xvfb", "Xvfb"),
    ("libgl-dev", "/usr/include/GL/glx.h"),
    ("libgl1-mesa-dri", "/usr/share/doc/libgl1-mesa-dri"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Client {
    /// AMD's own libamdhip64, from conda-forge
    AmdRuntime,
    /// A virtual environment with hip-python and CuPy
    Python,
    /// Debian's Open MPI
    Mpi,
    /// Mesa's OpenGL, and an X server with no screen
    Opengl,
    /// NVIDIA's assembler for PTX
    Ptxas,
    /// Debian's rocPRIM, without the HIP that its package would bring
    Rocprim,
    /// Python's linter
    Ruff,
}

impl Client {
    pub fn name(self) -> String {
        self.to_possible_value().expect("no client is skipped").get_name().into()
    }

    pub fn folder(self) -> PathBuf {
        device::store().unwrap_or_default().join(self.name())
    }

    /// Whether it is set up, or can be with the tools at hand.
    pub fn is_obtainable(self) -> bool {
        self != Self::AmdRuntime || process::is_installed("micromamba") || self.folder().exists()
    }

    pub fn set_up(self) -> Result<()> {
        let packages = match self {
            Self::Mpi => return setup::require(MPI),
            Self::Opengl => return setup::require(OPENGL),
            Self::Rocprim => return setup::unpack(&["librocprim-dev"], &self.folder()),
            Self::AmdRuntime => AMD_RUNTIME,
            Self::Python => PYTHON,
            Self::Ptxas => PTXAS,
            Self::Ruff => RUFF,
        };
        let lock = File::create(files::folder(device::store()?)?.join("lock"))?;
        lock.lock()?;
        // The list is written last, so an interrupted set-up starts again.
        let (list, wanted) = (self.folder().join("packages"), packages.join(" "));
        if fs::read_to_string(&list).is_ok_and(|installed| installed == wanted) {
            return Ok(());
        }
        eprintln!("Installing {wanted} (under 600 MB) in {}", self.folder().display());
        self.fetch(packages).with_context(|| format!("cannot set up {wanted}"))?;
        Ok(fs::write(list, wanted)?)
    }

    fn fetch(self, packages: &[&str]) -> Result<()> {
        ensure!(self.is_obtainable(), "it needs micromamba");
        let folder = files::empty_folder(self.folder())?;
        fs::remove_dir(&folder)?;
        let mut command;
        if self == Self::AmdRuntime {
            command = Command::new("micromamba");
            command.args(["create", "--yes", "--channel", "conda-forge", "--prefix"]).arg(folder);
        } else {
            if process::output(Command::new("python3").args(["-c", "import ensurepip"])).is_err() {
                setup::require(&[("python3-venv", "/usr/share/doc/python3-venv")])?;
            }
            process::run(Command::new("python3").args(["-m", "venv"]).arg(&folder))?;
            command = Command::new(folder.join("bin/pip"));
            command.args(["install", "--no-compile"]);
        }
        process::run(command.args(packages).stdout(io::stderr()))
    }
}

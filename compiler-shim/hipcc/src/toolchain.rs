//! Where our tree and LLVM's tools are, and how the tools are run.

use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::{env, fmt, iter};

use anyhow::{Context, Result, bail};

const LLVM_VERSION: u32 = 22;

/// The source or the command line was at fault. `messages` holds what has not been shown yet.
#[derive(Debug, Default)]
pub struct Failed {
    pub messages: String,
}

impl fmt::Display for Failed {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.messages)
    }
}

impl std::error::Error for Failed {}

/// The folder of LLVM's programs, if the user names one.
pub(crate) fn llvm_programs() -> Option<PathBuf> {
    env::var_os("ROSEHIP_LLVM").filter(|folder| !folder.is_empty()).map(PathBuf::from)
}

pub struct Toolchain {
    /// The installed tree, with `include` and `lib`.
    pub root: PathBuf,
    /// Print each command before it runs.
    pub verbose: bool,
}

impl Toolchain {
    /// One of LLVM's programs: from the folder `ROSEHIP_LLVM`, or else by its versioned name on the `PATH`.
    pub fn tool(&self, name: &str) -> Command {
        match llvm_programs() {
            Some(folder) => Command::new(folder.join(name)),
            None => Command::new(format!("{name}-{LLVM_VERSION}")),
        }
    }

    /// Clang, with our headers on its path.
    pub fn clang(&self) -> Command {
        let mut clang = self.tool("clang++");
        clang.args(["-Qunused-arguments", "-D__HIP_PLATFORM_AMD__=1", "-isystem"]);
        clang.arg(self.root.join("include")).arg("-isystem").arg(self.root.join("include/cccl"));
        // Thrust and CUB include CUDA's headers, also where they stand in for rocThrust and hipCUB.
        clang.arg("-isystem").arg(self.root.join("include/cuda"));
        // As a system folder it keeps this last place when a makefile names it, so its CCCL comes after our additions.
        clang.arg("-isystem").arg(self.root.join("cuda/include"));
        clang
    }

    /// Clang, set up for either pass over HIP source.
    pub fn hip_clang(&self) -> Command {
        let mut clang = self.clang();
        clang.args(["--offload=spirv64", "--no-offload-new-driver", "-nogpulib", "-nogpuinc"]);
        // Without this, a ROCm tree that clang comes across would bring in its wrappers of the C++ library.
        clang.arg("-nohipwrapperinc");
        // Libraries must still mark their deduction guides for the vendors' compilers.
        clang.arg("-Wno-deprecated-attributes");
        // Programs take these as leave to use that target's built-in functions.
        clang.args(["NVPTX__", "PTX__", "SPIRV__", "SPIRV64__"].map(|name| format!("-U__{name}")));
        clang.args(["-fuse-cuid=none", "-include"]).arg(self.root.join("include/hip/detail/prelude.h"));
        clang
    }

    /// Clang, set up for the device's pass. Its NVPTX target takes PTX's constraints and `__int128`. Its driver
    /// does not offer that target for HIP, so the front end is told directly.
    pub fn device_clang(&self) -> Command {
        let mut clang = self.hip_clang();
        clang.args(["--offload-device-only", "-Xclang", "-triple", "-Xclang", "nvptx64-nvidia-cuda"]);
        clang
    }

    pub(crate) fn spawn(&self, command: &mut Command) -> Result<Child> {
        if self.verbose {
            let words = iter::once(command.get_program()).chain(command.get_args());
            let words: Vec<_> = words.map(|word| word.to_string_lossy()).collect();
            eprintln!("hipcc-cmd: {}", shlex::try_join(words.iter().map(AsRef::as_ref))?);
        }
        command.spawn().with_context(|| {
            format!(
                "cannot run {}; install the packages clang-{LLVM_VERSION} and llvm-{LLVM_VERSION}, or set \
                 ROSEHIP_LLVM to the folder of LLVM {LLVM_VERSION}'s programs",
                command.get_program().display()
            )
        })
    }

    /// Runs a command that talks to the user itself.
    pub(crate) fn run(&self, command: &mut Command) -> Result<()> {
        if !self.spawn(command)?.wait()?.success() {
            bail!(Failed::default());
        }
        Ok(())
    }

    /// Runs a command and returns its messages.
    pub fn capture(&self, command: &mut Command) -> Result<String> {
        let output = self.spawn(command.stdin(Stdio::null()).stderr(Stdio::piped()))?.wait_with_output()?;
        let mut messages = String::from_utf8_lossy(&output.stderr).into_owned();
        if output.status.success() {
            return Ok(messages);
        }
        if messages.is_empty() {
            messages = format!("error: {} ended with {}\n", command.get_program().display(), output.status);
        }
        bail!(Failed { messages })
    }
}

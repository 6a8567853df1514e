//! Project tasks: `cargo xtask --help`.

mod bench;
mod cards;
mod cccl;
mod client;
mod device;
mod dist;
mod files;
mod install;
mod level_zero;
mod libraries;
mod lint;
mod nvidia;
mod pack;
mod process;
mod setup;
mod suite;

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use clap::Parser;
use device::Driver;
use install::{Profile, Tree};

#[derive(Parser)]
#[command(name = "cargo xtask", bin_name = "cargo xtask")]
enum Task {
    /// Set up what is missing, then compile a HIP or CUDA program and run it
    Run {
        /// The test driver to run on [default: the machine's own, or else cpu]
        #[arg(long)]
        device: Option<Driver>,
        #[command(flatten)]
        profile: Profile,
        file: PathBuf,
        /// The program's arguments
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
    /// Set up what is missing, then run the tests
    Test {
        #[command(flatten)]
        selection: suite::Selection,
        #[command(flatten)]
        profile: Profile,
    },
    /// Build a relocatable tree shaped like ROCm's
    Install {
        /// [default: target/rosehip]
        #[arg(long)]
        prefix: Option<PathBuf>,
        #[command(flatten)]
        profile: Profile,
    },
    /// Print the shell exports that select a test driver, and set it up if it is missing
    Env {
        #[arg(long)]
        device: Driver,
    },
    /// Prebuild the tests and benchmarks into target/pack, for a machine with no compiler
    Pack {
        /// Only the tests whose names contain one of these
        filters: Vec<String>,
    },
    /// Time the runtime and kernels, beside raw OpenCL and other compilers
    Bench(bench::Options),
    /// Make a tarball and a Debian package in target/dist
    Dist(Profile),
    /// Run rustfmt, clippy and clang-format
    Lint,
}

fn main() -> Result<()> {
    let task = Task::parse();
    if let Some(pack) = pack::containing_this_program()? {
        return pack::run(&pack, task);
    }
    match task {
        Task::Run { device, profile, file, arguments } => run(device, profile, &file, &arguments),
        Task::Test { selection, profile } => suite::test(&selection, profile),
        Task::Install { prefix, profile } => {
            let tree = Tree::install(prefix.as_deref(), profile)?;
            libraries::add(&tree, profile).and_then(|()| tree.add_self_test())
        }
        Task::Env { device } => {
            for (name, value) in device.set_up()?.variables {
                let kept =
                    if name == "LD_LIBRARY_PATH" { "${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" } else { "" };
                println!("export {name}={}{kept}", shlex::try_quote(&value)?);
            }
            Ok(())
        }
        Task::Pack { filters } => pack::make(filters),
        Task::Bench(options) => {
            let (tree, folder) = (Tree::install(None, Profile::default())?, files::target().join("benches"));
            if options.benchmarks.contains(&bench::Benchmark::Libraries) {
                libraries::add(&tree, Profile::default())?;
            }
            bench::build(&options.benchmarks, &tree, &folder)?;
            bench::run(&options, &tree, &folder)
        }
        Task::Dist(profile) => dist::make(profile),
        Task::Lint => lint::all(),
    }
}

fn run(driver: Option<Driver>, profile: Profile, file: &Path, arguments: &[OsString]) -> Result<()> {
    let tree = Tree::install(None, profile)?;
    let program = files::folder(files::target().join("run"))?.join(file.file_stem().unwrap_or_default());
    process::run(Command::new(tree.compiler_for(file)).arg(file).arg("-o").arg(&program))?;
    let device = Driver::choose(driver, &tree).set_up()?;
    Err(Command::new(program).args(arguments).envs(device.variables).exec().into())
}

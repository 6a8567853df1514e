//! `rosehip`: lists devices, checks programs, finds faults and manages the cache.

mod cache;
mod check;
mod devices;
mod doctor;
mod hardware;
mod self_test;
mod warm;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};

#[derive(Parser)]
#[command(
    name = "rosehip",
    version,
    about = "Checks programs, and inspects rosehip's devices, set-up and cache"
)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// List the devices that a program sees. Fails if there is none.
    Devices {
        /// List every driver's devices, as ROSEHIP_DEVICES=all does
        #[arg(long)]
        all: bool,
    },
    /// Run a program and its children on the CPU device, and report the bugs of their kernels. Fails after an error.
    Check {
        /// Also write the reports to this file
        #[arg(long, value_name = "FILE")]
        json: Option<PathBuf>,
        /// The program and its arguments
        #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
        words: Vec<OsString>,
    },
    /// Try every driver and the compiler anew, and say what is wrong and what to do. Fails if no program can run.
    Doctor {
        /// Instead test each feature on each device, and print a report. It takes up to a minute and no compiler
        #[arg(long)]
        test: bool,
    },
    /// Show where the cache is and how large
    Cache {
        #[command(subcommand)]
        action: Option<CacheAction>,
    },
}

#[derive(Subcommand)]
enum CacheAction {
    /// Delete built kernels and the verdicts on drivers
    Clear,
    /// Build all the kernels of these files for this machine's devices, so that no run waits for the compiler
    Warm {
        /// Programs, shared libraries or code objects
        #[arg(required = true)]
        files: Vec<PathBuf>,
        /// Block sizes for the kernels that are built for each size, such as 256,16x16
        #[arg(long, value_delimiter = ',', default_value = "256", value_parser = warm::parse_block)]
        block: Vec<[u32; 3]>,
    },
}

fn main() -> ExitCode {
    let out = &mut io::stdout();
    let result: Result<()> = match Arguments::parse().command {
        Command::Devices { all } => devices::list(out, all),
        Command::Check { json, words } => match check::run(&words, json.as_deref()) {
            Ok(status) => return status,
            Err(error) => Err(error),
        },
        Command::Doctor { test: false } => doctor::examine(out),
        Command::Doctor { test: true } => self_test::run(out),
        Command::Cache { action: None } => cache::show(out),
        Command::Cache { action: Some(CacheAction::Clear) } => cache::clear(out),
        Command::Cache { action: Some(CacheAction::Warm { files, block }) } => warm::run(out, &files, &block),
    };
    let Err(error) = result.and_then(|()| Ok(out.flush()?)) else { return ExitCode::SUCCESS };
    if error.downcast_ref::<io::Error>().is_none_or(|error| error.kind() != io::ErrorKind::BrokenPipe) {
        eprintln!("rosehip: {error:#}");
    }
    ExitCode::FAILURE
}

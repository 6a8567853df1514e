//! `hipcc`. Under another name, through a link, it is one of its companions.

use std::path::PathBuf;
use std::process::ExitCode;

use rosehip_hipcc::{Failed, driver};

fn main() -> ExitCode {
    let mut arguments = std::env::args_os();
    let program = PathBuf::from(arguments.next().unwrap_or_default());
    let name = program.file_name().unwrap_or_default().to_string_lossy();
    let Err(error) = driver::run(&name, arguments.collect()) else { return ExitCode::SUCCESS };
    match error.downcast_ref() {
        Some(Failed { messages }) => eprint!("{messages}"),
        None => eprintln!("{name}: error: {error:#}"),
    }
    ExitCode::FAILURE
}

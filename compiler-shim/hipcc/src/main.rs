//! `hipcc`. Under another name, through a link, it is one of its companions.

use std::process::ExitCode;

use rosehip_hipcc::{Failed, driver};

fn main() -> ExitCode {
    let Err(error) = driver::run(std::env::args_os()) else { return ExitCode::SUCCESS };
    match error.downcast_ref() {
        Some(Failed { messages }) => eprint!("{messages}"),
        None => eprintln!("hipcc: error: {error:#}"),
    }
    ExitCode::FAILURE
}

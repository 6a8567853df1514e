//! Checks the form of all source.

use std::process::Command;

use anyhow::Result;

use crate::client::Client;
use crate::{files, process, setup};

const C_FAMILY: [&str; 7] = ["*.c", "*.cl", "*.cpp", "*.cu", "*.cuh", "*.h", "*.hip"];

/// The writers' output stays as they write it.
const GENERATED: &str = ":!compiler-shim/ir/tests/snapshots";

pub fn all() -> Result<()> {
    setup::require(&[("clang-format-22", "clang-format-22")])?;
    process::run(process::cargo().args(["fmt", "--all", "--check"]))?;
    let mut git = Command::new("git");
    let sources = process::output(
        git.args(["ls-files", "-z"]).args(C_FAMILY).arg(GENERATED).current_dir(files::workspace()),
    )?;
    let mut format = Command::new("clang-format-22");
    format.args(["--dry-run", "--Werror"]).args(sources.split_terminator('\0'));
    process::run(format.current_dir(files::workspace()))?;
    Client::Ruff.set_up()?;
    for task in [&["check"][..], &["format", "--check"]] {
        let mut ruff = Command::new(Client::Ruff.folder().join("bin/ruff"));
        process::run(ruff.args(task).arg("--no-cache").current_dir(files::workspace()))?;
    }
    process::run(process::cargo().args(["clippy", "--workspace", "--all-targets", "--", "--deny=warnings"]))
}

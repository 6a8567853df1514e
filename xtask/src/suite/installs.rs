//! Installs rosehip as users do, each way into a fresh folder.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::{dist, files, process};

/// A way to install, and the tree that it leaves in `folder`.
pub type Install = fn(folder: &Path) -> Result<PathBuf>;

/// The packages are those that [`dist::make`] last made.
pub const ALL: [(&str, Install); 3] = [("tarball", tarball), ("deb", debian_package), ("clone", clone)];

fn tarball(folder: &Path) -> Result<PathBuf> {
    process::output(Command::new("tar").arg("-xf").arg(dist::tarball()).current_dir(folder))?;
    Ok(folder.join("rosehip"))
}

fn debian_package(folder: &Path) -> Result<PathBuf> {
    process::output(Command::new("dpkg-deb").arg("--extract").arg(dist::debian_package()).arg(folder))?;
    Ok(folder.join(dist::PREFIX))
}

/// The last commit. The checkout is gone by the time that the tree is used.
fn clone(folder: &Path) -> Result<PathBuf> {
    let (checkout, tree) = (folder.join("checkout"), folder.join("tree"));
    let url = format!("file://{}", files::workspace().display());
    process::output(Command::new("git").args(["clone", "--depth=1", &url]).arg(&checkout))?;
    let mut cargo = process::cargo();
    cargo.args(["xtask", "install", "--debug", "--prefix"]).arg(&tree);
    process::output(cargo.current_dir(&checkout).env_remove("CARGO_TARGET_DIR"))?;
    fs::remove_dir_all(checkout)?;
    Ok(tree)
}

//! Installs the Debian packages that a task needs and the machine lacks.

use std::path::Path;
use std::process::Command;
use std::{fs, io};

use anyhow::{Context, Result};

use crate::{files, process};

/// A package, and a program or absolute path that shows it to be installed.
pub type Package = (&'static str, &'static str);

pub const COMPILER: &[Package] = &[
    ("g++", "g++"),
    ("clang-22", "clang++-22"),
    ("llvm-22", "llc-22"),
    ("libclang-rt-22-dev", "/usr/lib/llvm-22/lib/clang/22/lib/linux"),
    ("libomp-22-dev", "/usr/lib/llvm-22/lib/libomp.so"),
];

pub const TESTS: &[Package] = &[
    ("clang-tools-22", "clang-offload-bundler-22"),
    ("cmake", "cmake"),
    ("gdb", "gdb"),
    ("git", "git"),
    ("libopenblas0", "/usr/lib/x86_64-linux-gnu/libopenblas.so.0"),
    ("lld-22", "ld.lld-22"),
    ("make", "make"),
    ("pkgconf", "pkg-config"),
    ("spirv-tools", "spirv-val"),
];

pub fn require(packages: &[Package]) -> Result<()> {
    let is_present = |sign: &str| {
        if sign.starts_with('/') { Path::new(sign).exists() } else { process::is_installed(sign) }
    };
    let missing: Vec<_> =
        packages.iter().filter(|(_, sign)| !is_present(sign)).map(|(name, _)| *name).collect();
    if missing.is_empty() {
        return Ok(());
    }
    let names = missing.join(" ");
    eprintln!("Installing with apt: {names}");
    apt(&["update"])
        .and_then(|()| apt(&[&["install", "--yes", "--no-install-recommends"], &missing[..]].concat()))
        .with_context(|| format!("install these packages, or your system's equivalents: {names}"))
}

/// Puts what Debian's `packages` hold below `/usr` in the folder `usr`, unless that exists, and installs nothing.
pub fn unpack(packages: &[&str], usr: &Path) -> Result<()> {
    if usr.exists() {
        return Ok(());
    }
    apt(&["update"])?;
    eprintln!("Unpacking {} in {}", packages.join(", "), usr.display());
    let scratch = tempfile::tempdir_in(files::folder(usr.with_file_name(""))?)?;
    process::run(
        Command::new("apt-get").arg("download").args(packages).current_dir(&scratch).stdout(io::stderr()),
    )?;
    for package in files::below(scratch.path()).collect::<Vec<_>>() {
        process::run(
            Command::new("dpkg-deb").arg("--extract").arg(package).arg(scratch.path().join("root")),
        )?;
    }
    // Another checkout may have been quicker.
    Ok(fs::rename(scratch.path().join("root/usr"), usr)
        .or_else(|error| usr.metadata().map(drop).or(Err(error)))?)
}

pub fn apt(arguments: &[&str]) -> Result<()> {
    let is_root = process::output(Command::new("id").arg("-u"))?.trim() == "0";
    let mut apt = Command::new(if is_root { "env" } else { "sudo" });
    process::run(apt.args(["DEBIAN_FRONTEND=noninteractive", "apt-get"]).args(arguments).stdout(io::stderr()))
}

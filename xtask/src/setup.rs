//! Installs the Debian packages that a task needs and the machine lacks.

use std::io;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use crate::process;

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
    ("git", "git"),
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

pub fn apt(arguments: &[&str]) -> Result<()> {
    let is_root = process::output(Command::new("id").arg("-u"))?.trim() == "0";
    let mut apt = Command::new(if is_root { "env" } else { "sudo" });
    process::run(apt.args(["DEBIAN_FRONTEND=noninteractive", "apt-get"]).args(arguments).stdout(io::stderr()))
}

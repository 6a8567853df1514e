//! Makes the tarball and the Debian package.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::install::{Profile, Tree};
use crate::{files, process};

const VERSION: &str = env!("CARGO_PKG_VERSION");
pub const PREFIX: &str = "opt/rosehip";

/// Running a built program needs only a driver, so the compiler's tools are recommended and not required.
fn control_file() -> String {
    format!(
        "Package: rosehip\n\
         Version: {VERSION}\n\
         Architecture: amd64\n\
         Maintainer: The rosehip project\n\
         Section: devel\n\
         Priority: optional\n\
         Depends: libc6 (>= 2.36), libgcc-s1\n\
         Recommends: clang-22, llvm-22, libclang-rt-22-dev, libomp-22-dev, g++, libopenblas0, pocl-opencl-icd | opencl-icd\n\
         Description: HIP runtime and compiler for OpenCL and Level Zero devices\n \
         Runs unchanged HIP and CUDA programs through SPIR-V. It installs in /{PREFIX}.\n"
    )
}

fn folder() -> PathBuf {
    files::target().join("dist")
}

pub fn tarball() -> PathBuf {
    folder().join(format!("rosehip-{VERSION}-x86_64-linux.tar.gz"))
}

pub fn debian_package() -> PathBuf {
    folder().join(format!("rosehip_{VERSION}_amd64.deb"))
}

pub fn make(profile: Profile) -> Result<()> {
    let staging = files::empty_folder(folder())?.join("staging");
    let tree = Tree::install(Some(&staging.join(PREFIX)), profile)?;
    tree.add_self_test()?;
    crate::libraries::add(&tree, profile)?;
    files::mirror(&files::workspace().join("docs"), &tree.root.join("share/doc/rosehip"))?;
    files::strip(&tree.root)?;

    let tarball = tarball();
    let mut tar = Command::new("tar");
    tar.args(["--create", "--gzip", "--sort=name", "--owner=0", "--group=0", "--file"]).arg(&tarball);
    process::run(tar.arg("rosehip").current_dir(tree.root.with_file_name("")))?;
    println!("{}", tarball.display());

    // The compilers stay off the PATH, where they would clash with ROCm's and CUDA's.
    files::link(&staging.join("usr/bin/rosehip"), &Path::new("/").join(PREFIX).join("bin/rosehip"))?;
    files::update(&staging.join("DEBIAN/control"), control_file().as_bytes(), files::PLAIN)?;
    let package = debian_package();
    process::output(
        Command::new("dpkg-deb").args(["--root-owner-group", "--build"]).arg(&staging).arg(&package),
    )?;
    println!("{}", package.display());
    Ok(std::fs::remove_dir_all(staging)?)
}

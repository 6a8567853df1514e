//! Brings Thrust, CUB and libcu++ into the installed tree, unchanged from their package.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::{device, files, process, setup};

/// The last for CUDA 12, which is the version that we present.
const VERSION: &str = "2.8.5";
/// Where the headers go in our tree.
pub const HEADERS: &str = "include/cccl";
const LICENCES: &str = "share/doc/cccl";

/// These are under NVIDIA's own licence and not an open one, so they are left out.
const CLOSED: [&str; 4] =
    ["annotated_ptr", "pipeline", "std/detail/__access_property", "std/detail/__annotated_ptr"];

/// Older versions, which the compiler finds among the system's headers.
const DEBIAN: &[setup::Package] = &[
    ("libcu++-dev", "/usr/include/cuda/atomic"),
    ("libcub-dev", "/usr/include/cub/cub.cuh"),
    ("libthrust-dev", "/usr/include/thrust/sort.h"),
];

pub fn install(root: &Path) -> Result<()> {
    let Some(package) = fetch().context("cannot set up Thrust, CUB and libcu++")? else {
        return setup::require(DEBIAN);
    };
    files::mirror(&package.join("include"), &root.join(HEADERS))?;
    files::mirror(&package.join(LICENCES), &root.join(LICENCES))?;
    // hipCUB has a header for each of CUB's.
    let cub = package.join("include/cub");
    for header in files::below(&cub).filter(|header| !header.ends_with("cub.cuh")) {
        let name = root.join(HEADERS).join("hipcub").join(header.strip_prefix(&cub)?).with_extension("hpp");
        files::update(&name, b"#include <hipcub/hipcub.hpp>\n", files::PLAIN)?;
    }
    // rocThrust has one for each of the inner headers of Thrust's CUDA system.
    let inner = package.join("include/thrust/system/cuda/detail");
    for header in files::below(&inner) {
        let name = header.strip_prefix(&inner)?;
        let text = format!("#include <thrust/system/cuda/detail/{}>\n", name.display());
        let place = root.join(HEADERS).join("thrust/system/hip/detail").join(name);
        files::update(&place, text.as_bytes(), files::PLAIN)?;
    }
    // A host compiler is given only the toolkit's folder of headers.
    for library in ["cub", "cuda", "nv", "thrust"] {
        files::link(
            &root.join("cuda/include").join(library),
            &Path::new("../..").join(HEADERS).join(library),
        )?;
    }
    install_cmake_packages(&package.join("lib/cmake"), root)?;
    // Projects that copy the headers look for them where CUDA 13 has them.
    files::link(&root.join("cuda/include/cccl"), &Path::new("../..").join(HEADERS))
}

/// They find their headers only from the toolkit's folder, so files in the folder that CMake searches lead there.
fn install_cmake_packages(packages: &Path, root: &Path) -> Result<()> {
    files::mirror(packages, &root.join("cuda/lib64/cmake"))?;
    for name in ["cccl", "cub", "libcudacxx", "thrust"] {
        for file in ["config", "config-version"].map(|kind| format!("{name}/{name}-{kind}.cmake")) {
            let text = format!("include(\"${{CMAKE_CURRENT_LIST_DIR}}/../../../cuda/lib64/cmake/{file}\")\n");
            files::update(&root.join("lib/cmake").join(file), text.as_bytes(), files::PLAIN)?;
        }
    }
    Ok(())
}

/// The folder with conda-forge's package, if it is there or `micromamba` can bring it.
fn fetch() -> Result<Option<PathBuf>> {
    let store = files::folder(device::store()?)?;
    let (prefix, lock) = (store.join(format!("cccl-{VERSION}")), File::create(store.join("cccl.lock"))?);
    lock.lock()?;
    // The licences come last, so an interrupted set-up starts again.
    if prefix.join(LICENCES).exists() {
        return Ok(Some(prefix));
    }
    if !process::is_installed("micromamba") {
        return Ok(None);
    }
    fs::remove_dir(files::empty_folder(prefix.clone())?)?;
    let mut micromamba = Command::new("micromamba");
    micromamba.args(["create", "--yes", "--no-deps", "--channel", "conda-forge", &format!("cccl={VERSION}")]);
    process::run(micromamba.arg("--prefix").arg(&prefix).stdout(io::stderr()))?;
    CLOSED.iter().try_for_each(|header| fs::remove_file(prefix.join("include/cuda").join(header)))?;
    files::mirror(&unpacked(&prefix)?.join("info/licenses"), &prefix.join(LICENCES))?;
    Ok(Some(prefix))
}

/// Where `micromamba` unpacked the package. Only there are its licences.
fn unpacked(prefix: &Path) -> Result<PathBuf> {
    let record =
        files::below(&prefix.join("conda-meta")).find(|file| file.extension() == Some("json".as_ref()));
    let record = String::from_utf8(files::read(&record.context("the package left no record")?)?)?;
    let mut strings = record.split('"').skip_while(|string| *string != "extracted_package_dir");
    Ok(strings.nth(2).context("the package's record names no folder")?.into())
}

//! Adds the libraries, such as BLAS, to an installed tree. Their kernels are compiled by that tree's own hipcc.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use rosehip_library_table::{LIBRARIES, Library};

use crate::install::{self, Profile, Tree};
use crate::{files, process};

pub fn add(tree: &Tree, profile: Profile) -> Result<()> {
    let packages: Vec<_> = LIBRARIES.iter().map(|library| format!("rosehip-{}", library.name)).collect();
    // With the others named too, cargo picks the same features for what they share, and builds that once.
    let built = profile.build(packages.iter().map(String::as_str).chain(install::runtime_packages()))?;
    let (lib, toolkit) = (tree.root.join("lib"), tree.root.join("cuda/lib64"));
    for library in LIBRARIES {
        let (name, soname, [cuda, rocm]) = (library.name, library.soname(), library.links());
        files::update(
            &lib.join(&soname),
            &files::read(&built.join(format!("libhip{name}.so")))?,
            files::EXECUTABLE,
        )?;
        files::link(&toolkit.join(&soname), &Path::new("../../lib").join(&soname))?;
        for link in cuda
            .iter()
            .chain(&rocm)
            .map(|link| lib.join(link))
            .chain(cuda.iter().map(|link| toolkit.join(link)))
        {
            files::link(&link, soname.as_ref())?;
        }
        files::update(
            &lib.join(format!("rosehip/{name}.hsaco")),
            &compile_kernels(tree, library)?,
            files::PLAIN,
        )?;
    }
    Ok(())
}

/// The code object is kept until its sources, the headers or hipcc change.
fn compile_kernels(tree: &Tree, library: &Library) -> Result<Vec<u8>> {
    let [own, shared] =
        [library.name, "support"].map(|name| files::workspace().join("libraries").join(name).join("kernels"));
    let headers = tree.root.join("include/hip");
    let inputs = [&own, &shared, &headers].into_iter().flat_map(|folder| files::below(folder));
    let digest = files::digest(inputs.chain([tree.program("hipcc")]))?;
    let object = files::folder(files::target().join("kernels"))?.join(library.name);
    let stamp = object.with_extension("built");
    if fs::read_to_string(&stamp).ok().as_ref() != Some(&digest) {
        let mut hipcc = Command::new(tree.program("hipcc"));
        hipcc.args(["--genco", "--offload-compress", "-std=c++17", "-Wall", "-Werror", "-I"]).arg(shared);
        process::run(hipcc.arg("-o").arg(&object).arg(own.join(library.name).with_extension("hip")))?;
        fs::write(stamp, digest)?;
    }
    files::read(&object)
}

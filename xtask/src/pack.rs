//! A folder of prebuilt tests, for a machine that has a driver but no compiler.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use crate::device::Driver;
use crate::install::{Profile, Tree};
use crate::suite::{self, Layout, Report, Selection, program};
use crate::{files, process};

const MAX_SIZE_MIB: u64 = 50;
/// Programs built with `-fopenmp` need it, and it comes with clang.
const OPENMP_RUNTIME: &str = "/usr/lib/llvm-22/lib/libomp.so.5";

fn layout(pack: &Path, cache: &Path) -> Layout {
    Layout {
        sources: pack.into(),
        tree: Tree { root: pack.join("rosehip") },
        programs: pack.join("programs"),
        fixtures: pack.join("fixtures"),
        cache: cache.into(),
    }
}

pub fn make(filters: Vec<String>) -> Result<()> {
    let checkout = Layout::prepare(Profile::default())?;
    let root = files::empty_folder(files::target().join("pack"))?;
    let pack = layout(&root, &checkout.cache);
    for folder in ["hip-tests", "examples"] {
        files::mirror(&checkout.sources.join(folder), &root.join(folder))?;
    }
    files::mirror(&checkout.tree.root.join("lib"), &pack.tree.root.join("lib"))?;
    files::mirror(&checkout.fixtures, &pack.fixtures)?;
    for (from, to) in [
        (checkout.tree.program("rosehip"), pack.tree.program("rosehip")),
        (OPENMP_RUNTIME.into(), pack.tree.root.join("lib/libomp.so.5")),
        (env::current_exe()?, root.join("xtask")),
    ] {
        files::update(&to, &files::read(&from)?, files::EXECUTABLE)?;
    }

    let mut programs = program::discover(&checkout.sources, &filters)?;
    programs.retain(|program| {
        let directives = &program.directives;
        let runs_there = !directives.drivers.among(&[Driver::System]).is_empty();
        runs_there && !directives.needs_compiler && !program.expects_compile_error()
    });
    let (toolchain, report) = (checkout.toolchain()?, Report::default());
    process::in_parallel(&programs, process::cores(), |program| {
        report.check(&format!("{} (compiling)", program.name), || {
            program.build(&checkout, &toolchain)?;
            files::mirror(&program.folder(&checkout), &program.folder(&pack))
        });
    });

    let mut size = 0;
    for file in files::below(&root).filter(|file| !file.is_symlink()) {
        let is_ours = !file.starts_with(&pack.programs) && files::read(&file)?.starts_with(b"\x7fELF");
        if is_ours {
            process::run(Command::new("strip").arg(&file))?;
        }
        size += fs::metadata(&file)?.len();
    }
    ensure!(size < MAX_SIZE_MIB << 20, "the pack takes {} MiB, over the limit of {MAX_SIZE_MIB}", size >> 20);
    println!("{} takes {} MiB. Copy it, and run `./xtask prebuilt` in it.", root.display(), size >> 20);
    report.finish()
}

pub fn test(selection: &Selection) -> Result<()> {
    let executable = env::current_exe()?;
    let root =
        executable.parent().filter(|root| root.join("programs").is_dir()).context("this is not a pack")?;
    let cache = tempfile::tempdir()?;
    suite::test_prebuilt(selection, &layout(root, cache.path()))
}

//! A folder of prebuilt tests and benchmarks, for a machine that has a driver but no compiler.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use clap::ValueEnum;

use crate::device::Driver;
use crate::install::{Profile, Tree};
use crate::suite::{self, Layout, Report, program};
use crate::{Task, bench, files, process};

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
    crate::libraries::add(&checkout.tree, Profile::default())?;
    let root = files::empty_folder(files::target().join("pack"))?;
    let pack = layout(&root, &checkout.cache);
    for folder in ["hip-tests", "examples"] {
        files::mirror(&checkout.sources.join(folder), &root.join(folder))?;
    }
    files::mirror(&checkout.tree.root.join("lib"), &pack.tree.root.join("lib"))?;
    checkout.tree.add_self_test()?;
    files::mirror(&checkout.tree.root.join("libexec"), &pack.tree.root.join("libexec"))?;
    files::mirror(&checkout.fixtures, &pack.fixtures)?;
    for (from, to) in [
        (checkout.tree.program("rosehip"), pack.tree.program("rosehip")),
        (OPENMP_RUNTIME.into(), pack.tree.root.join("lib/libomp.so.5")),
        (env::current_exe()?, root.join("xtask")),
    ] {
        files::update(&to, &files::read(&from)?, files::EXECUTABLE)?;
    }

    files::strip(&root)?;
    bench::build(bench::Benchmark::value_variants(), &checkout.tree, &root.join("benches"))?;

    let mut programs = program::discover(&checkout.sources, &filters)?;
    programs.retain(|program| {
        let directives = &program.directives;
        let runs_there = !directives.drivers.among(&[Driver::System]).is_empty();
        runs_there
            && !directives.needs_compiler
            && directives.clients.is_empty()
            && !program.expects_compile_error()
    });
    let (toolchain, report) = (checkout.toolchain()?, Report::default());
    process::in_parallel(&programs, process::cores(), |program| {
        report.check(&format!("{} (compiling)", program.name), || {
            program.build(&checkout, &toolchain)?;
            files::mirror(&program.folder(&checkout), &program.folder(&pack))
        });
    });

    let sizes = files::below(&root).map(|file| Ok(file.symlink_metadata()?.len()));
    let size = sizes.sum::<Result<u64>>()?;
    ensure!(size < MAX_SIZE_MIB << 20, "the pack takes {} MiB, over the limit of {MAX_SIZE_MIB}", size >> 20);
    println!(
        "{} takes {} MiB. Copy it, and run `./xtask test` or `./xtask bench` in it.",
        root.display(),
        size >> 20
    );
    report.finish()
}

pub fn containing_this_program() -> Result<Option<PathBuf>> {
    Ok(Some(env::current_exe()?.with_file_name("")).filter(|root| root.join("programs").is_dir()))
}

pub fn run(root: &Path, task: Task) -> Result<()> {
    let cache = tempfile::tempdir()?;
    let pack = layout(root, cache.path());
    match task {
        Task::Test { selection, .. } => suite::test_prebuilt(&selection, &pack),
        Task::Bench(options) => bench::run(&options, &pack.tree, &root.join("benches")),
        _ => bail!("a pack has only the tasks `test` and `bench`"),
    }
}

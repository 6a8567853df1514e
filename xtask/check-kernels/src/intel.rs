//! Intel's compiler for its GPUs, which runs without one.

use std::ffi::OsStr;
use std::fs;
use std::process::Command;

use anyhow::{Result, bail, ensure};
use rosehip_ir::{Code, Error, Module, Specialization, Translation};
use rosehip_level_zero::{BUILD_FLAGS, target};

/// The compiler takes a minute over a kernel half as large again.
const MOST_WORDS: usize = 60_000;

/// Builds the kernel for a GPU that has doubles and for one that has not, unless its size, or doubles in software,
/// would make that slow. Prints each GPU.
pub fn check(ocloc: &OsStr, module: &Module, kernel: &str) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let launch = Specialization { argument_space: Some(2048), ..Specialization::default() };
    let mut size_with_doubles = None;
    for (gpu, fp64) in [("pvc", true), ("dg2-g10", false)] {
        let words = match module.translate(kernel, &target(true, fp64), &launch) {
            Ok(Translation { code: Code::SpirV(words), .. }) => words,
            Err(Error::Unsupported(_)) if !fp64 => continue,
            other => bail!("it was not translated to SPIR-V: {:?}", other.err()),
        };
        if words.len() > MOST_WORDS.min(2 * *size_with_doubles.get_or_insert(words.len())) {
            continue;
        }
        fs::write(
            folder.path().join("kernel.spv"),
            words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>(),
        )?;
        let mut command = Command::new(ocloc);
        command.args(["compile", "-spirv_input", "-file", "kernel.spv", "-device", gpu, "-options"]);
        let verdict = command.arg(BUILD_FLAGS.join(" ")).current_dir(&folder).output()?;
        let log = [verdict.stdout, verdict.stderr].concat();
        ensure!(verdict.status.success(), "{gpu} ({}): {}", verdict.status, String::from_utf8_lossy(&log));
        println!("{gpu} {kernel}");
    }
    Ok(())
}

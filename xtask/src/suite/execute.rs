//! Runs a built test once, and judges it.

use std::fs::File;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use anyhow::{Context, Result, bail, ensure};
use wait_timeout::ChildExt;

use super::Layout;
use super::directives::{Run, expand};
use super::program::Program;
use crate::device::{self, Device};
use crate::files;

/// How many lines of each stream a failure shows.
const SHOWN_LINES: usize = 40;

pub fn execute(program: &Program, run: &Run, device: &Device, layout: &Layout) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let [stdout, stderr] = ["stdout", "stderr"].map(|name| scratch.path().join(name));
    let folder = program.folder(layout);
    let mut variables = [program.variables(layout), device.variables.clone()].concat();
    let mut set = |name: &str, value: String| variables.push((name.into(), value));
    set("TEST_DEVICE", device.driver.name());
    set("TMPDIR", files::folder(scratch.path().join("tmp"))?.display().to_string());
    set("XDG_CACHE_HOME", layout.cache.display().to_string());
    let of_device = device.variables.iter().filter(|(name, _)| name == "LD_LIBRARY_PATH");
    let of_device: String = of_device.map(|(_, folders)| format!(":{folders}")).collect();
    set(
        "LD_LIBRARY_PATH",
        format!("{}:{}{of_device}", folder.display(), layout.tree.library_path().display()),
    );
    if let Some(library) = &device.library {
        set("TEST_DRIVER", library.display().to_string());
        set("TEST_ALL_VENDORS", device::all_vendors()?.display().to_string());
    }

    let mut child = program
        .command(layout)
        .args(run.arguments.iter().map(|word| expand(word, &variables)))
        .envs(variables.iter().cloned())
        .envs(run.environment.iter().map(|(name, value)| (name, expand(value, &variables))))
        .current_dir(folder)
        .stdin(Stdio::null())
        .stdout(File::create(&stdout)?)
        .stderr(File::create(&stderr)?)
        .spawn()
        .context("cannot start it")?;
    let status = child.wait_timeout(run.timeout)?;
    if status.is_none() {
        child.kill()?;
        child.wait()?;
    }
    let status = status.and_then(|status| status.code().or(status.signal().map(|signal| 128 + signal)));
    let [stdout, stderr] = [files::read(&stdout)?, files::read(&stderr)?];
    let [stdout, stderr] = [&stdout, &stderr].map(|bytes| String::from_utf8_lossy(bytes));
    judge(run, status, &stdout, &stderr)
        .or_else(|fault| bail!("{fault}{}{}", excerpt("stdout", &stdout), excerpt("stderr", &stderr)))
}

fn judge(run: &Run, status: Option<i32>, stdout: &str, stderr: &str) -> Result<()> {
    let status = status.with_context(|| format!("it did not end within {:?}", run.timeout))?;
    ensure!(status == run.status, "its status is {status}, not {}", run.status);
    if let Some(expected) = run.stdout.as_ref().filter(|&expected| expected != stdout) {
        bail!("its stdout differs{}", excerpt("expected", expected));
    }
    for (name, stream, texts) in [("stdout", stdout, &run.stdout_has), ("stderr", stderr, &run.stderr_has)] {
        for text in texts {
            ensure!(stream.contains(text), "its {name} lacks `{text}`");
        }
    }
    ensure!(stderr.is_empty() || !run.stderr_has.is_empty(), "it wrote to stderr");
    Ok(())
}

fn excerpt(name: &str, text: &str) -> String {
    let skipped = text.lines().count().saturating_sub(SHOWN_LINES);
    text.lines().skip(skipped).map(|line| format!("\n  {name}: {line}")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_expectation_can_fail() {
        let run = Run { stdout: Some("a\n".into()), ..Run::default() };
        assert!(judge(&run, Some(0), "a\n", "").is_ok());
        for (status, stdout, stderr) in
            [(None, "a\n", ""), (Some(1), "a\n", ""), (Some(0), "a", ""), (Some(0), "a\n", "!")]
        {
            assert!(judge(&run, status, stdout, stderr).is_err());
        }
        let run = Run { stdout_has: vec!["a".into()], stderr_has: vec!["b".into()], ..Run::default() };
        assert!(judge(&run, Some(0), "cat", "cab").is_ok());
        assert!(judge(&run, Some(0), "b", "b").is_err() && judge(&run, Some(0), "a", "a").is_err());
    }
}

//! `rosehip doctor --test`: runs `self_test.hip` on each device, and reports on each feature.
//!
//! One process tests feature after feature. When it fails, crashes or hangs, a new one goes on with the next.

use std::io::{BufRead, BufReader, Read, Seek, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{env, fs, thread};

use anyhow::{Context, Error, Result, ensure};
use rosehip_discovery::Settings;
use rosehip_hal::DeviceInfo;

use crate::devices;

/// The program's place in the installed tree.
const PROGRAM: &str = "libexec/rosehip-self-test";

/// How long one feature may take, building its kernels included.
const PATIENCE: Duration = Duration::from_secs(40);

/// How many of its last lines on standard error are shown for a failure.
const SHOWN_LINES: usize = 8;

pub fn run(out: &mut impl Write) -> Result<()> {
    let tool = env::current_exe()?;
    let program = tool.ancestors().nth(2).context("this tool is not in an installed tree")?.join(PROGRAM);
    let listing =
        Command::new(&program).output().with_context(|| format!("cannot run {}", program.display()))?;
    ensure!(listing.status.success(), "{}", String::from_utf8_lossy(&listing.stderr).trim());
    let listing = String::from_utf8(listing.stdout)?;
    let features: Vec<_> = listing.lines().collect();

    let release = fs::read_to_string("/proc/sys/kernel/osrelease").unwrap_or_default();
    writeln!(out, "rosehip {} on Linux {}", env!("CARGO_PKG_VERSION"), release.trim())?;
    for (name, value) in env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"ROSEHIP_")) {
        writeln!(out, "{}={}", name.display(), value.display())?;
    }
    let survey = rosehip_discovery::survey(&Settings::from_environment().map_err(Error::msg)?);
    ensure!(!survey.devices.is_empty(), "no device was found; `rosehip doctor` says why");
    let mut failed = Vec::new();
    for (index, device) in survey.devices.iter().enumerate() {
        describe(out, index, device.info())?;
        let mut rest = &features[..];
        while let Some(feature) = test_until_failure(out, &program, index, &mut rest)? {
            failed.push(format!("{feature} on device {index}"));
        }
    }
    ensure!(failed.is_empty(), "these failed: {}. Please report it, with the text above", failed.join(", "));
    Ok(writeln!(out, "\nEvery test passed.")?)
}

fn describe(out: &mut impl Write, index: usize, device: &DeviceInfo) -> Result<()> {
    writeln!(out, "\nDevice {index}: {}\n  {}", devices::summary(device), device.driver)?;
    let (threads, shared) = (device.limits.threads_per_block, device.limits.shared_memory);
    writeln!(out, "  a block has up to {threads} threads and {shared} bytes of shared memory")?;
    Ok(writeln!(out, "  {:?}", device.target)?)
}

/// Takes features off the list as it reports on them. Returns the one that failed.
fn test_until_failure<'a>(
    out: &mut impl Write,
    program: &Path,
    device: usize,
    features: &mut &[&'a str],
) -> Result<Option<&'a str>> {
    if features.is_empty() {
        return Ok(None);
    }
    let mut errors = tempfile::tempfile().context("cannot make a temporary file; check TMPDIR")?;
    let mut command = Command::new(program);
    command.args(*features).env("HIP_VISIBLE_DEVICES", device.to_string());
    command.env_remove("ROCR_VISIBLE_DEVICES").env_remove("CUDA_VISIBLE_DEVICES");
    let mut child =
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(errors.try_clone()?).spawn()?;
    let (sender, verdicts) = mpsc::channel();
    let lines = BufReader::new(child.stdout.take().context("no pipe")?).lines().map_while(Result::ok);
    // A driver may print lines of its own.
    let mut lines = lines.filter(|line| line == "ok" || line == "absent");
    thread::spawn(move || lines.try_for_each(|line| sender.send(line)));

    while let Some(&feature) = features.split_off_first() {
        let cause = match verdicts.recv_timeout(PATIENCE) {
            Ok(verdict) => {
                writeln!(out, "  {verdict:6}  {feature}")?;
                continue;
            }
            Err(RecvTimeoutError::Timeout) => {
                child.kill()?;
                child.wait().map(|_| format!("no answer within {PATIENCE:?}"))?
            }
            Err(RecvTimeoutError::Disconnected) => child.wait()?.to_string(),
        };
        writeln!(out, "  FAILED  {feature} ({cause})")?;
        let mut bytes = Vec::new();
        errors.rewind().and_then(|()| errors.read_to_end(&mut bytes))?;
        let text = String::from_utf8_lossy(&bytes);
        for line in text.lines().skip(text.lines().count().saturating_sub(SHOWN_LINES)) {
            writeln!(out, "            {line}")?;
        }
        return Ok(Some(feature));
    }
    child.wait()?;
    Ok(None)
}

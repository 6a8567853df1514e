//! `rosehip check`: runs a program under the checker, and prints what its processes report.

mod symbols;
mod text;

use std::collections::HashMap;
use std::env;
use std::ffi::OsString;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::sync::atomic::{AtomicI32, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Context, Result};
use rosehip_check::report::{Actor, Finding, Key, Kind, Message};
use serde::Serialize;

/// How often the file of reports is read while the program runs.
const INTERVAL: Duration = Duration::from_millis(50);

/// The program's process, for the signals that are passed on to it.
static CHILD: AtomicI32 = AtomicI32::new(0);

/// All that was found, as `--json` writes it.
#[derive(Default, Serialize)]
struct Summary {
    errors: usize,
    warnings: usize,
    /// The processes that used the device.
    processes: usize,
    /// The program's own.
    status: u8,
    reports: Vec<Report>,
    /// Why something could not be checked.
    obstacles: Vec<String>,
    #[serde(skip)]
    indexes: HashMap<Key, usize>,
}

#[derive(Serialize)]
struct Report {
    severity: &'static str,
    kind: Kind,
    message: String,
    count: u64,
    steps: Vec<Step>,
}

#[derive(Default, Serialize)]
struct Step {
    action: String,
    #[serde(flatten)]
    thread: Option<Thread>,
    #[serde(flatten)]
    place: Place,
    /// Of a step on the host: the calls that led to it, from the innermost.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    callers: Vec<Place>,
}

#[derive(Serialize)]
struct Thread {
    kernel: String,
    block: [u32; 3],
    thread: [u32; 3],
}

#[derive(Default, Serialize)]
struct Place {
    #[serde(skip_serializing_if = "Option::is_none")]
    function: Option<String>,
    file: Option<PathBuf>,
    line: Option<u32>,
    /// The text of that line.
    source: Option<String>,
}

impl Place {
    fn new(function: Option<String>, at: Option<(String, u32)>) -> Self {
        let Some((file, line)) = at else { return Self { function, ..Self::default() } };
        let text =
            Some(&file).filter(|file| Path::new(file).is_file()).and_then(|file| std::fs::read(file).ok());
        let text = text.unwrap_or_default();
        let source = text
            .split(|&byte| byte == b'\n')
            .nth(line.saturating_sub(1) as usize)
            .filter(|_| !text.is_empty());
        let source =
            source.map(|bytes| String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}').trim().into());
        Self { function, file: Some(file.into()), line: Some(line), source }
    }
}

impl Report {
    fn new(finding: Finding, symbolizer: &mut symbols::Symbolizer) -> Self {
        let step = |rosehip_check::report::Step { action, actor }| match actor {
            Actor::Thread { kernel, block, thread, source } => {
                let (thread, place) = (Some(Thread { kernel, block, thread }), Place::new(None, source));
                Step { action, thread, place, callers: Vec::new() }
            }
            Actor::Host(frames) => {
                let mut places = symbolizer.places(&frames).into_iter();
                Step {
                    action,
                    thread: None,
                    place: places.next().unwrap_or_default(),
                    callers: places.collect(),
                }
            }
        };
        let Finding { kind, message, steps } = finding;
        let severity = if kind.is_error() { "error" } else { "warning" };
        Self { severity, kind, message, count: 1, steps: steps.into_iter().map(step).collect() }
    }
}

impl Summary {
    fn add(&mut self, message: Message, symbolizer: &mut symbols::Symbolizer) {
        match message {
            Message::Started => self.processes += 1,
            Message::CannotCheck(why) if self.obstacles.contains(&why) => {}
            Message::CannotCheck(why) => self.obstacles.push(why),
            Message::Found(key, finding) if !self.indexes.contains_key(&key) => {
                *(if finding.kind.is_error() { &mut self.errors } else { &mut self.warnings }) += 1;
                self.indexes.insert(key, self.reports.len());
                let report = Report::new(finding, symbolizer);
                text::print(&text::of_report(&report, self.reports.len() + 1));
                self.reports.push(report);
            }
            Message::Found(key, _) => self.add(Message::Repeated(key, 1), symbolizer),
            Message::Repeated(key, times) => {
                self.indexes.get(&key).into_iter().for_each(|&index| self.reports[index].count += times)
            }
        }
    }
}

pub fn run(words: &[OsString], json: Option<&Path>) -> Result<ExitCode> {
    let create = |path: &Path| File::create(path).with_context(|| format!("cannot write {}", path.display()));
    let json = json.map(create).transpose()?;
    let file = tempfile::Builder::new()
        .prefix("rosehip-check")
        .tempfile()
        .context("cannot make a file for reports")?;
    let mut child = command(words, &std::path::absolute(file.path())?)?
        .spawn()
        .with_context(|| format!("cannot run {}", words[0].display()))?;
    outlive_signals(child.id());
    let (sender, ending) = mpsc::channel();
    std::thread::spawn(move || sender.send(child.wait()));

    let (mut summary, mut symbolizer) = (Summary::default(), symbols::Symbolizer::default());
    let (mut reader, mut line) = (BufReader::new(file.reopen()?), Vec::new());
    let status = loop {
        let ended = ending.recv_timeout(INTERVAL);
        while reader.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
            let message = serde_json::from_slice(&std::mem::take(&mut line));
            let unreadable = |error| Message::CannotCheck(format!("a report cannot be read: {error}"));
            summary.add(message.unwrap_or_else(unreadable), &mut symbolizer);
        }
        if !matches!(ended, Err(RecvTimeoutError::Timeout)) {
            break ended??;
        }
    };
    CHILD.store(0, Ordering::Relaxed);
    summary.status = status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8;
    text::print(&text::of_summary(&summary, status));
    if let Some(json) = json {
        serde_json::to_writer_pretty(std::io::BufWriter::new(json), &summary)
            .context("cannot write the JSON file")?;
    }
    let has_failed = summary.errors > 0 || !summary.obstacles.is_empty();
    Ok(summary.status.max(has_failed.into()).into())
}

fn command(words: &[OsString], reports: &Path) -> Result<Command> {
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).env(rosehip_hal::checker::VARIABLE, reports);
    // They count the machine's devices, and the checker has only its own.
    for filter in ["HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"] {
        command.env_remove(filter);
    }
    // A program that was built with another installation gets this one's runtime.
    let own = env::current_exe()?.ancestors().nth(2).map(|root| root.join("lib"));
    let others = env::var_os("LD_LIBRARY_PATH").filter(|folders| !folders.is_empty());
    let folders = own.filter(|own| own.join("libamdhip64.so.7").exists()).into_iter();
    let folders = env::join_paths(folders.chain(others.iter().flat_map(env::split_paths)));
    folders.into_iter().filter(|all| !all.is_empty()).for_each(|all| _ = command.env("LD_LIBRARY_PATH", all));
    Ok(command)
}

/// Lets the summary be printed when the run is cut short. A terminal signals the program itself.
fn outlive_signals(child: u32) {
    extern "C" fn pass_on(signal: libc::c_int) {
        if let (child @ 1.., false) = (CHILD.load(Ordering::Relaxed), signal == libc::SIGINT) {
            // SAFETY: a handler may call it.
            unsafe { libc::kill(child, signal) };
        }
    }
    CHILD.store(child as i32, Ordering::Relaxed);
    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
        // SAFETY: the handler only reads an atomic and sends a signal.
        unsafe { libc::signal(signal, pass_on as *const () as usize) };
    }
}

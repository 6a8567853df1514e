//! The timeline that `ROSEHIP_TRACE=file` asks for, in the JSON format that Perfetto and Chrome open.
//!
//! Each thread has a track of its calls and builds, and each driver queue one of its kernels, copies and fills.
//! With no such setting, [`span`] is one test of a flag and [`queue()`] returns what it was given.

mod file;
mod queue;

use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::Instant;

use cpp_demangle::Symbol;
use serde_json::{Value, json};

pub use queue::{name_kernel, queue};

/// The file's path, and the time that the timeline calls 0.
static SETTING: LazyLock<Option<(PathBuf, Instant)>> = LazyLock::new(|| {
    let path = std::env::var_os("ROSEHIP_TRACE").filter(|path| !path.is_empty())?;
    Some((std::path::absolute(path).ok()?, Instant::now()))
});

#[inline]
pub fn is_on() -> bool {
    SETTING.is_some()
}

/// Nanoseconds on the timeline.
fn now() -> i64 {
    SETTING.as_ref().map_or(0, |setting| setting.1.elapsed().as_nanos() as i64)
}

/// What an entry of the timeline is.
pub struct Label {
    pub category: &'static str,
    pub name: String,
    /// Shown when the entry is selected.
    pub details: Vec<(&'static str, String)>,
}

impl Label {
    /// A copy or a fill.
    pub fn transfer(name: &'static str, bytes: usize) -> Self {
        Self { category: "transfer", name: name.into(), details: vec![("bytes", bytes.to_string())] }
    }

    pub fn build(mangled: &str) -> Self {
        Self { category: "build", name: demangled(mangled), details: Vec::new() }
    }
}

/// When the calling thread started something.
pub struct Start(i64);

#[inline]
pub fn start() -> Option<Start> {
    is_on().then(|| Start(now()))
}

impl Start {
    /// Puts the time since then on the thread's track.
    pub fn end(self, label: Label) {
        // SAFETY: it has no preconditions.
        record(unsafe { libc::gettid() }.into(), self.0, now(), label);
    }

    /// Puts the time since then on a track of its own, for what may overlap others. `id` tells it from them.
    pub fn end_apart(self, id: u64, label: Label) {
        let details: Value = label.details.into_iter().collect();
        for (phase, nanoseconds) in [("b", self.0), ("e", now())] {
            file::append(json!({
                "ph": phase, "id": id, "tid": 0, "ts": nanoseconds as f64 / 1000.0, "cat": label.category,
                "name": label.name, "args": details,
            }));
        }
    }
}

/// Runs `work`, and puts it on the calling thread's track.
#[inline]
pub fn span<T>(label: impl FnOnce() -> Label, work: impl FnOnce() -> T) -> T {
    let (start, result) = (start(), work());
    if let Some(start) = start {
        start.end(label());
    }
    result
}

/// A kernel's name as its source has it.
pub fn demangled(name: &str) -> String {
    // The demangler recurses, and the caller may be on a small stack.
    let demangle = || Symbol::new(name).ok()?.demangle(&Default::default()).ok();
    let readable = name.starts_with("_Z").then(|| rosehip_host::os::on_big_stack(demangle).ok().flatten());
    readable.flatten().unwrap_or_else(|| name.into())
}

#[cold]
fn record(track: i64, start: i64, end: i64, label: Label) {
    let details: Value = label.details.into_iter().collect();
    let [start, duration] = [start, (end - start).max(0)].map(|nanoseconds| nanoseconds as f64 / 1000.0);
    file::append(json!({
        "ph": "X", "tid": track, "ts": start, "dur": duration, "cat": label.category, "name": label.name,
        "args": details,
    }));
}

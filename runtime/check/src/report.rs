//! What a checked process tells the command-line tool: lines of JSON, added to one file that all processes share.

use std::fs::File;
use std::hash::{BuildHasher, Hash};
use std::io::Write;
use std::path::PathBuf;
use std::sync::{LazyLock, Mutex};

use rosehip_hal::checker::VARIABLE;
use rosehip_hal::support::lock;
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub enum Message {
    /// A process has started to use the device.
    Started,
    CannotCheck(String),
    Found(Key, Finding),
    /// It has happened so many more times.
    Repeated(Key, u64),
}

/// The same for findings that are repeats of one another, in any process.
pub type Key = u64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    OutOfBounds,
    UseAfterFree,
    Misaligned,
    NullPointer,
    WildPointer,
    HostMemory,
    HostAccess,
    BadFree,
    Unwritten,
    Race,
    StreamRace,
    Barrier,
    SyncMask,
    UnwrittenCopy,
    Leak,
    UnnoticedError,
}

impl Kind {
    /// Otherwise it is a warning.
    pub fn is_error(self) -> bool {
        !matches!(self, Self::UnwrittenCopy | Self::Leak | Self::UnnoticedError)
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Finding {
    pub kind: Kind,
    pub message: String,
    /// The first is where it happened.
    pub steps: Vec<Step>,
}

/// Something that the program did.
#[derive(Clone, Serialize, Deserialize)]
pub struct Step {
    /// Such as "written" or "allocated".
    pub action: String,
    pub actor: Actor,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Actor {
    Thread {
        kernel: String,
        block: [u32; 3],
        thread: [u32; 3],
        /// The file and line.
        source: Option<(String, u32)>,
    },
    /// With its calls, from the innermost.
    Host(Vec<Frame>),
}

/// An instruction, by its address in the file of a program or library.
#[derive(Clone, Serialize, Deserialize)]
pub struct Frame {
    pub module: String,
    pub address: u64,
}

impl Finding {
    pub(crate) fn new(kind: Kind, message: String, steps: impl IntoIterator<Item = Step>) -> Self {
        Self { kind, message, steps: steps.into_iter().collect() }
    }
}

/// For each finding so far: how often it has happened, and how many of those times the tool knows of.
static COUNTS: LazyLock<Mutex<FxHashMap<Key, (u64, u64)>>> = LazyLock::new(Mutex::default);

pub(crate) fn key_of(identity: impl Hash) -> Key {
    FxBuildHasher.hash_one(identity)
}

pub(crate) fn send(message: &Message) {
    static PATH: LazyLock<Option<PathBuf>> = LazyLock::new(|| std::env::var_os(VARIABLE).map(PathBuf::from));
    let line = serde_json::to_string(message).expect("plain data can be serialised") + "\n";
    // The file is opened each time, since a program may close all its descriptors.
    let write = |path| File::options().append(true).open(path)?.write_all(line.as_bytes());
    if PATH.as_ref().is_none_or(|path| rosehip_host::os::writing_files(|| write(path)).is_err()) {
        eprint!("rosehip: cannot reach `rosehip check` with this: {line}");
    }
}

/// Notes that something has happened once. Only the first time is described.
pub(crate) fn found(key: Key, describe: impl FnOnce() -> Finding) {
    let is_first = {
        let mut counts = lock(&COUNTS);
        !counts.contains_key(&key) && counts.insert(key, (1, 1)).is_none()
    };
    if is_first { send(&Message::Found(key, describe())) } else { repeated(key, 1) }
}

/// The tool hears of repeats when their number has doubled, and at exit.
pub(crate) fn repeated(key: Key, times: u64) {
    if let Some((count, told)) = lock(&COUNTS).get_mut(&key) {
        *count += times;
        if *count >= 2 * *told {
            send(&Message::Repeated(key, *count - std::mem::replace(told, *count)));
        }
    }
}

pub(crate) fn send_last_counts() {
    for (&key, (count, told)) in lock(&COUNTS).iter_mut().filter(|(_, (count, told))| count > told) {
        send(&Message::Repeated(key, *count - std::mem::replace(told, *count)));
    }
}

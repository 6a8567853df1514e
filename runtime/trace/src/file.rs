//! The trace's file. It is whole JSON after every event, so that it outlives a crash.

use std::fs::{File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::process;

use parking_lot::Mutex;
use serde_json::Value;

const END: &str = "\n]\n";

struct Output {
    /// A forked child starts a file of its own.
    process: u32,
    /// `None` after a failure.
    file: Option<File>,
    /// Where [`END`] is.
    length: u64,
}

static OUTPUT: Mutex<Option<Output>> = Mutex::new(None);

pub fn append(mut event: Value) {
    // Another thread may have held the lock when the process forked.
    let Some((path, _)) = crate::SETTING.as_ref().filter(|_| !rosehip_host::os::is_forked_child()) else {
        return;
    };
    let process = process::id();
    event["pid"] = process.into();
    let event = event.to_string();
    let complain = |error: &io::Error| {
        let _nowhere_to_say =
            writeln!(io::stderr(), "rosehip: cannot write the trace {}: {error}", path.display());
    };
    let mut output = OUTPUT.lock();
    output.take_if(|output| output.process != process);
    let output = output.get_or_insert_with(|| Output {
        process,
        file: create(path).inspect_err(complain).ok(),
        length: 0,
    });
    let text = format!("{}\n{event}{END}", if output.length == 0 { '[' } else { ',' });
    let write =
        |file: &File| rosehip_host::os::writing_files(|| file.write_all_at(text.as_bytes(), output.length));
    output.file.take_if(|file| write(file).inspect_err(complain).is_err());
    output.length += (text.len() - END.len()) as u64;
}

/// Where a running process has `name.json`, as with MPI's ranks, this one takes `name.PID.json`.
fn create(path: &Path) -> io::Result<File> {
    let file = File::options().write(true).create(true).truncate(false).open(path)?;
    if let Err(TryLockError::WouldBlock) = file.try_lock() {
        let own = path.with_extension(process::id().to_string());
        return File::create(own.with_added_extension(path.extension().unwrap_or_default()));
    }
    file.set_len(0).map(|()| file)
}

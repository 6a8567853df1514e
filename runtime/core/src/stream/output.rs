//! When the host reads the logs of a stream's kernels, which hold their `printf` output and their faults.
//!
//! Launches share a log, which can be printed only once they have all completed. So where someone may wait for just
//! the launches so far, the log is sealed, and later ones get another.

use super::log::Log;
use super::{Stream, host};
use crate::{Result, device};
use rosehip_host::os;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

/// Logs are large. Once the process has this many, a stream that has two stops sealing, and reuses its latest.
const PLENTY_OF_LOGS: usize = 8;
/// How long an exit waits for streams that host functions may be holding up for good.
const EXIT_PATIENCE: Duration = Duration::from_secs(1);

static EXIT_HANDLER_IS_DUE: AtomicBool = AtomicBool::new(false);

/// Each entry comes with the count of the stream's commands after which it is due.
#[derive(Default)]
pub(super) struct Output {
    logs: VecDeque<(u64, Log)>,
    /// Launches are being given the last log.
    is_open: bool,
    /// Streams with output that this one waits for, and for how many of their commands.
    leaders: VecDeque<(u64, Weak<Stream>, u64)>,
}

impl Output {
    pub fn seal(&mut self) {
        self.is_open = false;
    }

    fn seal_if_cheap(&mut self) {
        self.is_open &= self.logs.len() > 1 && Log::count() >= PLENTY_OF_LOGS;
    }

    /// Prints what is due after `sequence` commands. It stops at a leader whose own output must come first.
    pub fn print(&mut self, sequence: u64) -> Option<(Arc<Stream>, u64)> {
        loop {
            let leader = self.leaders.front().filter(|leader| leader.0 <= sequence);
            let due = leader.map_or(sequence, |leader| leader.0 - 1);
            while let Some((_, log)) = self.logs.pop_front_if(|entry| entry.0 <= due) {
                log.drain();
            }
            self.is_open &= !self.logs.is_empty();
            let Some((_, leader, awaited)) = leader else {
                self.logs.front().inspect(|entry| entry.1.notice_fault());
                return None;
            };
            if let Some(leader) = leader.upgrade().filter(|leader| !leader.has_completed(*awaited)) {
                return Some((leader, *awaited));
            }
            self.leaders.pop_front();
        }
    }
}

impl Stream {
    /// The log for the launch being submitted.
    pub(crate) fn log_address(&self) -> Result<u64> {
        self.has_logged.store(true, Ordering::Relaxed);
        let output = &mut self.pending.lock().output;
        let open = output.logs.pop_back_if(|_| output.is_open);
        let log = open.map_or_else(|| Log::new(&self.context), |entry| Ok(entry.1))?;
        let address = log.address();
        output.logs.push_back((self.submitted() + 1, log));
        output.is_open = true;
        if !EXIT_HANDLER_IS_DUE.swap(true, Ordering::Relaxed) {
            os::at_exit(print_at_exit);
        }
        Ok(address)
    }

    /// Lets the output so far be printed while later launches run, unless that takes too much memory.
    pub(crate) fn seal_log(&self) {
        self.with_logs(Output::seal_if_cheap);
    }

    /// Changes its output, unless it has never had a log.
    #[inline]
    pub(super) fn with_logs(&self, change: impl FnOnce(&mut Output)) {
        if self.has_logged.load(Ordering::Relaxed) {
            change(&mut self.pending.lock().output);
        }
    }

    /// The command being submitted waits for `awaited` commands of `leader`, so their output is due with it.
    pub(super) fn print_after(&self, leader: &Arc<Self>, awaited: u64) {
        if leader.has_output() {
            leader.seal_log();
            let output = &mut self.pending.lock().output;
            output.seal_if_cheap();
            output.leaders.push_back((self.submitted() + 1, Arc::downgrade(leader), awaited));
        }
    }

    fn has_output(&self) -> bool {
        let output = &self.pending.lock().output;
        !output.logs.is_empty() || !output.leaders.is_empty()
    }

    /// Prints the output so far, while a host function holds back the later launches.
    pub(super) fn print_while_held(&self) {
        self.pending.lock().output.logs.front().inspect(|entry| entry.1.drain());
    }
}

/// A launch from a later exit handler registers this again.
extern "C" fn print_at_exit() {
    if os::is_forked_child() {
        return;
    }
    EXIT_HANDLER_IS_DUE.store(false, Ordering::Relaxed);
    let deadline = Instant::now() + EXIT_PATIENCE;
    for context in device::open_contexts() {
        for stream in context.streams().busy(Stream::has_output) {
            stream.pending.lock().output.seal();
            while host::any_pending() && stream.poll(true) == Ok(false) && Instant::now() < deadline {
                std::thread::sleep(Duration::from_millis(1));
            }
            if !host::any_pending() {
                let _nobody_to_tell = stream.finish();
            }
        }
    }
    crate::destructors::run_due_destructors();
}

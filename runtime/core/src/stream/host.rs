//! Work that runs on the host in stream order. Each stream that has some gets a thread, so that a function which
//! blocks holds up no other stream.

use super::{Point, Stream};
use crate::{Context, Result};
use parking_lot::{Condvar, Mutex};
use rosehip_abi::*;
use rosehip_hal::{self as hal, Gate};
use std::cell::Cell;
use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

/// A thread with nothing to do ends after this long.
const IDLE_TIME: Duration = Duration::from_millis(500);

static PENDING_TASKS: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static IS_WORKER: Cell<bool> = const { Cell::new(false) };
}

/// Some stream is, or will be, held up by host code.
pub(super) fn any_pending() -> bool {
    PENDING_TASKS.load(Ordering::Relaxed) > 0
}

struct Task {
    context: Arc<Context>,
    after: Point,
    work: Box<dyn FnOnce(Result) -> Result + Send>,
    gate: Box<dyn Gate>,
}

#[derive(Default)]
pub(super) struct Worker {
    state: Mutex<State>,
    wake: Condvar,
    progress: Condvar,
}

#[derive(Default)]
struct State {
    tasks: VecDeque<Task>,
    /// For each task that has not ended, the count of commands before it.
    positions: VecDeque<u64>,
    running: bool,
}

impl Worker {
    fn next(&self) -> Option<Task> {
        let mut state = self.state.lock();
        self.wake.wait_while_for(&mut state, |state| state.tasks.is_empty(), IDLE_TIME);
        state.running = !state.tasks.is_empty();
        state.tasks.pop_front()
    }

    fn serve(&self) {
        IS_WORKER.set(true);
        while let Some(Task { context, after, work, gate }) = self.next() {
            let outcome = catch_unwind(AssertUnwindSafe(move || work(after.wait_at_gate())));
            if let Err(error) = outcome.unwrap_or(Err(hipErrorUnknown)) {
                context.fail(error);
            }
            PENDING_TASKS.fetch_sub(1, Ordering::Relaxed);
            self.state.lock().positions.pop_front();
            self.progress.notify_all();
            drop((context, gate));
        }
    }
}

impl Stream {
    /// A lost device ends a wait without regard to gates. This holds such a wait until the host work among the first
    /// `sequence` commands has ended, as its caller may then free what that work uses. Host work that gives up by
    /// calling `exit` must not wait for itself.
    pub(super) fn outlast_host_work(&self, sequence: u64) {
        if self.context.fault().is_err() && !IS_WORKER.get() {
            let is_due = |state: &mut State| state.positions.front().is_some_and(|&first| first < sequence);
            self.host.progress.wait_while(&mut self.host.state.lock(), is_due);
        }
    }

    /// Runs `work` after the earlier commands, whose outcome it is given, and before the later ones.
    /// If it fails, so does the device.
    pub(crate) fn run_on_host(
        self: &Arc<Self>,
        work: impl FnOnce(Result) -> Result + Send + 'static,
    ) -> Result {
        self.enqueue(|queue, _| {
            let after = self.point(self.submitted(), false)?;
            let gate = self.context.status(queue.gate())?;
            let mut state = self.host.state.lock();
            if !state.running {
                let worker = self.host.clone();
                hal::os::spawn("rosehip-host", move || worker.serve())
                    .map_err(|_| hipErrorOperatingSystem)?;
                state.running = true;
            }
            PENDING_TASKS.fetch_add(1, Ordering::Relaxed);
            state.positions.push_back(self.submitted());
            state.tasks.push_back(Task { context: self.context.clone(), after, work: Box::new(work), gate });
            self.host.wake.notify_one();
            Ok(())
        })
    }
}

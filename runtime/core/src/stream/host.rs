//! Work that runs on the host in stream order. Each stream that has some gets a thread, so that a function which
//! blocks holds up no other stream.

use super::{Point, Stream};
use crate::lock::{Condvar, Mutex, rank};
use crate::{Context, Result};
use rosehip_abi::*;
use rosehip_hal::Gate;
use std::cell::Cell;
use std::cmp::Reverse;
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
    state: Mutex<rank::HostWork, State>,
    wake: Condvar,
    progress: Condvar,
}

#[derive(Default)]
struct State {
    tasks: VecDeque<Task>,
    submitted: u64,
    ended: u64,
    running: bool,
}

/// The host work that comes before some point, on any stream: how many tasks of each worker. A lost device ends a wait
/// without regard to gates, but the caller may then free what that work uses, so a failed wait goes on to wait for this.
#[derive(Clone, Default)]
pub(super) struct EarlierWork(Vec<(Arc<Worker>, u64)>);

impl EarlierWork {
    fn add(&mut self, other: &Self) {
        self.0.extend(other.0.iter().cloned());
        self.0.retain(|(worker, count)| worker.state.lock().ended < *count);
        self.0.sort_by_key(|(worker, count)| (Arc::as_ptr(worker), Reverse(*count)));
        self.0.dedup_by_key(|entry| Arc::as_ptr(&entry.0));
    }

    pub fn wait(&self) {
        for (worker, count) in &self.0 {
            worker.progress.wait_while(&mut worker.state.lock(), |state| state.ended < *count);
        }
    }

    /// For a call of the program's. Host work that gives up by calling `exit` must not wait for itself.
    pub fn wait_unless_inside(&self) {
        if !IS_WORKER.get() {
            self.wait();
        }
    }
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
            crate::destructors::hand_over_due_destructors();
            PENDING_TASKS.fetch_sub(1, Ordering::Relaxed);
            self.state.lock().ended += 1;
            self.progress.notify_all();
            drop((context, gate));
        }
    }
}

impl Stream {
    /// What comes before a command that is submitted now.
    pub(super) fn earlier_work(&self) -> EarlierWork {
        if any_pending() { self.earlier_work.lock().clone() } else { EarlierWork::default() }
    }

    /// Notes that the commands from now on follow `work`.
    pub(super) fn come_after(&self, work: &EarlierWork) {
        if !work.0.is_empty() {
            self.earlier_work.lock().add(work);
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
                rosehip_host::os::spawn("rosehip-host", move || worker.serve())
                    .map_err(|_| hipErrorOperatingSystem)?;
                state.running = true;
            }
            PENDING_TASKS.fetch_add(1, Ordering::Relaxed);
            state.submitted += 1;
            let own = EarlierWork(vec![(self.host.clone(), state.submitted)]);
            state.tasks.push_back(Task { context: self.context.clone(), after, work: Box::new(work), gate });
            self.host.wake.notify_all();
            drop(state);
            self.come_after(&own);
            Ok(())
        })
    }
}

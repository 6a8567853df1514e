//! Threads for work on kernels that no caller waits for. Each starts with its first job. Without a thread its jobs
//! are dropped, which costs only speed.

use rosehip_host::os;
use std::sync::LazyLock;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::task::Poll;
use std::time::Duration;

/// Jobs ask the device instead of waiting for it, so that one stalled stream holds up nothing else.
const POLL_INTERVAL: Duration = Duration::from_millis(1);

type Job = Box<dyn FnMut() -> Poll<()> + Send>;

static SHORT_JOBS: LazyLock<Sender<Job>> = LazyLock::new(|| start("rosehip-kernels"));
static COMPILER_JOBS: LazyLock<Sender<Job>> = LazyLock::new(|| start("rosehip-compile"));

fn start(name: &str) -> Sender<Job> {
    let (sender, receiver) = mpsc::channel();
    let _detached = os::spawn(name, move || serve(&receiver));
    sender
}

fn once(job: impl FnOnce() + Send + 'static) -> Job {
    let mut job = Some(job);
    Box::new(move || {
        job.take().into_iter().for_each(|job| job());
        Poll::Ready(())
    })
}

/// Calls `job` until it is ready.
pub fn poll(job: impl FnMut() -> Poll<()> + Send + 'static) {
    let _no_thread = SHORT_JOBS.send(Box::new(job));
}

/// Runs a short job.
pub fn run(job: impl FnOnce() + Send + 'static) {
    let _no_thread = SHORT_JOBS.send(once(job));
}

/// Runs a long job, which holds up only others of its kind.
pub fn compile(job: impl FnOnce() + Send + 'static) {
    let _no_thread = COMPILER_JOBS.send(once(job));
}

fn serve(receiver: &Receiver<Job>) {
    let mut jobs: Vec<Job> = Vec::new();
    loop {
        match receiver.recv_timeout(if jobs.is_empty() { Duration::MAX } else { POLL_INTERVAL }) {
            Ok(job) => jobs.push(job),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return,
        }
        jobs.retain_mut(|job| job().is_pending());
        crate::destructors::hand_over_due_destructors();
    }
}

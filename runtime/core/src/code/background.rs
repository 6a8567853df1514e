//! One thread for work on kernels that no caller waits for. It starts with the first job.

use rosehip_host::os;
use std::sync::LazyLock;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::task::Poll;
use std::time::Duration;

/// Jobs ask the device instead of waiting for it, so that one stalled stream holds up nothing else.
const POLL_INTERVAL: Duration = Duration::from_millis(1);

type Job = Box<dyn FnMut() -> Poll<()> + Send>;

static JOBS: LazyLock<Sender<Job>> = LazyLock::new(|| {
    let (sender, receiver) = mpsc::channel();
    // Without the thread jobs are dropped, which costs only speed.
    let _detached = os::spawn("rosehip-kernels", move || serve(&receiver));
    sender
});

/// Calls `job` until it is ready.
pub fn poll(job: impl FnMut() -> Poll<()> + Send + 'static) {
    let _no_thread = JOBS.send(Box::new(job));
}

pub fn run(job: impl FnOnce() + Send + 'static) {
    let mut job = Some(job);
    poll(move || {
        job.take().into_iter().for_each(|job| job());
        Poll::Ready(())
    });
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

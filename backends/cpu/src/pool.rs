//! The process's one pool of threads. They start when they are first needed, and sleep when there is nothing to do.
//!
//! As many threads run as there are cores, counting the program's own while they wait and help. More run only so that
//! nothing starves: each sequence gets one, and a thread whose block polls memory does not count.

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicIsize, AtomicU64, Ordering::*};
use std::sync::{Arc, Condvar, LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{hint, thread};

use rosehip_hal::support::lock;
use rosehip_host::os;

use crate::job::Job;
use crate::sequence::Sequence;

/// It heeds the affinity mask and the cgroup's quota.
pub static CORES: LazyLock<usize> = LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));
/// The blocks of one launch that may wait for each other. Programs divide by it, so it is never small.
pub static RESIDENT_BLOCKS: LazyLock<usize> = LazyLock::new(|| 16_usize.next_multiple_of(*CORES));
/// How many sequences get a thread while all the cores are busy.
const EXTRA_THREADS: isize = 16;
/// How long a thread looks for more work before it sleeps.
pub const SPIN_TIME: Duration = Duration::from_micros(100);

static STATE: Mutex<State> = Mutex::new(State {
    ready: VecDeque::new(),
    jobs: Vec::new(),
    threads: 0,
    looking: 0,
    asleep: 0,
    calls: 0,
});
static CALLED: Condvar = Condvar::new();
/// Changes when there is new work.
static NEWS: AtomicU64 = AtomicU64::new(0);
/// The threads that are running commands.
static BUSY: AtomicIsize = AtomicIsize::new(0);

thread_local! {
    static SEAT: Cell<usize> = const { Cell::new(0) };
}

struct State {
    /// Sequences that had commands and no thread. A waiting thread may have taken one since.
    ready: VecDeque<Arc<Sequence>>,
    jobs: Vec<Arc<Job>>,
    threads: usize,
    /// The threads that will look for work before they sleep.
    looking: usize,
    asleep: usize,
    /// How many sleepers should wake.
    calls: usize,
}

enum Task {
    Start(Arc<Sequence>),
    Help(Arc<Job>),
}

/// The calling thread's number. The program's own have 0.
pub fn seat() -> usize {
    SEAT.get()
}

pub fn free_cores() -> isize {
    *CORES as isize - BUSY.load(SeqCst)
}

pub fn occupy_core() {
    BUSY.fetch_add(1, SeqCst);
}

pub fn free_core() {
    BUSY.fetch_sub(1, SeqCst);
}

/// Finds a thread for a sequence that has none.
pub fn submit(sequence: Arc<Sequence>) {
    let mut state = lock(&STATE);
    state.ready.push_back(sequence);
    let wanted = state.ready.len().min((free_cores() + EXTRA_THREADS).max(0) as usize);
    rouse(state, wanted);
}

/// Lets other threads join a job, and calls `helpers` of them.
pub fn publish(job: Arc<Job>, helpers: usize) {
    let mut state = lock(&STATE);
    state.jobs.push(job);
    rouse(state, helpers);
}

/// Forgets a job that has ended.
pub fn retire(job: &Arc<Job>) {
    lock(&STATE).jobs.retain(|other| !Arc::ptr_eq(other, job));
}

pub fn call(helpers: usize) {
    rouse(lock(&STATE), helpers);
}

/// For a thread that frees its core without looking for other work itself.
pub fn call_if_needed() {
    let state = lock(&STATE);
    if state.ready.iter().any(|sequence| sequence.is_ready())
        || state.jobs.iter().any(|job| job.wants_member())
    {
        rouse(state, 1);
    }
}

/// Has at least `wanted` threads look for work.
fn rouse(mut state: MutexGuard<State>, wanted: usize) {
    let missing = wanted.saturating_sub(state.looking);
    let woken = missing.min(state.asleep);
    let seats = state.threads + 1..state.threads + 1 + missing - woken;
    state.asleep -= woken;
    state.calls += woken;
    state.looking += missing;
    state.threads += seats.len();
    drop(state);
    NEWS.fetch_add(1, Release);
    (0..woken).for_each(|_| CALLED.notify_one());
    for seat in seats {
        // With no new thread, the work is left to the others and to whoever waits for it.
        if os::spawn("rosehip-cpu", move || serve(seat)).is_err() {
            lock(&STATE).looking -= 1;
        }
    }
}

impl State {
    fn take(&mut self) -> Option<Task> {
        if free_cores() + EXTRA_THREADS > 0
            && let Some(sequence) = self.ready.pop_front()
        {
            return Some(Task::Start(sequence));
        }
        let job = self.jobs.iter().find(|job| job.wants_member())?;
        job.join();
        Some(Task::Help(job.clone()))
    }
}

fn serve(seat: usize) {
    SEAT.set(seat);
    let (mut state, mut deadline) = (lock(&STATE), Instant::now() + SPIN_TIME);
    loop {
        let seen = NEWS.load(Acquire);
        if let Some(task) = state.take() {
            state.looking -= 1;
            occupy_core();
            // Several callers may have counted on this one thread.
            if state.looking == 0
                && (!state.ready.is_empty() || state.jobs.iter().any(|job| job.is_stalled()))
            {
                rouse(state, 1);
            } else {
                drop(state);
            }
            match task {
                Task::Start(sequence) => sequence.start(),
                Task::Help(job) => job.sequence.help(&job, u64::MAX),
            }
            free_core();
            (state, deadline) = (lock(&STATE), Instant::now() + SPIN_TIME);
            state.looking += 1;
        } else if state.looking < *CORES
            && state.looking as isize <= free_cores()
            && Instant::now() < deadline
        {
            drop(state);
            spin_until(deadline, || NEWS.load(Acquire) != seen);
            state = lock(&STATE);
        } else {
            state.looking -= 1;
            state.asleep += 1;
            state =
                CALLED.wait_while(state, |state| state.calls == 0).unwrap_or_else(PoisonError::into_inner);
            state.calls -= 1;
            deadline = Instant::now() + SPIN_TIME;
        }
    }
}

/// Returns whether the condition came to hold in time.
pub fn spin_until(deadline: Instant, holds: impl Fn() -> bool) -> bool {
    loop {
        for _ in 0..64 {
            if holds() {
                return true;
            }
            hint::spin_loop();
        }
        if Instant::now() >= deadline {
            return false;
        }
    }
}

//! Commands that run one after another.
//!
//! At most one thread *has* a sequence, and runs its next command. That is a thread of the pool, or one that waits.

use std::collections::VecDeque;
use std::ptr;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::*};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use rosehip_hal::support::lock;
use rosehip_hal::{Error, Result};
use rosehip_host::os;

use crate::job::Job;
use crate::work::Work;
use crate::{imports, pool};

/// Work that is shorter is not worth another thread.
const SHORT: Duration = Duration::from_micros(6);

pub enum Command {
    Work(Work),
    Call(Box<dyn FnOnce() + Send>),
    /// Stores the time.
    Stamp(Arc<AtomicU64>),
    /// Waits until another sequence has completed this many commands.
    Follow(Arc<Sequence>, u64),
}

#[derive(Default)]
pub struct Sequence {
    state: Mutex<State>,
    progress: Condvar,
    completed: AtomicU64,
    /// Changes when a waiting thread may find something to do.
    news: AtomicU64,
    /// A command could not run. It is shared by a context's sequences.
    pub lost: Arc<AtomicBool>,
}

#[derive(Default)]
struct State {
    commands: VecDeque<Command>,
    submitted: u64,
    /// A thread has it, or it is following another.
    is_taken: bool,
    /// The pool knows that it is ready.
    is_listed: bool,
    job: Option<Arc<Job>>,
    /// The sequences that follow this one, and the threads that sleep, with the counts that they wait for.
    followers: Vec<(u64, Arc<Sequence>)>,
    sleepers: Vec<u64>,
}

type Locked<'a> = MutexGuard<'a, State>;

impl Sequence {
    pub fn new(lost: Arc<AtomicBool>) -> Arc<Self> {
        Arc::new(Self { lost, ..Self::default() })
    }

    /// A sequence of one command, which lasts until [`Self::finish_command`].
    pub fn held() -> Arc<Self> {
        Arc::new(Self {
            state: State { submitted: 1, is_taken: true, ..State::default() }.into(),
            ..Self::default()
        })
    }

    pub fn check(&self) -> Result<()> {
        if self.lost.load(Relaxed) { Err(Error::DeviceLost) } else { Ok(()) }
    }

    pub fn note(&self, outcome: Result<()>) {
        if outcome.is_err() {
            self.lost.store(true, Relaxed);
        }
    }

    pub fn submitted(&self) -> u64 {
        lock(&self.state).submitted
    }

    pub fn has_completed(&self, count: u64) -> bool {
        self.completed.load(Acquire) >= count
    }

    pub fn is_ready(&self) -> bool {
        let state = lock(&self.state);
        !state.is_taken && !state.commands.is_empty()
    }

    /// Returns the count of commands up to this one.
    pub fn push(self: &Arc<Self>, command: Command) -> u64 {
        let mut state = lock(&self.state);
        state.commands.push_back(command);
        state.submitted += 1;
        let count = state.submitted;
        if !state.is_taken {
            self.release(state);
        }
        count
    }

    /// Runs a command that is sure to be brief right here, if all the earlier ones have completed.
    #[inline]
    pub fn run_if_idle<T>(self: &Arc<Self>, command: impl FnOnce() -> T) -> Option<T> {
        // Holding the lock keeps others from submitting, and nobody can be waiting for this command yet.
        let state = lock(&self.state);
        self.has_completed(state.submitted).then(command)
    }

    /// Leaves the commands that remain to the pool.
    fn release(self: &Arc<Self>, mut state: Locked) {
        state.is_taken = false;
        if !state.commands.is_empty() {
            self.news.fetch_add(1, Release);
            if !std::mem::replace(&mut state.is_listed, true) {
                drop(state);
                pool::submit(self.clone());
            }
        }
    }

    /// For a thread of the pool, which has found it among the ready ones.
    pub fn start(self: &Arc<Self>) {
        let mut state = lock(&self.state);
        state.is_listed = false;
        if !state.is_taken {
            self.advance(state, u64::MAX);
        }
    }

    /// For a member of its job.
    pub fn help(self: &Arc<Self>, job: &Arc<Job>, until: u64) {
        if job.take_part() {
            pool::retire(job);
            self.advance(self.complete(), until);
        }
    }

    /// Ends a command that no thread runs.
    pub fn finish_command(self: &Arc<Self>) {
        self.release(self.complete());
    }

    /// Takes the sequence, and runs its commands until `until` have completed, or another thread is to go on.
    fn advance<'a>(self: &'a Arc<Self>, mut state: Locked<'a>, until: u64) {
        state.is_taken = true;
        while !self.has_completed(until)
            && let Some(command) = state.commands.pop_front()
        {
            drop(state);
            let has_ended = match command {
                Command::Work(work) => self.run(work),
                Command::Call(action) => {
                    action();
                    true
                }
                Command::Stamp(time) => {
                    time.store(imports::nanoseconds(), Relaxed);
                    true
                }
                Command::Follow(leader, count) => {
                    let mut leading = lock(&leader.state);
                    let is_due = leader.has_completed(count);
                    leading.followers.extend((!is_due).then(|| (count, self.clone())));
                    is_due
                }
            };
            if !has_ended {
                return;
            }
            state = self.complete();
        }
        self.release(state);
    }

    /// Counts the current command as complete, and tells those that wait for it.
    fn complete(&self) -> Locked<'_> {
        let mut state = lock(&self.state);
        let count = self.completed.fetch_add(1, Release) + 1;
        state.job = None;
        if state.sleepers.contains(&count) {
            self.progress.notify_all();
        }
        if state.followers.iter().all(|follower| follower.0 > count) {
            return state;
        }
        let due: Vec<_> = state.followers.extract_if(.., |follower| follower.0 <= count).collect();
        drop(state);
        for (_, follower) in due {
            // Running this command in its turn keeps a long chain of sequences off the stack.
            let mut following = lock(&follower.state);
            following.commands.push_front(Command::Stamp(Arc::default()));
            follower.release(following);
        }
        lock(&self.state)
    }

    /// Returns whether this thread has finished the work.
    fn run(self: &Arc<Self>, work: Work) -> bool {
        let mut units = 0..work.units();
        if !work.polls() && (units.end == 1 || work.estimate(units.end).is_some_and(|time| time < SHORT)) {
            // The estimate is from other arguments, so the clock is watched.
            let (start, mut time, mut step) = (Instant::now(), Duration::ZERO, units.end.div_ceil(32));
            while !units.is_empty() && time < 2 * SHORT {
                let end = units.end.min(units.start + step);
                self.note(work.run(units.start..end, ptr::null()));
                (units.start, time, step) = (end, start.elapsed(), step * 4);
            }
            work.note_time(units.start, time);
        }
        if units.is_empty() {
            return true;
        }

        let job = Arc::new(Job::new(self.clone(), work, units));
        let mut state = lock(&self.state);
        state.job = Some(job.clone());
        let host_may_come = pool::seat() != 0 && state.sleepers.is_empty() && !job.is_long();
        drop(state);
        self.news.fetch_add(1, Release);
        let helpers = (pool::free_cores() - isize::from(host_may_come)).max(0) as usize;
        pool::publish(job.clone(), helpers.min(job.width - 1));
        let is_last = job.take_part();
        if is_last {
            pool::retire(&job);
        }
        is_last
    }

    /// Waits until `count` commands have completed, and runs them where a core is free.
    pub fn wait(self: &Arc<Self>, count: u64) -> Result<()> {
        let mut deadline = None;
        loop {
            let seen = self.news.load(Acquire);
            if self.has_completed(count) {
                return self.check();
            }
            let has_core = pool::free_cores() > 0;
            if has_core && os::on_big_stack(|| self.lend_a_hand(count)) == Ok(true) {
                deadline = None;
                continue;
            }
            let deadline = *deadline.get_or_insert_with(|| Instant::now() + pool::SPIN_TIME);
            let has_changed = || self.has_completed(count) || self.news.load(Acquire) != seen;
            if !(has_core && *pool::CORES > 1 && pool::spin_until(deadline, has_changed)) {
                self.sleep(count);
            }
        }
    }

    /// Returns whether there was anything to do.
    fn lend_a_hand(self: &Arc<Self>, until: u64) -> bool {
        let state = lock(&self.state);
        let job = state.job.clone().filter(|job| job.wants_member());
        if self.has_completed(until) || state.is_taken && job.is_none() {
            return false;
        }
        pool::occupy_core();
        match job {
            Some(job) => {
                job.join();
                drop(state);
                self.help(&job, until);
            }
            None => self.advance(state, until),
        }
        pool::free_core();
        pool::call_if_needed();
        true
    }

    fn sleep(&self, count: u64) {
        let mut state = lock(&self.state);
        state.sleepers.push(count);
        state = self
            .progress
            .wait_while(state, |_| !self.has_completed(count))
            .unwrap_or_else(PoisonError::into_inner);
        state.sleepers.retain(|&other| other != count);
    }
}

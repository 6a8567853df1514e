//! Streams. Each has an in-order driver queue, and counts the commands that were submitted to it and that are known
//! to have completed. While the two counts are equal, waiting for it costs nothing.

mod capture;
mod clock;
mod engine;
mod host;
mod log;
mod output;
mod point;
mod printf;
mod set;

pub use capture::{CaptureInfo, exchange_capture_mode, forbid_during_capture};
pub(crate) use capture::{CapturePoint, CaptureTarget};
pub use engine::Engines;
pub(crate) use point::Point;
pub(crate) use set::wait_for_all_devices;

use crate::heap::Buffer;
use crate::lock::{Mutex, rank};
use crate::{Context, Handles, Result, new_id};
use rosehip_hal::{MemoryKind, Place, Priority, Queue};
use std::any::Any;
use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

pub static STREAMS: Handles<Stream> = Handles::new();

/// A stream gets at most twice this many commands ahead of its device, so that a driver's queue stays small.
const CHECKPOINT_INTERVAL: u64 = 2048;

/// The raw values of launch attributes, by `hipLaunchAttributeID`.
pub type Attributes = rustc_hash::FxHashMap<rosehip_abi::hipLaunchAttributeID, [u8; 64]>;

/// How a stream is ordered against its device's others.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// The null stream: it waits for the blocking streams, and they for it.
    Legacy,
    Blocking,
    NonBlocking,
}

pub struct Stream {
    pub id: usize,
    pub context: Arc<Context>,
    pub kind: Kind,
    pub priority: Priority,
    /// Launch attributes that were set on it. They change nothing, and are kept for queries.
    pub attributes: Mutex<rank::Leaf, Attributes>,
    /// The pinned memory through which its latest small copy reached the host.
    pub(crate) landing: Mutex<rank::Leaf, Option<Buffer>>,
    /// Its context's streams, which every command consults.
    set: Arc<set::Streams>,
    queue: Arc<dyn Queue>,
    submitted: AtomicU64,
    completed: AtomicU64,
    /// For a blocking stream, how many of its commands the null stream has been made to wait for.
    awaited_by_legacy: AtomicU64,
    destroyed: AtomicBool,
    /// One of its launches has had a log. That spares the other streams some locking.
    has_logged: AtomicBool,
    state: Mutex<rank::Submission, State>,
    pending: Mutex<rank::Pending, Pending>,
    /// The latest marker that the runtime took for itself, for whoever else needs one at the same point.
    latest: Mutex<rank::Leaf, Option<Point>>,
    /// The stream that it last waited for, and for how many of its commands.
    last_followed: Mutex<rank::Leaf, (usize, u64)>,
    capture: capture::Membership,
    host: Arc<host::Worker>,
    earlier_work: Mutex<rank::EarlierWork, host::EarlierWork>,
}

/// Held while a command is submitted.
#[derive(Default)]
pub(crate) struct State {
    /// The context has this among its active streams.
    listed: bool,
    /// How many commands had been submitted to the streams that this one must follow, when it last waited for them.
    followed: u64,
    checkpoint: Option<Point>,
    /// The argument block of the launch being submitted.
    pub arguments: Vec<u8>,
    counters: Option<Buffer>,
    /// The latest arguments that were too large for the driver, and their copy on the device.
    uploaded: Option<(Vec<u8>, Buffer)>,
}

/// What queued commands use, each with the count of commands after which it is done with.
#[derive(Default)]
struct Pending {
    held: VecDeque<(u64, Box<dyn Any + Send>)>,
    output: output::Output,
}

impl Stream {
    fn new(context: &Arc<Context>, kind: Kind, priority: Priority) -> Result<Arc<Self>> {
        context.check()?;
        rosehip_hal::checker::installed().inspect(|checker| checker.stream_created());
        Ok(Arc::new(Self {
            id: new_id(),
            context: context.clone(),
            kind,
            priority,
            attributes: Mutex::default(),
            landing: Mutex::default(),
            set: context.streams().clone(),
            queue: context.take_queue(priority)?,
            submitted: AtomicU64::new(0),
            completed: AtomicU64::new(0),
            awaited_by_legacy: AtomicU64::new(0),
            destroyed: AtomicBool::new(false),
            has_logged: AtomicBool::new(false),
            state: Mutex::default(),
            pending: Mutex::default(),
            latest: Mutex::default(),
            last_followed: Mutex::default(),
            capture: capture::Membership::default(),
            host: Arc::default(),
            earlier_work: Mutex::default(),
        }))
    }

    pub fn create(context: &Arc<Context>, kind: Kind, priority: Priority) -> Result<Arc<Self>> {
        let stream = Self::new(context, kind, priority)?;
        STREAMS.insert(stream.id, stream.clone());
        // A reset that ran meanwhile has missed it.
        context.check().inspect_err(|_| _ = STREAMS.remove(stream.id)).map(|()| stream)
    }

    /// Ends the handle. Queued work goes on, and the stream is released after it.
    pub fn destroy(id: usize) -> Option<()> {
        let stream = STREAMS.remove(id)?;
        stream.abandon_capture();
        stream.destroyed.store(true, Ordering::Relaxed);
        stream.context.reap_streams();
        Some(())
    }

    /// Its handle is still valid.
    #[inline]
    pub fn is_live(&self) -> bool {
        !self.destroyed.load(Ordering::Relaxed) && !self.context.is_closed()
    }

    fn submitted(&self) -> u64 {
        self.submitted.load(Ordering::Acquire)
    }

    pub(crate) fn has_completed(&self, sequence: u64) -> bool {
        self.completed.load(Ordering::Acquire) >= sequence
    }

    fn is_idle(&self) -> bool {
        self.has_completed(self.submitted())
    }

    /// Neither it nor a stream that it must follow has unfinished work, so a command would start at once.
    pub(crate) fn is_quiet(&self) -> bool {
        self.is_idle() && self.busy_predecessors().is_empty()
    }

    /// Submits one command, after whatever the stream must follow.
    #[inline]
    pub(crate) fn enqueue<T>(
        self: &Arc<Self>,
        command: impl FnOnce(&dyn Queue, &mut State) -> Result<T>,
    ) -> Result<T> {
        self.check_usable()?;
        let mut state = self.state.lock();
        if !state.listed {
            self.context.list_stream(self)?;
            state.listed = true;
        }
        let result = self.follow_predecessors(&mut state).and_then(|()| command(&*self.queue, &mut state));
        // Even a failure may have queued something.
        let sequence = self.submitted() + 1;
        self.submitted.store(sequence, Ordering::Release);
        self.set.count_submission(self.kind);
        if sequence.is_multiple_of(CHECKPOINT_INTERVAL) {
            self.seal_log();
            let earlier = std::mem::replace(&mut state.checkpoint, self.mark().ok());
            drop(state);
            // A host function may be waiting for this very thread.
            if let Some(earlier) = earlier.filter(|_| !host::any_pending()) {
                earlier.wait()?;
            }
        }
        result
    }

    /// The count of commands that work submitted now would come after, or `None` if they have all completed.
    pub(crate) fn position(self: &Arc<Self>) -> Result<Option<u64>> {
        if self.has_new_predecessors(&self.state.lock()) {
            self.enqueue(|_, _| Ok(()))?;
        }
        Ok(Some(self.submitted()).filter(|&sequence| !self.has_completed(sequence)))
    }

    /// Keeps `object` until the commands submitted so far have completed.
    pub fn hold(&self, object: impl Any + Send) {
        let mut pending = self.pending.lock();
        let sequence = self.submitted();
        if !self.has_completed(sequence) {
            pending.held.push_back((sequence, Box::new(object)));
        }
    }

    pub(crate) fn held_count(&self) -> usize {
        self.pending.lock().held.len()
    }

    /// The clock, which runs until the launch being submitted has completed.
    pub(crate) fn clock_address(&self) -> Result<u64> {
        let clock = self.context.part::<clock::Clock>().start(&self.context)?;
        let address = clock.address();
        self.pending.lock().held.push_back((self.submitted() + 1, Box::new(clock)));
        Ok(address)
    }

    pub(crate) fn counters_address(&self, state: &mut State) -> Result<u64> {
        let fresh = || Buffer::zeroed(&self.context, MemoryKind::Device, rosehip_ir::COUNTERS_SIZE);
        let counters = state.counters.take().map_or_else(fresh, Ok)?;
        Ok(state.counters.insert(counters).address)
    }

    /// The address of a device copy of the first `size` bytes of the launch being submitted.
    pub(crate) fn upload_arguments(&self, queue: &dyn Queue, state: &mut State, size: usize) -> Result<u64> {
        let bytes = &state.arguments[..size];
        if let Some((_, buffer)) = state.uploaded.as_ref().filter(|known| known.0 == bytes) {
            return Ok(buffer.address);
        }
        let (mut bytes, buffer) = (bytes.to_vec(), Buffer::new(&self.context, MemoryKind::Device, size)?);
        let place = buffer.place(0).ok_or(rosehip_abi::hipErrorUnknown)?;
        self.context.status(queue.copy(place, Place::Host(bytes.as_mut_slice().into()), size))?;
        let address = buffer.address;
        self.hold(state.uploaded.replace((bytes, buffer)));
        Ok(address)
    }

    /// Notes that `sequence` commands have completed: prints their output and lets go of what they used.
    fn retire(&self, sequence: u64) {
        // A chain of streams may be longer than the caller's stack is deep.
        let mut leaders: Vec<(Arc<Self>, u64)> = Vec::new();
        loop {
            let (stream, sequence) = leaders.last().map_or((self, sequence), |last| (&*last.0, last.1));
            match stream.retire_unless_led(sequence) {
                Some(leader) => leaders.push(leader),
                None if leaders.pop().is_none() => return,
                None => {}
            }
        }
    }

    /// Retires `sequence` commands, unless they waited for another stream whose output must be printed first. Then it
    /// returns that stream, and how many of its commands to retire.
    fn retire_unless_led(&self, sequence: u64) -> Option<(Arc<Self>, u64)> {
        let mut dropped_unlocked = Vec::new();
        let mut pending = self.pending.lock();
        let leader = pending.output.print(sequence);
        if leader.is_none() {
            dropped_unlocked
                .extend(std::iter::from_fn(|| pending.held.pop_front_if(|entry| entry.0 <= sequence)));
            self.completed.fetch_max(sequence, Ordering::AcqRel);
        }
        leader
    }

    /// Waits for this stream's own commands.
    pub(crate) fn finish(&self) -> Result {
        if !self.is_idle() {
            // The sealed log must not also be that of a launch which another thread is submitting.
            let between_commands = self.state.lock();
            self.with_logs(output::Output::seal);
            let (sequence, earlier_work) = (self.submitted(), self.earlier_work());
            drop(between_commands);
            self.context.status(self.queue.finish()).inspect_err(|_| earlier_work.wait_unless_inside())?;
            self.retire(sequence);
        }
        self.context.check()
    }

    /// Submits a command and waits for it. The work that it followed on other streams is then known to be done too.
    pub(crate) fn complete(&self, submit: impl FnOnce() -> Result) -> Result {
        let followed: Vec<_> =
            self.busy_predecessors().into_iter().map(|other| (other.submitted(), other)).collect();
        followed.iter().for_each(|(_, other)| other.with_logs(output::Output::seal));
        let outcome = submit().and(self.finish());
        // A failed device takes no command, but the host work that this one would have followed still runs.
        if self.context.fault().is_err() {
            followed.iter().for_each(|(_, other)| _ = other.finish());
        }
        outcome?;
        followed.iter().for_each(|(sequence, other)| other.retire(*sequence));
        self.context.check()
    }

    /// Waits until a command submitted now would start at once.
    pub(crate) fn settle(&self) -> Result {
        self.forbid_if_implied()?;
        self.busy_predecessors()
            .iter()
            .map(|other| other.finish())
            .fold(Ok(()), Result::and)
            .and(self.finish())
    }

    pub fn synchronize(&self) -> Result {
        self.forbid_if_capturing()?;
        if self.kind == Kind::Legacy {
            self.settle()?
        } else {
            self.finish()?
        }
        self.context.note_wait();
        Ok(())
    }

    pub fn is_complete(self: &Arc<Self>) -> Result<bool> {
        self.forbid_if_capturing()?;
        self.check_usable()?;
        let others = if self.kind == Kind::Legacy { self.busy_predecessors() } else { Default::default() };
        for stream in others.iter().chain([self]) {
            if !stream.poll(true)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        if self.is_idle() {
            self.context.recycle_queue(self.priority, self.queue.clone());
        }
    }
}

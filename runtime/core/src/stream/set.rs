//! A context's streams together: the null stream's rules, and waiting for them all.

use super::{Kind, STREAMS, State, Stream, forbid_during_capture};
use crate::lock::{Mutex, RwLock, rank};
use crate::{Context, Result, device, ensure};
use rosehip_abi::*;
use rosehip_hal::{Priority, Queue};
use smallvec::SmallVec;
use std::any::Any;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock, Weak};

/// How many queues of destroyed streams are kept for new ones.
const SPARE_QUEUES: usize = 16;

/// On average, destroying a stream looks at no more than this many others.
const STREAMS_FOR_EACH_REAP: usize = 4;

type List = SmallVec<[Arc<Stream>; 4]>;

/// The queue of a destroyed stream.
type SpareQueue = (Priority, Arc<dyn Queue>);

#[derive(Default)]
pub(crate) struct Streams {
    legacy: RwLock<rank::OwnStream, Option<Arc<Stream>>>,
    /// For this device's nodes of graphs that are launched on another.
    for_graphs: RwLock<rank::OwnStream, Option<Arc<Stream>>>,
    /// Every stream that may have unfinished work. This keeps a destroyed one until it has none.
    active: Mutex<rank::ActiveStreams, Vec<Arc<Stream>>>,
    reaps_put_off: AtomicUsize,
    legacy_submissions: AtomicU64,
    blocking_submissions: AtomicU64,
    spare_queues: Mutex<rank::Leaf, Vec<SpareQueue>>,
    /// The stream of the latest cooperative launch.
    pub cooperative: Mutex<rank::Cooperative, Weak<Stream>>,
    after_wait: OnceLock<fn(&Context)>,
}

impl Streams {
    pub(super) fn count_submission(&self, kind: Kind) {
        match kind {
            Kind::Legacy => self.legacy_submissions.fetch_add(1, Ordering::Release),
            Kind::Blocking => self.blocking_submissions.fetch_add(1, Ordering::Release),
            Kind::NonBlocking => 0,
        };
    }

    /// The program has seen all its work complete.
    pub fn are_idle(&self) -> bool {
        self.busy(|_| true).is_empty()
    }

    /// The streams with unfinished work for which `chosen` holds. Idle streams are taken off the active list.
    pub(super) fn busy(&self, chosen: impl Fn(&Stream) -> bool) -> List {
        let (mut busy, mut idle) = (List::new(), List::new());
        self.active.lock().retain(|stream| {
            if !stream.is_idle() {
                busy.extend(chosen(stream).then(|| stream.clone()));
                return true;
            }
            // If the lock is held, another thread is submitting, and the stream is about to be busy.
            let Some(mut state) = stream.state.try_lock().filter(|_| stream.is_idle()) else { return true };
            state.listed = false;
            idle.push(stream.clone());
            false
        });
        busy
    }
}

impl Stream {
    /// The streams with unfinished work that this one must follow.
    pub(super) fn busy_predecessors(&self) -> List {
        let streams = &self.set;
        match self.kind {
            Kind::Legacy if streams.blocking_submissions.load(Ordering::Acquire) > 0 => {
                streams.busy(|other| other.kind == Kind::Blocking)
            }
            Kind::Blocking => {
                streams.legacy.read().iter().filter(|legacy| !legacy.is_idle()).cloned().collect()
            }
            _ => List::new(),
        }
    }

    fn predecessor_submissions(&self) -> u64 {
        match self.kind {
            Kind::Legacy => self.set.blocking_submissions.load(Ordering::Acquire),
            Kind::Blocking => self.set.legacy_submissions.load(Ordering::Acquire),
            Kind::NonBlocking => 0,
        }
    }

    pub(super) fn has_new_predecessors(&self, state: &State) -> bool {
        state.followed != self.predecessor_submissions()
    }

    #[inline]
    pub(super) fn follow_predecessors(&self, state: &mut State) -> Result {
        if self.has_new_predecessors(state) { self.wait_for_predecessors(state) } else { Ok(()) }
    }

    #[inline(never)]
    fn wait_for_predecessors(&self, state: &mut State) -> Result {
        let submissions = self.predecessor_submissions();
        for other in self.busy_predecessors() {
            let sequence = other.submitted();
            if other.kind == Kind::Legacy || other.awaited_by_legacy.load(Ordering::Relaxed) < sequence {
                self.queue_wait(&other, &other.mark()?)?;
                other.awaited_by_legacy.store(sequence, Ordering::Relaxed);
            }
        }
        state.followed = submissions;
        Ok(())
    }
}

/// Waits for the work so far on every device, even if one of them fails.
pub(crate) fn wait_for_all_devices() -> Result {
    device::open_contexts().map(|context| context.wait_for_streams()).fold(Ok(()), Result::and)
}

impl Context {
    #[inline]
    pub(crate) fn streams(&self) -> &Arc<Streams> {
        self.part()
    }

    /// Has `action` called whenever the program has waited for work here. A context takes one such action.
    pub(crate) fn after_each_wait(&self, action: fn(&Self)) {
        self.streams().after_wait.get_or_init(|| action);
    }

    pub(super) fn note_wait(&self) {
        self.streams().after_wait.get().inspect(|action| action(self));
    }

    fn own_stream(
        self: &Arc<Self>,
        slot: &RwLock<rank::OwnStream, Option<Arc<Stream>>>,
        kind: Kind,
    ) -> Result<Arc<Stream>> {
        if let Some(stream) = &*slot.read() {
            return Ok(stream.clone());
        }
        let mut slot = slot.write();
        let stream = slot.clone().map_or_else(|| Stream::new(self, kind, Priority::Normal), Ok)?;
        Ok(slot.insert(stream).clone())
    }

    pub fn legacy_stream(self: &Arc<Self>) -> Result<Arc<Stream>> {
        self.own_stream(&self.streams().legacy, Kind::Legacy)
    }

    pub(crate) fn graph_stream(self: &Arc<Self>) -> Result<Arc<Stream>> {
        self.own_stream(&self.streams().for_graphs, Kind::NonBlocking)
    }

    pub(super) fn take_queue(&self, priority: Priority) -> Result<Arc<dyn Queue>> {
        let mut spare = self.streams().spare_queues.lock();
        if let Some(index) = spare.iter().rposition(|entry| entry.0 == priority) {
            return Ok(spare.swap_remove(index).1);
        }
        drop(spare);
        let queue = self.driver.create_queue(priority);
        self.status(queue.and_then(|queue| rosehip_trace::queue(queue, &self.info().name)))
    }

    pub(super) fn recycle_queue(&self, priority: Priority, queue: Arc<dyn Queue>) {
        let mut spare = self.streams().spare_queues.lock();
        if spare.len() < SPARE_QUEUES && self.check().is_ok() {
            spare.push((priority, queue));
        }
    }

    pub(super) fn list_stream(&self, stream: &Arc<Stream>) -> Result {
        let mut active = self.streams().active.lock();
        ensure(!self.is_closed(), hipErrorContextIsDestroyed)?;
        active.push(stream.clone());
        Ok(())
    }

    /// Releases the destroyed streams whose work has completed. That means asking about each, so among many it is
    /// done only once in so many calls.
    pub(super) fn reap_streams(&self) {
        let calls = self.streams().reaps_put_off.fetch_add(1, Ordering::Relaxed);
        if calls < self.streams().active.lock().len() / STREAMS_FOR_EACH_REAP {
            return;
        }
        self.streams().reaps_put_off.store(0, Ordering::Relaxed);
        let destroyed = self.streams().busy(|stream| stream.destroyed.load(Ordering::Relaxed));
        if destroyed.iter().filter(|stream| stream.poll(false) == Ok(true)).count() > 0 {
            self.streams().busy(|_| false);
        }
    }

    /// Waits for the work so far on every stream.
    pub(crate) fn wait_for_streams(&self) -> Result {
        self.streams().busy(|_| true).iter().map(|stream| stream.finish()).fold(self.check(), Result::and)
    }

    /// Runs `action` if the program has seen all its work complete. No stream can start any meanwhile.
    pub(crate) fn if_idle<T>(&self, action: impl FnOnce() -> T) -> Option<T> {
        self.streams().busy(|_| false);
        let active = self.streams().active.lock();
        active.is_empty().then(action)
    }

    /// Waits for the device, and runs `action` as [`Self::if_idle`] does. It gives up if other threads keep it busy.
    pub(crate) fn while_idle(&self, mut action: impl FnMut() -> Result) -> Result {
        for _ in 0..10_000 {
            self.wait_for_streams()?;
            if let Some(result) = self.if_idle(&mut action) {
                return result;
            }
        }
        Err(hipErrorContextAlreadyInUse)
    }

    pub fn synchronize(&self) -> Result {
        forbid_during_capture().and(self.forbid_if_capturing())?;
        self.wait_for_streams()?;
        self.note_wait();
        Ok(())
    }

    /// Some memory may be waiting for queued work to complete before it is given back.
    pub(crate) fn streams_hold_objects(&self) -> bool {
        !self.streams().busy(|stream| stream.held_count() > 0).is_empty()
    }

    /// Keeps `object` until the work so far on every stream has completed, without waiting for it.
    pub fn release_later(&self, object: impl Any + Send + Sync) {
        let object = Arc::new(object);
        self.streams().busy(|_| true).iter().for_each(|stream| stream.hold(object.clone()));
    }

    pub(crate) fn close_streams(self: &Arc<Self>) {
        let named = STREAMS.remove_if(|stream| Arc::ptr_eq(&stream.context, self));
        named.iter().for_each(|stream| stream.abandon_capture());
        let active = std::mem::take(&mut *self.streams().active.lock());
        for stream in active {
            // A submission in progress ends first. On a lost device nothing runs any more.
            stream.state.lock().listed = false;
            let _failed = stream.finish();
            stream.retire(u64::MAX);
        }
        let _own = [&self.streams().legacy, &self.streams().for_graphs].map(|slot| slot.write().take());
        self.part::<super::clock::Clock>().close();
    }
}

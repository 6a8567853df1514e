//! Points in a stream that the host, or another stream, can wait for.

use super::Stream;
use super::host::EarlierWork;
use crate::{Context, Result};
use rosehip_hal::Marker;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

/// A new marker takes a driver a moment to complete even when all the work before it has.
const MARKER_LATENCY: Duration = Duration::from_micros(200);

#[derive(Clone)]
pub(crate) struct Point {
    context: Arc<Context>,
    stream: Weak<Stream>,
    /// How many of the stream's commands are sure to come before it.
    sequence: u64,
    marker: Arc<dyn Marker>,
    earlier_work: EarlierWork,
}

impl Point {
    fn reached(&self) {
        if let Some(stream) = self.stream.upgrade().filter(|stream| !stream.has_completed(self.sequence)) {
            stream.retire(self.sequence);
            self.context.note_wait();
        }
    }

    /// Waits for the marker. If that fails, `outlast` waits for the host functions before the point instead.
    fn arrive(&self, outlast: fn(&EarlierWork)) -> Result {
        self.context.status(self.marker.wait()).inspect_err(|_| outlast(&self.earlier_work))?;
        self.reached();
        Ok(())
    }

    pub fn wait(&self) -> Result {
        self.arrive(EarlierWork::wait_unless_inside).and_then(|()| self.context.check())
    }

    /// Waits for a point at which a gate holds its stream, and tells how the work before it went. A reset lets
    /// that work complete, so it is no failure.
    pub(super) fn wait_at_gate(&self) -> Result {
        self.arrive(EarlierWork::wait)?;
        self.stream.upgrade().inspect(|stream| stream.print_while_held());
        self.context.fault()
    }

    pub fn is_complete(&self) -> Result<bool> {
        let complete = self.context.status(self.marker.is_complete())?;
        if complete {
            self.reached();
        }
        self.context.check().map(|()| complete)
    }

    pub fn timestamp(&self) -> Result<u64> {
        self.context.status(self.marker.timestamp())
    }
}

impl Stream {
    pub(super) fn point(self: &Arc<Self>, sequence: u64, timed: bool) -> Result<Point> {
        let earlier_work = self.earlier_work();
        let marker = self.context.status(self.queue.marker(timed))?;
        Ok(Point {
            context: self.context.clone(),
            stream: Arc::downgrade(self),
            sequence,
            marker,
            earlier_work,
        })
    }

    fn current_mark(&self) -> Option<Point> {
        self.latest.lock().clone().filter(|point| point.sequence == self.submitted())
    }

    /// A point after this stream's own commands so far. It is no command itself.
    pub(crate) fn mark(self: &Arc<Self>) -> Result<Point> {
        if let Some(point) = self.current_mark() {
            return Ok(point);
        }
        let point = self.point(self.submitted(), false)?;
        *self.latest.lock() = Some(point.clone());
        Ok(point)
    }

    /// Whether this stream's own commands have completed. A `patient` caller gives a new marker time.
    pub(super) fn poll(self: &Arc<Self>, patient: bool) -> Result<bool> {
        if self.is_idle() {
            return Ok(true);
        }
        let deadline = (patient && self.current_mark().is_none()).then(|| Instant::now() + MARKER_LATENCY);
        let point = self.mark()?;
        while !point.is_complete()? {
            if deadline.is_none_or(|deadline| Instant::now() > deadline) {
                return Ok(false);
            }
            std::thread::yield_now();
        }
        Ok(true)
    }

    /// If this stream is idle, asks the device about the others, which the program may never wait for by name.
    pub(crate) fn poll_others(&self) {
        if self.is_idle() {
            let _are_all_idle = self.set.busy(|_| true).iter().all(|other| other.poll(false) == Ok(true));
        }
    }

    /// The point for an event.
    pub(crate) fn record(self: &Arc<Self>, timed: bool) -> Result<Point> {
        self.enqueue(|_, _| self.point(self.submitted() + 1, timed))
    }

    /// Holds later commands until `point`, which may be another device's.
    pub(crate) fn wait_for(self: &Arc<Self>, point: Point) -> Result {
        let is_ahead = |other: &Arc<Self>| other.id != self.id && !other.has_completed(point.sequence);
        let Some(other) = point.stream.upgrade().filter(is_ahead) else { return self.context.check() };
        if Arc::ptr_eq(&point.context, &self.context) {
            self.enqueue(|_, _| self.queue_wait(&other, &point))
        } else {
            self.run_on_host(move |_| point.arrive(EarlierWork::wait).and_then(|()| point.context.fault()))
        }
    }

    /// Makes the command being submitted wait for a point of `other`, a stream of the same context.
    pub(super) fn queue_wait(&self, other: &Arc<Self>, point: &Point) -> Result {
        self.context.status(self.queue.wait_for(&*point.marker))?;
        self.print_after(other, point.sequence);
        self.come_after(&point.earlier_work);
        *self.last_followed.lock() = (other.id, point.sequence);
        Ok(())
    }

    /// Its latest wait for another stream was for at least `sequence` commands of `other`.
    pub(crate) fn has_followed(&self, other: &Self, sequence: u64) -> bool {
        let (id, awaited) = *self.last_followed.lock();
        id == other.id && awaited >= sequence
    }

    /// Holds later commands until the work so far on `other` has completed.
    pub fn follow(self: &Arc<Self>, other: &Arc<Self>) -> Result {
        if other.id == self.id || other.is_idle() { Ok(()) } else { self.wait_for(other.mark()?) }
    }
}

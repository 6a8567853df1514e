//! Events.

use crate::ipc::SharedEvent;
use crate::lock::{Mutex, rank};
use crate::stream::{CapturePoint, Point, Stream};
use crate::{Context, Handles, Result, ensure, new_id};
use rosehip_abi::*;
use std::sync::Arc;

pub static EVENTS: Handles<Event> = Handles::new();

pub struct Event {
    pub id: usize,
    pub context: Arc<Context>,
    /// For an event that other processes may record and wait for.
    pub shared: Option<Arc<SharedEvent>>,
    timed: bool,
    latest: Mutex<rank::Leaf, Record>,
}

#[derive(Clone)]
enum Record {
    Never,
    Queued(Point),
    Captured(CapturePoint),
}

impl Event {
    pub fn create(context: Arc<Context>, timed: bool, shared: Option<SharedEvent>) -> Result<usize> {
        context.check()?;
        if timed {
            context.prepare_timing();
        }
        let (id, shared) = (new_id(), shared.map(Arc::new));
        EVENTS.insert(id, Arc::new(Self { id, context, shared, timed, latest: Mutex::new(Record::Never) }));
        Ok(id)
    }

    pub fn record(&self, stream: &Arc<Stream>) -> Result {
        ensure(Arc::ptr_eq(&self.context, &stream.context), hipErrorInvalidHandle)?;
        match stream.capture_point()? {
            Some(point) => self.set(Record::Captured(point)),
            None => self.run_record(stream)?,
        }
        Ok(())
    }

    pub(crate) fn run_record(&self, stream: &Arc<Stream>) -> Result {
        if let Some(shared) = self.shared.clone() {
            let record = shared.begin();
            let completing = shared.clone();
            // Even after a failure it completes, so that no other process waits for ever.
            let complete = move |_| {
                completing.complete(record);
                Ok(())
            };
            stream.run_on_host(complete).inspect_err(|_| shared.complete(record))?;
        }
        stream.seal_log();
        self.set(Record::Queued(stream.record(self.timed)?));
        Ok(())
    }

    fn set(&self, record: Record) {
        let _dropped_unlocked = std::mem::replace(&mut *self.latest.lock(), record);
    }

    /// Makes later work on `stream` wait for the latest record.
    pub fn hold_back(&self, stream: &Arc<Stream>) -> Result {
        let latest = self.latest.lock().clone();
        match latest {
            Record::Captured(point) if point.is_open() => stream.join_capture(&point),
            // A graph cannot depend on work from before its capture, which was queued before any launch of it.
            _ if stream.is_capturing() => Ok(()),
            _ => self.run_wait(stream),
        }
    }

    pub(crate) fn run_wait(&self, stream: &Arc<Stream>) -> Result {
        if let Some((shared, record)) = self.pending_shared_record() {
            let context = stream.context.clone();
            stream.run_on_host(move |_| context.poll_until(|| Ok(shared.has_completed(record))))?;
        }
        self.point()?.map_or(Ok(()), |point| stream.wait_for(point))
    }

    /// The latest record by any process, unless it has completed.
    fn pending_shared_record(&self) -> Option<(Arc<SharedEvent>, u64)> {
        let latest = self.shared.as_ref().map(|shared| (shared.clone(), shared.latest()));
        latest.filter(|(shared, record)| !shared.has_completed(*record))
    }

    fn point(&self) -> Result<Option<Point>> {
        let latest = self.latest.lock().clone();
        match latest {
            Record::Queued(point) => Ok(Some(point)),
            Record::Captured(point) if point.is_open() => Err(point.invalidate(hipErrorCapturedEvent)),
            _ => Ok(None),
        }
    }

    pub fn is_complete(&self) -> Result<bool> {
        let here = self.point()?.map_or(self.context.check().map(|()| true), |point| point.is_complete())?;
        Ok(here && self.pending_shared_record().is_none())
    }

    pub fn synchronize(&self) -> Result {
        let shared = self.pending_shared_record();
        self.point()?.map_or(self.context.check(), |point| point.wait())?;
        shared.map_or(Ok(()), |(shared, record)| self.context.poll_until(|| Ok(shared.has_completed(record))))
    }

    pub fn milliseconds_since(&self, start: &Self) -> Result<f32> {
        ensure(
            self.timed && start.timed && Arc::ptr_eq(&self.context, &start.context),
            hipErrorInvalidHandle,
        )?;
        let (start, stop) = start.point()?.zip(self.point()?).ok_or(hipErrorInvalidHandle)?;
        ensure(stop.is_complete()? && start.is_complete()?, hipErrorNotReady)?;
        Ok((stop.timestamp()?.wrapping_sub(start.timestamp()?) as i64 as f64 / 1e6) as f32)
    }
}

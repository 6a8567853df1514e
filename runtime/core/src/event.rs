//! Events.

use crate::stream::{CapturePoint, Point, Stream};
use crate::{Context, Handles, Result, ensure, new_id};
use parking_lot::Mutex;
use rosehip_abi::*;
use std::sync::Arc;

pub static EVENTS: Handles<Event> = Handles::new();

pub struct Event {
    pub id: usize,
    pub context: Arc<Context>,
    timed: bool,
    latest: Mutex<Record>,
}

#[derive(Clone)]
enum Record {
    Never,
    Queued(Point),
    Captured(CapturePoint),
}

impl Event {
    pub fn create(context: Arc<Context>, timed: bool) -> Result<usize> {
        context.check()?;
        let id = new_id();
        EVENTS.insert(id, Arc::new(Self { id, context, timed, latest: Mutex::new(Record::Never) }));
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
        self.point()?.map_or(Ok(()), |point| stream.wait_for(point))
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
        self.point()?.map_or(self.context.check().map(|()| true), |point| point.is_complete())
    }

    pub fn synchronize(&self) -> Result {
        self.point()?.map_or(self.context.check(), |point| point.wait())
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

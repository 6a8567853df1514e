//! Markers, which are the driver's events.

use std::any::Any;
use std::mem;
use std::sync::{Arc, Mutex, OnceLock};

use rosehip_hal::support::lock;
use rosehip_hal::{Error, Result};

use crate::api::Api;
use crate::context::{Context, Primary};
use crate::stream::{Latch, Stream};
use crate::sys::{EVENT_DISABLE_TIMING, Handle, status};

/// The time of the first marker that is asked for one. It leaves years for the earlier ones.
const FIRST_TIME: u64 = 1 << 56;
/// The driver tells only intervals, as `float` milliseconds. Up to this many, they are exact to 30 ns.
const EXACT_MILLISECONDS: f32 = 500.0;

#[derive(Default)]
pub struct Events {
    /// Those that no marker has: without and with timing.
    spare: [Mutex<Vec<Arc<Event>>>; 2],
    /// A completed event and its time, from which the others' times are measured.
    anchor: Mutex<Option<(Arc<Event>, u64)>>,
}

/// An event that a marker, the anchor and held commands may share. The last of them recycles it.
pub struct Event {
    pub raw: Handle,
    timed: bool,
}

impl Events {
    fn take(&self, primary: &Primary, timed: bool) -> Result<Arc<Event>> {
        if let Some(spare) = lock(&self.spare[usize::from(timed)]).pop() {
            return Ok(spare);
        }
        let flags = if timed { 0 } else { EVENT_DISABLE_TIMING };
        // SAFETY: the call needs only a context.
        let raw = primary.enter(|api| unsafe { create!(api, cuEventCreate(flags)) })?;
        Ok(Arc::new(Event { raw, timed }))
    }

    /// An event that is still pending may be recorded anew: the waits for it are bound to its earlier record.
    fn recycle(&self, event: Arc<Event>) {
        // Shares are given up under the lock, so the last one sees that it is.
        let mut spare = lock(&self.spare[usize::from(event.timed)]);
        spare.extend(Some(event).filter(|event| Arc::strong_count(event) == 1));
    }

    /// No marker is left.
    pub fn close(&self, primary: &Primary) {
        lock(&self.anchor).take().into_iter().for_each(|(event, _)| self.recycle(event));
        for event in self.spare.iter().flat_map(|spare| mem::take(&mut *lock(spare))) {
            // SAFETY: the event is ours, and nothing else has it.
            primary.release(|api| unsafe { call!(api, cuEventDestroy_v2(event.raw)) });
        }
    }
}

/// A share in an [`Event`].
#[derive(Clone)]
struct Lease {
    /// `None` only while it is dropped.
    event: Option<Arc<Event>>,
    context: Arc<Context>,
}

impl Lease {
    fn raw(&self) -> Handle {
        self.event.as_ref().map_or_else(Handle::default, |event| event.raw)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.event.take().into_iter().for_each(|event| self.context.events.recycle(event));
    }
}

pub struct Marker {
    lease: Lease,
    /// Opens when the record has reached the driver, if its stream was held.
    recorded: Option<Arc<Latch>>,
    time: OnceLock<u64>,
}

impl Marker {
    pub fn record(stream: &Stream, timed: bool) -> Result<Self> {
        let context = stream.context.clone();
        let lease = Lease { event: Some(context.events.take(&context.primary, timed)?), context };
        // SAFETY: the lease keeps the event.
        let record =
            |lease: &Lease, api: &Api, stream| unsafe { call!(api, cuEventRecord(lease.raw(), stream)) };
        if stream.is_held() {
            let lease = lease.clone();
            stream.submit(move |api, stream| record(&lease, api, stream))?;
        } else {
            stream.submit_now(|api, stream| record(&lease, api, stream))?;
        }
        Ok(Self { lease, recorded: stream.submission(), time: OnceLock::new() })
    }

    /// Makes the later commands of `stream` wait for `marker`.
    pub fn hold_back(marker: &dyn rosehip_hal::Marker, stream: &Arc<Stream>) -> Result<()> {
        let marker = (marker as &dyn Any).downcast_ref::<Self>();
        let marker = marker.filter(|marker| Arc::ptr_eq(&marker.lease.context, &stream.context));
        let marker = marker.ok_or(Error::Invalid("a marker of another context"))?;
        marker.recorded.iter().for_each(|recorded| stream.hold_until(recorded));
        let event = marker.lease.clone();
        // SAFETY: the command keeps the event, which has been recorded by then.
        stream.submit(move |api, stream| unsafe { call!(api, cuStreamWaitEvent(stream, event.raw(), 0)) })
    }
}

impl rosehip_hal::Marker for Marker {
    fn is_complete(&self) -> Result<bool> {
        if self.recorded.as_ref().is_some_and(|recorded| !recorded.is_open()) {
            return Ok(false);
        }
        let context = &self.lease.context;
        context.check()?;
        // SAFETY: the event is live.
        match context.primary.enter(|api| unsafe { call!(api, cuEventQuery(self.lease.raw())) }) {
            Err(Error::Driver { code: status::NOT_READY, .. }) => Ok(false),
            result => result.map(|()| true),
        }
    }

    fn wait(&self) -> Result<()> {
        self.recorded.iter().for_each(|recorded| recorded.wait());
        let context = &self.lease.context;
        context.check()?;
        // SAFETY: the event is live.
        context.primary.enter(|api| unsafe { call!(api, cuEventSynchronize(self.lease.raw())) })
    }

    fn timestamp(&self) -> Result<u64> {
        let Lease { event, context } = &self.lease;
        let event =
            event.as_ref().filter(|event| event.timed).ok_or(Error::Invalid("a marker with no time"))?;
        let mut anchor = lock(&context.events.anchor);
        if let Some(&time) = self.time.get() {
            return Ok(time);
        }
        let (from, start) =
            anchor.as_ref().map_or((event.raw, FIRST_TIME), |(event, time)| (event.raw, *time));
        // SAFETY: both events are live.
        let interval =
            context.primary.enter(|api| unsafe { create!(api, cuEventElapsedTime(from, event.raw)) })?;
        let time = start.wrapping_add_signed((f64::from(interval) * 1e6).round() as i64);
        // The marker that is asked next is likely to be near this one.
        if anchor.is_none() || interval.abs() > EXACT_MILLISECONDS {
            anchor
                .replace((event.clone(), time))
                .into_iter()
                .for_each(|(old, _)| context.events.recycle(old));
        }
        Ok(*self.time.get_or_init(|| time))
    }
}

//! Events, as markers and gates.

use std::any::Any;
use std::mem;
use std::sync::Arc;

use opencl_sys::*;
use rosehip_hal::{Error, Result};
use rosehip_host::os::{self, in_drop};

use crate::api::{self, Api, Handle};
use crate::clock::Word;
use crate::context::Context;

/// The event of a command whose queue has been flushed.
pub struct Event {
    api: &'static Api,
    handle: Handle,
}

impl Event {
    /// # Safety
    /// The caller gives up one reference to the event `raw`.
    pub unsafe fn new(api: &'static Api, raw: cl_event) -> Self {
        // SAFETY: passed on to the caller.
        Self { api, handle: unsafe { Handle::new(raw, (*api.table).clReleaseEvent) } }
    }

    pub fn raw(&self) -> cl_event {
        self.handle.raw
    }

    pub fn wait(&self) -> Result<()> {
        // SAFETY: the event is live.
        unsafe { call!(self.api, clWaitForEvents(1, &self.handle.raw)) }.map_err(failed_wait)
    }

    fn status(&self) -> Result<cl_int> {
        let key = CL_EVENT_COMMAND_EXECUTION_STATUS;
        // SAFETY: the event is live, and `value` passes a buffer of the size that it says.
        let query = |size, out, needed| unsafe {
            call!(self.api, clGetEventInfo(self.raw(), key, size, out, needed))
        };
        api::value(query)
    }

    /// Unlike [`Self::is_complete`], this says nothing of what the host can see.
    pub fn has_run(&self) -> bool {
        self.status().is_ok_and(|status| status <= CL_COMPLETE)
    }

    pub fn is_complete(&self) -> Result<bool> {
        match self.status()? {
            // Only a wait orders memory.
            CL_COMPLETE => self.wait().map(|()| true),
            ..0 => Err(Error::DeviceLost),
            _ => Ok(false),
        }
    }
}

/// Drivers report a command that failed with all sorts of codes, from whichever call waits next.
pub fn failed_wait(error: Error) -> Error {
    match error {
        Error::Driver { .. } => Error::DeviceLost,
        error => error,
    }
}

/// Where a marker's time comes from.
pub enum Time {
    None,
    Profiled,
    Stamped(Word),
}

pub struct Marker {
    pub event: Arc<Event>,
    pub time: Time,
    pub context: Arc<Context>,
}

impl Marker {
    /// The marker behind a trait object, if it belongs to `context`.
    pub fn of<'a>(marker: &'a dyn rosehip_hal::Marker, context: &Arc<Context>) -> Result<&'a Self> {
        let marker = (marker as &dyn Any).downcast_ref::<Self>();
        marker
            .filter(|marker| Arc::ptr_eq(&marker.context, context))
            .ok_or(Error::Invalid("a marker of another device"))
    }
}

impl rosehip_hal::Marker for Marker {
    fn is_complete(&self) -> Result<bool> {
        os::on_big_stack(|| self.event.is_complete())?
    }

    fn wait(&self) -> Result<()> {
        os::on_big_stack(|| self.event.wait())?
    }

    fn timestamp(&self) -> Result<u64> {
        match &self.time {
            Time::None => return Err(Error::Invalid("the time of a marker that is not timed")),
            Time::Stamped(word) => return Ok(word.read()),
            Time::Profiled => {}
        }
        let (event, key) = (&self.event, CL_PROFILING_COMMAND_END);
        // SAFETY: the event is live, and `value` passes a buffer of the size that it says.
        let query = |size, out, needed| unsafe {
            call!(event.api, clGetEventProfilingInfo(event.raw(), key, size, out, needed))
        };
        os::on_big_stack(|| api::value(query))?
    }
}

impl Drop for Marker {
    fn drop(&mut self) {
        if let (Time::Stamped(word), Some(clock)) =
            (mem::replace(&mut self.time, Time::None), &self.context.clock)
        {
            clock.recycle(word, self.event.clone());
        }
    }
}

/// A user event, which completes on drop.
pub struct Gate {
    pub event: Event,
    _context: Arc<Context>,
}

impl Gate {
    pub fn new(context: &Arc<Context>) -> Result<Self> {
        // SAFETY: the context is live, and the new event is ours.
        let event =
            unsafe { Event::new(context.api, create!(context.api, clCreateUserEvent(context.handle.raw))?) };
        Ok(Self { event, _context: context.clone() })
    }
}

impl rosehip_hal::Gate for Gate {}

impl Drop for Gate {
    fn drop(&mut self) {
        // SAFETY: the event is a user event that has no status yet.
        let complete =
            || unsafe { call!(self.event.api, clSetUserEventStatus(self.event.raw(), CL_COMPLETE)) };
        in_drop(|| _ = api::twice(complete));
    }
}

//! Events.

use crate::{find, unnoticed};
use rosehip_abi::*;
use rosehip_core::ipc::SharedEvent;
use rosehip_core::{Command, EVENTS, Event, Result, ensure, valid};

pub fn hipEventCreate(event: Ptr<hipEvent_t>) -> Result {
    hipEventCreateWithFlags(event, hipEventDefault)
}

pub fn hipEventCreateWithFlags(event: Ptr<hipEvent_t>, flags: u32) -> Result {
    const FENCES: u32 = hipEventReleaseToDevice | hipEventReleaseToSystem | hipEventDisableSystemFence;
    let timed = flags & hipEventDisableTiming == 0;
    valid(flags & !(FENCES | hipEventBlockingSync | hipEventDisableTiming | hipEventInterprocess) == 0)?;
    valid((flags & FENCES).count_ones() <= 1 && !(timed && flags & hipEventInterprocess != 0))?;
    let shared = (flags & hipEventInterprocess != 0).then(SharedEvent::new).transpose()?;
    event.required()?.set(hipEvent_t(Event::create(find::context()?, timed, shared)?))
}

pub fn hipEventDestroy(event: hipEvent_t) -> Result {
    ensure(event.0 != 0, hipErrorInvalidHandle)?;
    ensure(EVENTS.remove(event.0).is_some(), hipErrorContextIsDestroyed)
}

pub fn hipEventRecord(event: hipEvent_t, stream: hipStream_t) -> Result {
    find::event(event)?.record(&find::stream(stream)?)
}

pub fn hipEventRecordWithFlags(event: hipEvent_t, stream: hipStream_t, flags: u32) -> Result {
    valid(flags <= hipEventRecordExternal)?;
    let (event, stream) = (find::event(event)?, find::stream(stream)?);
    if flags == hipEventRecordExternal && stream.is_capturing() {
        stream.submit(Command::Record(event))
    } else {
        event.record(&stream)
    }
}

pub fn hipEventQuery(event: hipEvent_t) -> Result {
    ensure(find::event(event)?.is_complete()?, hipErrorNotReady)?;
    unnoticed::report()
}

pub fn hipEventSynchronize(event: hipEvent_t) -> Result {
    find::event(event)?.synchronize()?;
    unnoticed::report()
}

pub fn hipEventElapsedTime(milliseconds: Ptr<f32>, start: hipEvent_t, stop: hipEvent_t) -> Result {
    milliseconds.required()?.set(find::event(stop)?.milliseconds_since(&*find::event(start)?)?)
}

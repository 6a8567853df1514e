//! From a call's handles, numbers and pointers to the objects that they name.

use crate::{recent, thread};
use rosehip_abi::*;
use rosehip_core::code::{Function, registry};
use rosehip_core::settings::SETTINGS;
use rosehip_core::stream::{Kind, STREAMS, Stream};
use rosehip_core::transfer::HostPointer;
use rosehip_core::{Context, Device, EVENTS, Event, Result, device};
use rosehip_hal::Priority;
use std::sync::Arc;

pub fn devices() -> Result<&'static [Device]> {
    device::start(
        || if SETTINGS.is_checked { rosehip_check::devices() } else { rosehip_discovery::devices() },
    )
}

pub fn device(ordinal: i32) -> Result<&'static Device> {
    devices()?.get(ordinal as usize).ok_or(hipErrorInvalidDevice)
}

pub fn current_device() -> Result<&'static Device> {
    device(thread::with(|state| state.device.get()))
}

/// The context of the thread's current device.
pub fn context() -> Result<Arc<Context>> {
    current_device()?.context()
}

/// What a null stream means in this call, on the device of `context`.
pub fn default_stream(context: &Arc<Context>) -> Result<Arc<Stream>> {
    if thread::with(|state| state.per_thread_default.get()) {
        own_stream(context)
    } else {
        context.legacy_stream()
    }
}

fn own_stream(context: &Arc<Context>) -> Result<Arc<Stream>> {
    let ordinal = context.device.ordinal as usize;
    if let Some(stream) = thread::owned(|owned| STREAMS.get(*owned.streams.get(ordinal)?)) {
        return Ok(stream);
    }
    let stream = Stream::create(context, Kind::Blocking, Priority::Normal)?;
    thread::owned(|owned| {
        owned.streams.resize(owned.streams.len().max(ordinal + 1), 0);
        owned.streams[ordinal] = stream.id;
    });
    Ok(stream)
}

pub fn stream(handle: hipStream_t) -> Result<Arc<Stream>> {
    let (device, per_thread) = thread::with(|state| (state.device.get(), state.per_thread_default.get()));
    let known = |still_serves: &dyn Fn(&Stream) -> bool, look_up: &dyn Fn() -> _| {
        let still_serves = |stream: &Arc<Stream>| stream.is_live() && still_serves(stream);
        recent::find(|owned| &mut owned.recent_streams, handle.0, still_serves, look_up)
    };
    match handle {
        hipStreamPerThread => own_stream(&context()?),
        hipStream_t(0) if per_thread => own_stream(&context()?),
        hipStream_t(0) | hipStreamLegacy => {
            known(&|stream| stream.context.device.ordinal == device, &|| context()?.legacy_stream())
        }
        hipStream_t(id) => known(&|_| true, &|| STREAMS.get(id).ok_or(hipErrorContextIsDestroyed)),
    }
}

pub fn event(handle: hipEvent_t) -> Result<Arc<Event>> {
    EVENTS.get(handle.0).ok_or(hipErrorInvalidHandle)
}

/// A kernel by its address in the program.
pub fn function(address: usize) -> Result<Arc<Function>> {
    registry::function(address).ok_or(hipErrorInvalidDeviceFunction)
}

pub fn module_function(handle: hipFunction_t) -> Result<Arc<Function>> {
    registry::function(handle.0).ok_or(hipErrorInvalidHandle)
}

/// A pointer that the caller passed for a copy, a fill or a registration.
pub fn pointer(address: usize) -> HostPointer {
    // SAFETY: HIP's contract makes the bytes that the call names valid until its work has completed.
    unsafe { HostPointer::new(address as *const u8) }
}

/// A `void*` that the caller passed, as the type that the call's other arguments give it.
pub fn typed<T: Copy>(address: usize) -> Ptr<T> {
    // SAFETY: HIP's contract makes it null, or valid for that type during the call.
    unsafe { Ptr::at(address) }
}

/// Calls a function that takes a pointer with one to `value`, and returns what it left there.
pub fn lend<T: Copy>(mut value: T, function: impl FnOnce(Ptr<T>) -> Result) -> Result<T> {
    function(typed(&raw mut value as usize))?;
    Ok(value)
}

/// What a function stores through its pointer.
pub fn result_of<T: Copy + Default>(function: impl FnOnce(Ptr<T>) -> Result) -> Result<T> {
    lend(T::default(), function)
}

//! The driver API's contexts.
//!
//! Each has its own handle, flags and place in threads' stacks, but those of one device share its memory, streams and
//! modules. These are released with the device's last context, unless the runtime API, which also holds them, is in use.

use super::convert::Convert;
use crate::{api, find, thread, unnoticed};
use rosehip_abi::cuda::*;
use rosehip_abi::*;
use rosehip_core::lock::{Mutex, rank};
use rosehip_core::memory::mapping;
use rosehip_core::{Device, Result, ensure, new_id, valid};
use std::collections::BTreeMap;
use std::sync::atomic::Ordering;

struct Held {
    device: &'static Device,
    flags: u32,
    references: usize,
}

/// The contexts that were created, and the primary ones that are retained, by their handles.
static HELD: Mutex<rank::DriverContexts, BTreeMap<usize, Held>> = Mutex::new(BTreeMap::new());

pub(super) fn primary(device: &'static Device) -> CUcontext {
    CUcontext(std::ptr::from_ref(device) as usize)
}

fn device_of(context: CUcontext) -> Result<&'static Device> {
    let held = HELD.lock().get(&context.0).map(|held| held.device);
    let of_primary = find::devices()?.iter().find(|device| primary(device) == context);
    held.or(of_primary).ok_or(hipErrorInvalidContext)
}

/// HIP names a peer by its device's number.
impl Convert<i32> for CUcontext {
    fn convert(self) -> Result<i32> {
        Ok(device_of(self)?.ordinal)
    }
}

/// Null if the thread has none. The runtime API makes its device's primary context current.
fn current() -> Result<CUcontext> {
    let device = find::current_device()?;
    Ok(match thread::owned(|owned| owned.cuda_contexts.last().copied()) {
        Some(top) if device_of(top).is_ok_and(|its| its.ordinal != device.ordinal) => primary(device),
        Some(top) => top,
        None if thread::with(|state| state.uses_runtime.get()) => primary(device),
        None => CUcontext(0),
    })
}

/// The context that owns the objects of `device`, as far as this thread can tell.
pub(super) fn owner_on(device: &'static Device) -> Result<CUcontext> {
    let current = current()?;
    Ok(if device_of(current).is_ok_and(|its| its.ordinal == device.ordinal) {
        current
    } else {
        primary(device)
    })
}

fn given_or_current(context: CUcontext) -> Result<(CUcontext, &'static Device)> {
    let context = if context.0 == 0 { current()? } else { context };
    Ok((context, device_of(context)?))
}

fn hold(context: CUcontext, device: &'static Device, flags: u32) -> Result<CUcontext> {
    let mut held = HELD.lock();
    device.context()?;
    held.entry(context.0).or_insert(Held { device, flags, references: 0 }).references += 1;
    Ok(context)
}

fn release(context: CUcontext) -> Result {
    let mut all = HELD.lock();
    let held = all.get_mut(&context.0).ok_or(hipErrorInvalidContext)?;
    held.references -= 1;
    let device = held.device;
    all.retain(|_, held| held.references > 0);
    // Virtual memory belongs to the device, and outlives its contexts.
    let is_needed = thread::runtime_is_in_use() || mapping::has_any(device);
    if !is_needed && all.values().all(|held| held.device.ordinal != device.ordinal) {
        // Under the lock, so that a context which another thread is making loses nothing.
        device.reset();
    }
    Ok(())
}

fn check_flags(flags: u32) -> Result {
    valid(flags & !CU_CTX_FLAGS_MASK.0 == 0 && (flags & CU_CTX_SCHED_MASK.0).count_ones() <= 1)
}

pub fn cuCtxCreate(context: Ptr<CUcontext>, flags: u32, ordinal: i32) -> Result {
    let device = context.required().and(check_flags(flags)).and(find::device(ordinal))?;
    let created = hold(CUcontext(new_id()), device, flags)?;
    context.set(created).and(cuCtxPushCurrent(created))
}

/// No device can set aside some of its multiprocessors.
pub fn cuCtxCreate_v3(
    context: Ptr<CUcontext>,
    affinities: Ptr<CUexecAffinityParam>,
    count: i32,
    flags: u32,
    ordinal: i32,
) -> Result {
    ensure(affinities.is_null() || count == 0, hipErrorNotSupported)?;
    cuCtxCreate(context, flags, ordinal)
}

pub fn cuCtxCreate_v4(
    context: Ptr<CUcontext>,
    parameters: Ptr<CUctxCreateParams>,
    flags: u32,
    ordinal: i32,
) -> Result {
    let it = parameters.get().unwrap_or_default();
    ensure(it.cigParams.is_null(), hipErrorNotSupported)?;
    cuCtxCreate_v3(context, it.execAffinityParams, it.numExecAffinityParams, flags, ordinal)
}

pub fn cuCtxDestroy(context: CUcontext) -> Result {
    valid(context.0 != 0)?;
    ensure(context != primary(device_of(context)?), hipErrorInvalidContext)?;
    if current()? == context {
        cuCtxPopCurrent(Ptr::default())?;
    }
    release(context)
}

pub fn cuDevicePrimaryCtxRetain(context: Ptr<CUcontext>, ordinal: i32) -> Result {
    let device = context.required().and(find::device(ordinal))?;
    context.set(hold(primary(device), device, 0)?)
}

pub fn cuDevicePrimaryCtxRelease(ordinal: i32) -> Result {
    release(primary(find::device(ordinal)?))
}

/// Changes the thread's stack, whose top is the current context, and selects the device of the new top.
fn change_stack<T>(change: impl FnOnce(&mut Vec<CUcontext>) -> T) -> Result<T> {
    let current = Some(current()?).filter(|context| context.0 != 0);
    let (result, top) = thread::owned(|owned| {
        let stack = &mut owned.cuda_contexts;
        stack.pop();
        stack.extend(current);
        (change(stack), stack.last().copied())
    });
    thread::with(|state| state.uses_runtime.set(false));
    top.and_then(|top| device_of(top).ok()).map_or(Ok(()), |device| api::hipSetDevice(device.ordinal))?;
    Ok(result)
}

pub fn cuCtxPushCurrent(context: CUcontext) -> Result {
    valid(context.0 != 0).and(device_of(context))?;
    change_stack(|stack| stack.push(context))
}

pub fn cuCtxPopCurrent(context: Ptr<CUcontext>) -> Result {
    context.set_optional(change_stack(Vec::pop)?.ok_or(hipErrorInvalidContext)?);
    Ok(())
}

pub fn cuCtxSetCurrent(context: CUcontext) -> Result {
    let new = (context.0 != 0).then(|| device_of(context).map(|_| context)).transpose()?;
    change_stack(|stack| {
        stack.pop();
        stack.extend(new);
    })
}

pub fn cuCtxGetCurrent(context: Ptr<CUcontext>) -> Result {
    context.set(current()?)
}

pub fn cuCtxGetDevice(ordinal: Ptr<i32>) -> Result {
    cuCtxGetDevice_v2(ordinal, CUcontext(0))
}

pub fn cuCtxGetDevice_v2(ordinal: Ptr<i32>, context: CUcontext) -> Result {
    ordinal.set(given_or_current(context)?.1.ordinal)
}

pub fn cuCtxGetId(context: CUcontext, id: Ptr<u64>) -> Result {
    id.set(given_or_current(context)?.0.0 as u64)
}

/// Every context since CUDA 3.2 has that version.
pub fn cuCtxGetApiVersion(context: CUcontext, version: Ptr<u32>) -> Result {
    given_or_current(context).and_then(|_| version.set(3020))
}

pub fn cuCtxGetFlags(flags: Ptr<u32>) -> Result {
    let (context, device) = given_or_current(CUcontext(0))?;
    let own = HELD.lock().get(&context.0).filter(|_| context != primary(device)).map(|held| held.flags);
    flags.set(own.unwrap_or(device.flags.load(Ordering::Relaxed)))
}

pub fn cuCtxSetFlags(flags: u32) -> Result {
    let (context, device) = check_flags(flags).and(given_or_current(CUcontext(0)))?;
    match HELD.lock().get_mut(&context.0).filter(|_| context != primary(device)) {
        Some(held) => held.flags = flags,
        None => device.flags.store(flags, Ordering::Relaxed),
    }
    Ok(())
}

pub fn cuCtxSynchronize_v2(context: CUcontext) -> Result {
    given_or_current(context)?.1.open_context().map_or(Ok(()), |context| context.synchronize())?;
    unnoticed::report()
}

pub fn cuStreamGetCtx(stream: hipStream_t, context: Ptr<CUcontext>) -> Result {
    context.set(owner_on(find::stream(stream)?.context.device)?)
}

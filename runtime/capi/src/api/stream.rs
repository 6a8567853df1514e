//! Streams.

use super::function::{get_launch_attribute, set_launch_attribute};
use crate::{find, unnoticed};
use rosehip_abi::*;
use rosehip_core::stream::{Kind, Stream, forbid_during_capture};
use rosehip_core::transfer::{self, Extent, Fill, Region};
use rosehip_core::{Command, Comparison, HostFunction, Result, ValueWait, ensure, valid};
use rosehip_hal::Priority;
use std::sync::Arc;

pub fn hipStreamCreate(stream: Ptr<hipStream_t>) -> Result {
    hipStreamCreateWithPriority(stream, hipStreamDefault, 0)
}

pub fn hipStreamCreateWithFlags(stream: Ptr<hipStream_t>, flags: u32) -> Result {
    hipStreamCreateWithPriority(stream, flags, 0)
}

pub fn hipStreamCreateWithPriority(stream: Ptr<hipStream_t>, flags: u32, priority: i32) -> Result {
    let kind = match flags {
        hipStreamDefault => Kind::Blocking,
        hipStreamNonBlocking => Kind::NonBlocking,
        _ => return Err(hipErrorInvalidValue),
    };
    let priority = match priority {
        ..0 => Priority::High,
        0 => Priority::Normal,
        1.. => Priority::Low,
    };
    stream.required()?.set(hipStream_t(Stream::create(&find::context()?, kind, priority)?.id))
}

pub fn hipDeviceGetStreamPriorityRange(least: Ptr<i32>, greatest: Ptr<i32>) -> Result {
    least.set_optional(1);
    greatest.set_optional(-1);
    Ok(())
}

pub fn hipStreamDestroy(stream: hipStream_t) -> Result {
    ensure(stream.0 > hipStreamPerThread.0, hipErrorInvalidHandle)?;
    Stream::destroy(stream.0).ok_or(hipErrorContextIsDestroyed)
}

pub fn hipStreamSynchronize(stream: hipStream_t) -> Result {
    let stream = find::stream(stream)?;
    stream.forbid_if_implied().and_then(|()| forbid_during_capture())?;
    stream.synchronize()?;
    unnoticed::report()
}

pub fn hipStreamQuery(stream: hipStream_t) -> Result {
    ensure(find::stream(stream)?.is_complete()?, hipErrorNotReady)?;
    unnoticed::report()
}

pub fn hipStreamWaitEvent(stream: hipStream_t, event: hipEvent_t, flags: u32) -> Result {
    let (event, stream) = (find::event(event)?, find::stream(stream).or(Err(hipErrorInvalidHandle))?);
    match flags {
        hipEventWaitDefault => event.hold_back(&stream),
        hipEventWaitExternal if stream.is_capturing() => stream.submit(Command::Wait(event)),
        _ => Err(hipErrorInvalidValue),
    }
}

pub fn hipStreamGetFlags(stream: hipStream_t, flags: Ptr<u32>) -> Result {
    flags.set(if find::stream(stream)?.kind == Kind::NonBlocking {
        hipStreamNonBlocking
    } else {
        hipStreamDefault
    })
}

pub fn hipStreamGetPriority(stream: hipStream_t, priority: Ptr<i32>) -> Result {
    priority.set(match find::stream(stream)?.priority {
        Priority::High => -1,
        Priority::Normal => 0,
        Priority::Low => 1,
    })
}

pub fn hipStreamGetDevice(stream: hipStream_t, ordinal: Ptr<hipDevice_t>) -> Result {
    ordinal.set(find::stream(stream)?.context.device.ordinal)
}

pub fn hipGetStreamDeviceId(stream: hipStream_t) -> i32 {
    let usable = !rosehip_host::os::is_forked_child();
    usable.then(|| find::stream(stream).ok()).flatten().map_or(-1, |stream| stream.context.device.ordinal)
}

pub fn hipStreamGetId(stream: hipStream_t, id: Ptr<u64>) -> Result {
    id.set(find::stream(stream)?.id as u64)
}

pub fn hipStreamGetAttribute(
    stream: hipStream_t,
    id: hipLaunchAttributeID,
    value: Ptr<hipLaunchAttributeValue>,
) -> Result {
    if id == hipLaunchAttributePriority {
        return hipStreamGetPriority(stream, find::typed(value.address()));
    }
    get_launch_attribute(&find::stream(stream)?.attributes.lock(), id, value)
}

pub fn hipStreamSetAttribute(
    stream: hipStream_t,
    id: hipLaunchAttributeID,
    value: Ptr<hipLaunchAttributeValue>,
) -> Result {
    valid(id != hipLaunchAttributePriority && id != hipLaunchAttributeCooperative)?;
    set_launch_attribute(&mut find::stream(stream)?.attributes.lock(), id, value)
}

pub fn hipStreamCopyAttributes(to: hipStream_t, from: hipStream_t) -> Result {
    let attributes = find::stream(from)?.attributes.lock().clone();
    *find::stream(to)?.attributes.lock() = attributes;
    Ok(())
}

/// Every stream may use every compute unit.
pub fn hipExtStreamGetCUMask(stream: hipStream_t, words: u32, mask: Ptr<u32>) -> Result {
    let units = find::stream(stream)?.context.info().compute_units;
    valid(words >= units.div_ceil(32))?;
    mask.set_all(
        (0..words).map(|word| ((1u64 << units.saturating_sub(word.saturating_mul(32)).min(32)) - 1) as u32),
    )
}

pub fn hipLaunchHostFunc(stream: hipStream_t, function: hipHostFn_t, data: usize) -> Result {
    let function = function.ok_or(hipErrorInvalidValue)?;
    find::stream(stream)?.submit(Command::Call(HostFunction::Plain { function, data }))
}

pub fn hipStreamAddCallback(
    stream: hipStream_t,
    function: hipStreamCallback_t,
    data: usize,
    flags: u32,
) -> Result {
    let (function, target) =
        (function.filter(|_| flags == 0).ok_or(hipErrorInvalidValue)?, find::stream(stream)?);
    target.forbid_if_capturing()?;
    target.submit(Command::Call(HostFunction::Callback { function, stream, data }))
}

/// An aligned word in memory that the device can reach.
fn word(address: usize, size: usize) -> Result<Region> {
    let extent = Extent::row(size);
    let word = Region::at(find::pointer(address), transfer::dense(extent), extent)?;
    valid(address.is_multiple_of(size) && !word.is_pageable()).map(|()| word)
}

fn write_value(address: usize, size: usize, value: u64) -> Result<Command> {
    let to = word(address, size)?;
    Ok(Command::Fill(Arc::new(Fill {
        to,
        value: value.to_le_bytes(),
        element_size: size,
        extent: Extent::row(size),
    })))
}

fn wait_value(address: usize, size: usize, value: u64, flags: u32, mask: u64) -> Result<Command> {
    let comparison = match flags {
        hipStreamWaitValueGte => Comparison::AtLeast,
        hipStreamWaitValueEq => Comparison::Equal,
        hipStreamWaitValueAnd => Comparison::AnyBit,
        hipStreamWaitValueNor => Comparison::NorBit,
        _ => return Err(hipErrorInvalidValue),
    };
    Ok(Command::WaitValue(Arc::new(ValueWait { word: word(address, size)?, value, mask, comparison })))
}

pub fn hipStreamWriteValue32(stream: hipStream_t, address: usize, value: u32, _flags: u32) -> Result {
    find::stream(stream)?.submit(write_value(address, 4, value.into())?)
}

pub fn hipStreamWriteValue64(stream: hipStream_t, address: usize, value: u64, _flags: u32) -> Result {
    find::stream(stream)?.submit(write_value(address, 8, value)?)
}

pub fn hipStreamWaitValue32(
    stream: hipStream_t,
    address: usize,
    value: u32,
    flags: u32,
    mask: u32,
) -> Result {
    find::stream(stream)?.submit(wait_value(address, 4, value.into(), flags, mask.into())?)
}

pub fn hipStreamWaitValue64(
    stream: hipStream_t,
    address: usize,
    value: u64,
    flags: u32,
    mask: u64,
) -> Result {
    find::stream(stream)?.submit(wait_value(address, 8, value, flags, mask)?)
}

pub fn hipStreamBatchMemOp(
    stream: hipStream_t,
    count: u32,
    list: Ptr<hipStreamBatchMemOpParams>,
    flags: u32,
) -> Result {
    valid((1..=256).contains(&count) && flags == 0)?;
    let command = |index| {
        // Waits and writes have one layout, and every operation starts as they do.
        let operation =
            find::typed::<hipStreamMemOpWaitValueParams_t>(list.element(index).address()).get()?;
        let (address, value) =
            (operation.address, find::typed::<u64>(&raw const operation.u as usize).get()?);
        match operation.operation {
            hipStreamMemOpWaitValue32 => {
                wait_value(address, 4, (value as u32).into(), operation.flags, u64::MAX)
            }
            hipStreamMemOpWaitValue64 => wait_value(address, 8, value, operation.flags, u64::MAX),
            hipStreamMemOpWriteValue32 => write_value(address, 4, value),
            hipStreamMemOpWriteValue64 => write_value(address, 8, value),
            hipStreamMemOpBarrier | hipStreamMemOpFlushRemoteWrites => Ok(Command::Empty),
            _ => Err(hipErrorInvalidValue),
        }
    };
    let (stream, commands) =
        (find::stream(stream)?, (0..count as usize).map(command).collect::<Result<Vec<_>>>()?);
    commands.into_iter().try_for_each(|command| stream.submit(command))
}

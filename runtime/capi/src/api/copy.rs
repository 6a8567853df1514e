//! Copies of bytes in a row, and device variables.

use crate::{find, unnoticed};
use rosehip_abi::*;
use rosehip_core::code::registry;
use rosehip_core::memory::Allocation;
use rosehip_core::stream::Stream;
use rosehip_core::transfer::{self, Completion, Extent, Region, Transfer};
use rosehip_core::{Device, Result, ensure, fits, valid};
use std::sync::Arc;

/// How a call orders its copy or fill.
#[derive(Clone, Copy)]
pub(super) enum Order {
    /// On the default stream, as the calls without a stream do.
    Sync,
    Async(hipStream_t),
}

impl Order {
    /// Submits work on `regions`. Without a stream, it takes its turn on the default streams of their devices and
    /// of the current one.
    pub fn submit<T>(
        self,
        work: T,
        regions: fn(&T) -> [&Region; 2],
        submit: fn(T, &Arc<Stream>, Completion) -> Result,
    ) -> Result {
        if let Self::Async(stream) = self {
            return submit(work, &find::stream(stream)?, Completion::Async);
        }
        if find::devices()?.len() == 1 {
            return submit(work, &find::stream(hipStream_t(0))?, Completion::Sync);
        }
        let ([from, to], current) = (regions(&work).map(Region::owner), find::current_device()?);
        let stream = match from.or(to) {
            Some(context) => find::default_stream(context)?,
            None => find::default_stream(&current.context()?)?,
        };
        let is_other = |device: &Device| device.ordinal != stream.context.device.ordinal;
        let to = to.map(|to| to.device).filter(|to| to.ordinal != current.ordinal);
        let others =
            to.into_iter().chain([current]).filter(|it| is_other(it)).filter_map(Device::open_context);
        let others = others.map(|context| find::default_stream(&context)).collect::<Result<Vec<_>>>()?;
        others.iter().try_for_each(|other| other.synchronize())?;
        submit(work, &stream, Completion::Sync)?;
        others.iter().try_for_each(|other| other.follow(&stream))
    }
}

pub(super) fn submit(transfer: Transfer, order: Order) -> Result {
    order.submit(transfer, |it| [&it.from, &it.to], Transfer::submit)?;
    unnoticed::report()
}

/// Refuses a copy that says "device" of memory which the runtime does not know, as it does of a stale pointer.
/// Where both sides are known, the pointers decide, as on ROCm.
pub(super) fn check_kind(transfer: Transfer, kind: hipMemcpyKind) -> Result<Transfer> {
    let known = |side: &Region| !side.is_pageable() || rosehip_core::memory::find(side.address()).is_some();
    let (to, from) = (&transfer.to, &transfer.from);
    valid(match kind {
        hipMemcpyHostToDevice => known(to) || from.is_device_memory(),
        hipMemcpyDeviceToHost => known(from) || to.is_device_memory(),
        hipMemcpyDeviceToDevice | hipMemcpyDeviceToDeviceNoCU => known(to) && known(from),
        hipMemcpyHostToHost | hipMemcpyDefault => true,
        _ => return Err(hipErrorInvalidMemcpyDirection),
    })?;
    Ok(transfer)
}

fn row(address: usize, size: usize) -> Result<Region> {
    let extent = Extent::row(size);
    Region::at(find::pointer(address), transfer::dense(extent), extent)
}

pub(super) fn linear(to: usize, from: usize, size: usize, kind: hipMemcpyKind) -> Result<Transfer> {
    check_kind(Transfer { to: row(to, size)?, from: row(from, size)?, extent: Extent::row(size) }, kind)
}

fn copy(to: usize, from: usize, size: usize, kind: hipMemcpyKind, order: Order) -> Result {
    if size == 0 {
        ensure(kind.is_valid(), hipErrorInvalidMemcpyDirection)
    } else {
        submit(linear(to, from, size, kind)?, order)
    }
}

pub fn hipMemcpy(to: usize, from: usize, size: usize, kind: hipMemcpyKind) -> Result {
    copy(to, from, size, kind, Order::Sync)
}

pub fn hipMemcpyAsync(
    to: usize,
    from: usize,
    size: usize,
    kind: hipMemcpyKind,
    stream: hipStream_t,
) -> Result {
    copy(to, from, size, kind, Order::Async(stream))
}

pub fn hipMemcpyWithStream(
    to: usize,
    from: usize,
    size: usize,
    kind: hipMemcpyKind,
    stream: hipStream_t,
) -> Result {
    let stream = find::stream(stream)?;
    if size > 0 {
        linear(to, from, size, kind)?.submit(&stream, Completion::Sync)?;
    }
    unnoticed::report()
}

/// The calls whose names give the direction.
macro_rules! directed {
    ($($sync:ident $async:ident $kind:ident;)*) => {$(
        pub fn $sync(to: usize, from: usize, size: usize) -> Result {
            copy(to, from, size, $kind, Order::Sync)
        }

        pub fn $async(to: usize, from: usize, size: usize, stream: hipStream_t) -> Result {
            copy(to, from, size, $kind, Order::Async(stream))
        }
    )*};
}

directed! {
    hipMemcpyHtoD hipMemcpyHtoDAsync hipMemcpyHostToDevice;
    hipMemcpyDtoH hipMemcpyDtoHAsync hipMemcpyDeviceToHost;
    hipMemcpyDtoD hipMemcpyDtoDAsync hipMemcpyDeviceToDevice;
}

pub fn hipMemcpyPeer(to: usize, to_device: i32, from: usize, from_device: i32, size: usize) -> Result {
    find::device(to_device).and(find::device(from_device))?;
    hipMemcpyDtoD(to, from, size)
}

pub fn hipMemcpyPeerAsync(
    to: usize,
    to_device: i32,
    from: usize,
    from_device: i32,
    size: usize,
    stream: hipStream_t,
) -> Result {
    find::device(to_device).and(find::device(from_device))?;
    hipMemcpyDtoDAsync(to, from, size, stream)
}

pub fn hipMemcpyBatchAsync(
    to: Ptr<usize>,
    from: Ptr<usize>,
    sizes: Ptr<usize>,
    count: usize,
    _attributes: Ptr<hipMemcpyAttributes>,
    _attribute_indexes: Ptr<usize>,
    _attribute_count: usize,
    failed: Ptr<usize>,
    stream: hipStream_t,
) -> Result {
    valid(count > 0)?;
    let describe = |index| {
        linear(
            to.element(index).get()?,
            from.element(index).get()?,
            sizes.element(index).get()?,
            hipMemcpyDefault,
        )
    };
    submit_batch(count, describe, failed, stream)
}

/// Submits nothing unless every copy is valid. `failed` gets the index of one that is not.
pub(super) fn submit_batch(
    count: usize,
    describe: impl Fn(usize) -> Result<Transfer>,
    failed: Ptr<usize>,
    stream: hipStream_t,
) -> Result {
    failed.set_optional(usize::MAX);
    let transfers = (0..count).map(|index| describe(index).inspect_err(|_| failed.set_optional(index)));
    transfers
        .collect::<Result<Vec<_>>>()?
        .into_iter()
        .try_for_each(|transfer| submit(transfer, Order::Async(stream)))
}

/// A variable on the current device: an allocation, and its offset and size there.
fn locate(symbol: usize) -> Result<(Allocation, usize, usize)> {
    registry::symbol(symbol)
        .ok_or(hipErrorInvalidSymbol)?
        .locate(&find::context()?)?
        .ok_or(hipErrorInvalidSymbol)
}

pub fn hipGetSymbolAddress(address: Ptr<usize>, symbol: usize) -> Result {
    let (allocation, offset, _) = address.required().and(locate(symbol))?;
    address.set(allocation.address as usize + offset)
}

pub fn hipGetSymbolSize(size: Ptr<usize>, symbol: usize) -> Result {
    size.required()?.set(locate(symbol)?.2)
}

fn symbol_part(symbol: usize, size: usize, offset: usize) -> Result<Region> {
    let ((allocation, start, whole), extent) = (locate(symbol)?, Extent::row(size));
    valid(fits(offset, size, whole))?;
    Region::within(allocation, start + offset, transfer::dense(extent), extent)
}

pub(super) fn to_symbol(
    symbol: usize,
    from: usize,
    size: usize,
    offset: usize,
    kind: hipMemcpyKind,
) -> Result<Transfer> {
    let to = symbol_part(symbol, size, offset)?;
    ensure(kind != hipMemcpyDeviceToHost && kind != hipMemcpyHostToHost, hipErrorInvalidMemcpyDirection)?;
    check_kind(Transfer { to, from: row(from, size)?, extent: Extent::row(size) }, kind)
}

pub(super) fn from_symbol(
    to: usize,
    symbol: usize,
    size: usize,
    offset: usize,
    kind: hipMemcpyKind,
) -> Result<Transfer> {
    let from = symbol_part(symbol, size, offset)?;
    ensure(kind != hipMemcpyHostToDevice && kind != hipMemcpyHostToHost, hipErrorInvalidMemcpyDirection)?;
    check_kind(Transfer { to: row(to, size)?, from, extent: Extent::row(size) }, kind)
}

pub fn hipMemcpyToSymbol(
    symbol: usize,
    from: usize,
    size: usize,
    offset: usize,
    kind: hipMemcpyKind,
) -> Result {
    submit(to_symbol(symbol, from, size, offset, kind)?, Order::Sync)
}

pub fn hipMemcpyToSymbolAsync(
    symbol: usize,
    from: usize,
    size: usize,
    offset: usize,
    kind: hipMemcpyKind,
    stream: hipStream_t,
) -> Result {
    submit(to_symbol(symbol, from, size, offset, kind)?, Order::Async(stream))
}

pub fn hipMemcpyFromSymbol(
    to: usize,
    symbol: usize,
    size: usize,
    offset: usize,
    kind: hipMemcpyKind,
) -> Result {
    submit(from_symbol(to, symbol, size, offset, kind)?, Order::Sync)
}

pub fn hipMemcpyFromSymbolAsync(
    to: usize,
    symbol: usize,
    size: usize,
    offset: usize,
    kind: hipMemcpyKind,
    stream: hipStream_t,
) -> Result {
    submit(from_symbol(to, symbol, size, offset, kind)?, Order::Async(stream))
}

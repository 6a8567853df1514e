//! Copies: which of them the calling thread does, which it waits for, and how each reaches a queue.

use super::{Completion, Extent, Region, SMALL, dense, staging};
use crate::memory::{self, Buffer, MemoryKind};
use crate::settings::SETTINGS;
use crate::stream::Stream;
use crate::{Context, Result};
use rosehip_abi::*;
use rosehip_hal::{self as hal, HostRange, Place, Queue, Strided};
use rosehip_host::bulk::HostBox;
use rosehip_trace::Label;
use std::sync::Arc;

/// A stream holds at most this many snapshots of pageable memory. Past it, a copy waits instead.
const MAX_SNAPSHOTS: usize = 256;
/// A copy that passes through the host moves this much at a time.
const RELAY_SIZE: usize = 16 << 20;

#[derive(Clone)]
pub struct Transfer {
    pub to: Region,
    pub from: Region,
    pub extent: Extent,
}

fn queue_copy(queue: &dyn Queue, to: Strided, from: Strided, extent: Extent) -> hal::Result<()> {
    match extent {
        Extent { width, height: 1, depth: 1 } => queue.copy(to.place, from.place, width),
        _ => queue.copy_strided(to, from, extent),
    }
}

/// Copies between two regions of the host's that share no byte.
fn copy_box(to: &Region, from: &Region, extent: Extent) -> Result {
    to.host_box()
        .zip(from.host_box())
        .map(|(to, from)| to.copy_from(from, extent))
        .ok_or(hipErrorInvalidValue)
}

impl Transfer {
    /// The extent as one row, if neither side has gaps.
    fn simple_extent(&self) -> Extent {
        let gapless = self.extent.is_dense(self.to.pitch) && self.extent.is_dense(self.from.pitch);
        if gapless { Extent::row(self.to.span) } else { self.extent }
    }

    fn overlaps(&self) -> bool {
        let (to, from) = (self.to.address(), self.from.address());
        to < from + self.from.span as u64 && from < to + self.to.span as u64
    }

    /// Does a copy of at least one byte on a stream that is not capturing.
    pub(crate) fn perform(self, stream: &Arc<Stream>, completion: Completion) -> Result {
        let (context, extent) = (&stream.context, self.simple_extent());
        let (small, is_row) =
            (self.to.span.max(self.from.span) <= SMALL, extent == Extent::row(extent.width));
        let must_wait = completion == Completion::Sync && !(self.to.defers() && self.from.defers())
            || self.to.is_pageable()
            || self.to.is_host_memory() && self.from.is_host_memory()
            || SETTINGS.copy_blocking;
        // The caller may reuse a pageable source as soon as the call returns.
        let concurrent = context.info().capabilities.concurrent_host_access;
        // Registered memory is read in stream order, even where the device cannot map it.
        let is_registered = || memory::find(self.from.address()).is_some();
        let may_snapshot = || {
            // A snapshot in managed memory is not pooled, and so is worth its allocation only if it saves a wait.
            let is_worthwhile =
                concurrent || context.info().capabilities.concurrent_managed_access && !stream.is_quiet();
            self.from.span <= SMALL
                && is_worthwhile
                && stream.held_count() < MAX_SNAPSHOTS
                && !is_registered()
        };
        let waits = must_wait || self.from.is_pageable() && !may_snapshot();

        let label = || Label::transfer("copy", extent.volume());
        if let Some((to, from)) = self.to.host_box().zip(self.from.host_box())
            && (waits || small && stream.is_quiet())
        {
            stream.settle()?;
            rosehip_trace::span(label, || self.copy_on_host(to, from));
            return Ok(());
        }
        if waits && concurrent && is_row && staging::suits(&self, context) {
            stream.settle()?;
            return rosehip_trace::span(label, || staging::copy(&self, context));
        }
        if !waits && self.from.is_pageable() {
            return self.run_from_snapshot(stream);
        }
        if small && concurrent && self.to.is_pageable() {
            return self.run_through_pinned(stream);
        }
        if waits { stream.complete(|| self.run(stream)) } else { self.run(stream) }
    }

    fn copy_on_host(&self, to: HostBox, from: HostBox) {
        let (extent, _pinned) = (self.simple_extent(), self.to.pin_pages());
        if self.overlaps() {
            extent.runs(0, extent.volume()).for_each(|run| to.run(run).copy_from(from.run(run)));
        } else {
            to.copy_from(from, extent);
        }
    }

    /// A driver is slow to write a few bytes to pageable memory.
    fn run_through_pinned(self, stream: &Arc<Stream>) -> Result {
        let kept = stream.landing.lock().take_if(|buffer| buffer.size >= self.to.span);
        let buffer = kept.map_or_else(|| Buffer::new(&stream.context, MemoryKind::Host, self.to.span), Ok)?;
        let to = Region::within(buffer.clone(), 0, self.to.pitch, self.extent)?;
        let first_leg = Self { to, from: self.from, extent: self.extent };
        let outcome = stream.complete(|| first_leg.run(stream));
        let landed = outcome.and_then(|()| copy_box(&self.to, &first_leg.to, first_leg.simple_extent()));
        if landed.is_ok() {
            let _dropped_unlocked = stream.landing.lock().replace(buffer);
        } else {
            stream.hold(buffer);
        }
        landed
    }

    fn run_from_snapshot(self, stream: &Arc<Stream>) -> Result {
        let pinned = stream.context.info().capabilities.concurrent_host_access;
        let kind = if pinned { MemoryKind::Host } else { MemoryKind::Managed };
        let snapshot = Buffer::new(&stream.context, kind, self.from.span)?;
        let from = Region::within(snapshot.clone(), 0, self.from.pitch, self.extent)?;
        copy_box(&from, &self.from, self.simple_extent())?;
        let queued = Self { from, ..self }.run(stream);
        stream.hold(snapshot);
        queued
    }

    /// Queues the copy, which touches host memory when it runs.
    pub(crate) fn run(&self, stream: &Arc<Stream>) -> Result {
        let context = &stream.context;
        match self.to.strided(context).zip(self.from.strided(context)) {
            _ if self.extent.is_empty() => Ok(()),
            Some((to, from)) if !self.overlaps() => {
                stream.enqueue(|queue, _| context.status(queue_copy(queue, to, from, self.simple_extent())))
            }
            _ => {
                let transfer = self.clone();
                stream.run_on_host(move |status| status.and_then(|()| transfer.relay()))
            }
        }
    }

    /// The copy as a node of a recorded graph, if it is a plain one within the memory of `context`.
    pub(crate) fn recordable(&self, context: &Context) -> Option<hal::Command<'_>> {
        let (to, from) = self.to.in_memory_of(context).zip(self.from.in_memory_of(context))?;
        let is_plain = !self.extent.is_empty() && !self.overlaps();
        is_plain.then(|| hal::Command::Copy { to, from, extent: self.simple_extent() })
    }

    /// Copies through a buffer of the host's: for overlaps, and between devices that cannot reach each other.
    fn relay(&self) -> Result {
        let extent = self.simple_extent();
        if extent != Extent::row(extent.width) {
            return relay(&self.to, &self.from, extent);
        }
        let mut offsets: Vec<_> = (0..extent.width).step_by(RELAY_SIZE).collect();
        if self.to.address() > self.from.address() {
            offsets.reverse();
        }
        offsets.into_iter().try_for_each(|offset| {
            let size = RELAY_SIZE.min(extent.width - offset);
            relay(&self.to.part(offset, size), &self.from.part(offset, size), Extent::row(size))
        })
    }
}

fn relay(to: &Region, from: &Region, extent: Extent) -> Result {
    let (mut bytes, pitch) = (Vec::new(), dense(extent));
    let size = extent.span(pitch).ok_or(hipErrorOutOfMemory)?;
    bytes.try_reserve_exact(size).map_err(|_| hipErrorOutOfMemory)?;
    bytes.resize(size, 0);
    let range = HostRange::from(&mut bytes[..]);
    let buffer = Strided { place: Place::Host(range), pitch };
    match from.host_box() {
        Some(from) => HostBox { range, pitch }.copy_from(from, extent),
        None => from.serve(|queue, from| queue_copy(queue, buffer, from, extent))?,
    }
    match to.host_box() {
        Some(to) => to.copy_from(HostBox { range, pitch }, extent),
        None => to.serve(|queue, to| queue_copy(queue, to, buffer, extent))?,
    }
    Ok(())
}

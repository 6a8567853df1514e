//! Copies and fills.

mod copy;
mod fill;
mod staging;

pub use copy::Transfer;
pub use fill::Fill;
pub use rosehip_hal::{Extent, HostPointer, Pitch};

use crate::memory::{self, Allocation, Lookup, MemoryKind, Owner, mapping};
use crate::{Context, Result, fits, valid};
use rosehip_abi::*;
use rosehip_hal::{HostRange, Place, Queue, Strided};
use rosehip_host::bulk::HostBox;
use std::sync::Arc;
use std::sync::atomic::Ordering;

/// Up to this size, the calling thread does the work itself rather than queue it, where it can.
const SMALL: usize = 64 << 10;

/// Whether a call is one of the `Async` ones.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Completion {
    Sync,
    Async,
}

/// The pitch of a box with no gaps.
pub fn dense(extent: Extent) -> Pitch {
    Pitch { row: extent.width, slice: extent.width.saturating_mul(extent.height) }
}

/// One side of a copy or fill: a box of bytes that is known to lie inside its memory.
#[derive(Clone)]
pub struct Region {
    base: Base,
    pub pitch: Pitch,
    /// The bytes from its first to its last.
    span: usize,
}

#[derive(Clone)]
enum Base {
    /// An offset into the runtime's memory.
    Allocation(Allocation, usize),
    /// The program's own memory, or several mappings in a row. While it is `registered`,
    /// a copy may still be using it after the call returns.
    Host { pointer: HostPointer, registered: bool },
}

impl Region {
    /// The box at a pointer of the program's.
    pub fn at(pointer: HostPointer, pitch: Pitch, extent: Extent) -> Result<Self> {
        let (address, span) = (pointer.address(), extent.span(pitch).ok_or(hipErrorInvalidValue)?);
        valid(address != 0 && address.checked_add(span as u64).is_some_and(|end| end <= i64::MAX as u64))?;
        valid(
            rosehip_hal::checker::installed()
                .is_none_or(|checker| checker.allows_transfer(address, span as u64)),
        )?;
        let registered = match memory::lookup(address) {
            Lookup::Vacant => return Err(hipErrorInvalidValue),
            Lookup::Foreign if mapping::is_reserved(address) => return Err(hipErrorInvalidValue),
            Lookup::Foreign => match Allocation::of_another_library(address)? {
                Some(found) => {
                    return Self::within(found.clone(), (address - found.address) as usize, pitch, extent);
                }
                None => false,
            },
            Lookup::Live(allocation) => {
                let offset = (address - allocation.address) as usize;
                let inside = offset + span <= allocation.size;
                match allocation.owner {
                    Owner::Registered => allocation.is_mapped() && inside,
                    Owner::Mapped if !inside && mapping::is_mapped(&(address..address + span as u64)) => {
                        let context = allocation.context();
                        if !context.device.uses_host_pages() {
                            let whole = Allocation::unlisted(context, address..address + span as u64)?;
                            return Self::within(whole, 0, pitch, extent);
                        }
                        true
                    }
                    _ => return Self::within(allocation, offset, pitch, extent),
                }
            }
        };
        Ok(Self { base: Base::Host { pointer, registered }, pitch, span })
    }

    pub fn within(allocation: Allocation, offset: usize, pitch: Pitch, extent: Extent) -> Result<Self> {
        let span = extent.span(pitch).ok_or(hipErrorInvalidValue)?;
        valid(fits(offset, span, allocation.size))?;
        Ok(Self { base: Base::Allocation(allocation, offset), pitch, span })
    }

    pub fn address(&self) -> u64 {
        match &self.base {
            Base::Allocation(allocation, offset) => allocation.address + *offset as u64,
            Base::Host { pointer, .. } => pointer.address(),
        }
    }

    pub fn span(&self) -> usize {
        self.span
    }

    pub fn allocation(&self) -> Option<&Allocation> {
        match &self.base {
            Base::Allocation(allocation, _) => Some(allocation),
            Base::Host { .. } => None,
        }
    }

    /// The runtime neither allocated nor pinned it.
    pub fn is_pageable(&self) -> bool {
        matches!(self.base, Base::Host { registered: false, .. })
    }

    /// Pageable, pinned or registered.
    fn is_host_memory(&self) -> bool {
        self.allocation().is_none_or(|allocation| allocation.kind() == MemoryKind::Host)
    }

    pub fn is_device_memory(&self) -> bool {
        self.allocation().is_some_and(|allocation| allocation.kind() == MemoryKind::Device)
    }

    /// The context whose device memory it is.
    pub fn owner(&self) -> Option<&Arc<Context>> {
        self.allocation().filter(|_| self.is_device_memory()).map(Allocation::context)
    }

    /// A copy or fill of this memory returns once it is queued, even if the call is not `Async`.
    fn defers(&self) -> bool {
        self.is_device_memory() && !self.allocation().is_some_and(Allocation::has_synchronous_operations)
    }

    /// The `size` bytes in a row at `offset`, which lie inside.
    fn part(&self, offset: usize, size: usize) -> Self {
        let base = match self.base.clone() {
            Base::Allocation(allocation, start) => Base::Allocation(allocation, start + offset),
            Base::Host { pointer, registered } => Base::Host { pointer: pointer.offset(offset), registered },
        };
        Self { base, pitch: dense(Extent::row(size)), span: size }
    }

    /// The bytes, if the host may touch them at any time.
    fn host(&self) -> Option<HostRange<'_>> {
        match &self.base {
            Base::Allocation(allocation, offset) => allocation.host(*offset, self.span),
            Base::Host { pointer, .. } => Some(pointer.range(self.span)),
        }
    }

    fn host_box(&self) -> Option<HostBox<'_>> {
        self.host().map(|range| HostBox { range, pitch: self.pitch })
    }

    /// To be held while the calling thread touches [`Self::host`].
    fn pin_pages(&self) -> impl Sized + '_ {
        self.allocation().map(Allocation::pin_pages)
    }

    /// The box as the queues of `context` name it, if they can reach it.
    fn strided(&self, context: &Context) -> Option<Strided<'_>> {
        let place = match &self.base {
            Base::Allocation(allocation, offset)
                if Arc::ptr_eq(&allocation.context().driver, &context.driver) =>
            {
                allocation.place(*offset)?
            }
            Base::Allocation(allocation, offset) => {
                allocation.context().lent_to_peers.store(true, Ordering::Relaxed);
                if context.reaches(allocation) {
                    allocation.place(*offset)?
                } else {
                    Place::Host(self.host()?)
                }
            }
            Base::Host { .. } => Place::Host(self.host()?),
        };
        Some(Strided { place, pitch: self.pitch })
    }

    /// The box, if it lies in memory that the driver of `context` has allocated.
    fn in_memory_of(&self, context: &Context) -> Option<Strided<'_>> {
        self.allocation().filter(|it| Arc::ptr_eq(&it.context().driver, &context.driver))?;
        self.strided(context)
    }

    /// Runs one command on memory that the host cannot touch, and waits for that alone.
    fn serve(&self, command: impl FnOnce(&dyn Queue, Strided) -> rosehip_hal::Result<()>) -> Result {
        let context = self.allocation().ok_or(hipErrorInvalidValue)?.context();
        let (queue, strided) = (context.service_queue()?, self.strided(context).ok_or(hipErrorInvalidValue)?);
        context.status(command(queue, strided).and(queue.finish()))
    }

    /// Reads a region that has no gaps at once, without waiting for any stream.
    pub(crate) fn read(&self, bytes: &mut [u8]) -> Result {
        match self.host() {
            Some(range) => range.read(bytes),
            None => self.serve(|queue, from| queue.read(bytes, from.place))?,
        }
        Ok(())
    }
}

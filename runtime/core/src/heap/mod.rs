//! Allocations, and the slabs that they are cut from. Nothing here waits for a stream.

mod advice;
mod allocator;
mod slab;

pub use advice::Hint;
pub(crate) use allocator::block_bytes;
pub(crate) use slab::{Block, Slab, is_lone_start};
pub use slab::{Lookup, lookup};

use crate::lock::ReadGuard;
use crate::{Context, Result, fits, valid};
use rosehip_abi::*;
use rosehip_hal::{self as hal, HostRange, MemoryKind};
use std::any::Any;
use std::ops::Deref;
use std::sync::{Arc, Weak};

/// Who gives an allocation back.
#[derive(Clone)]
pub enum Owner {
    /// The program, with `hipFree`.
    User,
    /// A [`Buffer`].
    Runtime,
    /// The program, with `hipHostUnregister`.
    Registered,
    /// The program, with `hipMemUnmap`. Other addresses may lead to the same bytes.
    Mapped,
    /// The program, with `hipIpcCloseMemHandle`.
    Imported,
    /// A stream-ordered pool, which a higher layer defines.
    Pool(Arc<dyn Any + Send + Sync>),
    /// A graph's allocation node, likewise.
    Graph(Weak<dyn Any + Send + Sync>),
}

/// What is known of one allocation.
#[derive(Clone)]
pub struct Record {
    pub address: u64,
    pub size: usize,
    /// As passed to the call that made it.
    pub flags: u32,
    pub id: usize,
    pub owner: Owner,
}

/// An allocation as it was when looked up. It keeps the bytes mapped, though they may be freed and reused.
#[derive(Clone)]
pub struct Allocation {
    pub(crate) slab: Arc<Slab>,
    record: Record,
}

impl Deref for Allocation {
    type Target = Record;

    fn deref(&self) -> &Record {
        &self.record
    }
}

/// How the runtime itself reaches some bytes.
enum Access<'a> {
    Direct(HostRange<'a>, ReadGuard<'a, ()>),
    Queued(&'a dyn hal::Queue, hal::Place<'a>),
}

/// The live allocation that holds `address`.
pub fn find(address: u64) -> Option<Allocation> {
    match lookup(address) {
        Lookup::Live(allocation) => Some(allocation),
        _ => None,
    }
}

impl Allocation {
    pub fn context(&self) -> &Arc<Context> {
        &self.slab.context
    }

    pub fn kind(&self) -> MemoryKind {
        self.slab.kind
    }

    pub fn range(&self) -> std::ops::Range<u64> {
        self.address..self.address + self.size as u64
    }

    /// Kernels can reach it. Only registered memory may be out of their reach.
    pub fn is_mapped(&self) -> bool {
        self.slab.memory.is_some()
    }

    /// The driver's name for the byte at `offset`.
    pub(crate) fn place(&self, offset: usize) -> Option<hal::Place<'_>> {
        let start = (self.address - self.slab.base) as usize;
        self.slab.memory.as_deref().map(|memory| hal::Place::Memory(memory, start + offset))
    }

    /// The bytes, if the host may touch them at any time.
    pub(crate) fn host(&self, offset: usize, size: usize) -> Option<HostRange<'_>> {
        let capabilities = &self.context().info().capabilities;
        let reachable = match self.kind() {
            MemoryKind::Device => capabilities.host_accessible_device_memory,
            MemoryKind::Host => capabilities.concurrent_host_access,
            MemoryKind::Managed => {
                capabilities.concurrent_managed_access && !capabilities.migrates_managed_memory
            }
        };
        let range = self.slab.memory.as_deref().filter(|_| reachable)?.host()?;
        range.get((self.address - self.slab.base) as usize + offset, size)
    }

    fn access(&self, offset: usize, size: usize) -> Result<Access<'_>> {
        valid(fits(offset, size, self.size))?;
        Ok(match self.host(offset, size) {
            Some(range) => Access::Direct(range, self.slab.moving.read()),
            None => Access::Queued(
                self.context().service_queue()?,
                self.place(offset).ok_or(hipErrorInvalidValue)?,
            ),
        })
    }

    /// Copies `bytes` here at once, without waiting for any stream.
    pub fn write(&self, offset: usize, bytes: &[u8]) -> Result {
        match self.access(offset, bytes.len())? {
            _ if bytes.is_empty() => {}
            Access::Direct(range, _pinned) => range.write(bytes),
            Access::Queued(queue, place) => self.context().status(queue.write(place, bytes))?,
        }
        Ok(())
    }

    /// Copies from here at once, without waiting for any stream.
    pub fn read(&self, offset: usize, bytes: &mut [u8]) -> Result {
        match self.access(offset, bytes.len())? {
            _ if bytes.is_empty() => {}
            Access::Direct(range, _pinned) => range.read(bytes),
            Access::Queued(queue, place) => self.context().status(queue.read(bytes, place))?,
        }
        Ok(())
    }

    /// Keeps the bytes on their pages while the host touches them outside any stream.
    pub(crate) fn pin_pages(&self) -> impl Sized + '_ {
        self.slab.moving.read()
    }

    fn zero(&self) -> Result {
        match self.access(0, self.size)? {
            Access::Direct(range, _pinned) => range.fill(&[0]),
            Access::Queued(queue, place) => {
                self.context().status(queue.fill(place, &[0], self.size).and(queue.finish()))?
            }
        }
        Ok(())
    }
}

impl Context {
    /// Its queues' copies can name the allocation.
    pub(crate) fn reaches(&self, allocation: &Allocation) -> bool {
        let owner = &allocation.context().driver;
        Arc::ptr_eq(owner, &self.driver) || self.driver.copies_with(&**owner)
    }
}

/// Memory that the runtime owns. Dropping it frees it at once, so no queued command may still use it.
pub struct Buffer(pub(crate) Allocation);

impl Buffer {
    /// The contents are undefined.
    pub fn new(context: &Arc<Context>, kind: MemoryKind, size: usize) -> Result<Self> {
        Ok(Self(context.reserve(kind, size.max(1))?.publish(size.max(1), 0, Owner::Runtime)))
    }

    pub fn zeroed(context: &Arc<Context>, kind: MemoryKind, size: usize) -> Result<Self> {
        let buffer = Self::new(context, kind, size)?;
        buffer.zero().map(|()| buffer)
    }

    /// Managed memory that stays where it is when the device is reset.
    pub(crate) fn permanent(context: &Arc<Context>, size: usize) -> Result<Self> {
        let memory = context.status(context.driver.allocate(MemoryKind::Managed, size.max(1)))?;
        context.device.keep_driver(&context.driver);
        let buffer = Self(Slab::single(context, MemoryKind::Managed, memory, true).publish(
            size.max(1),
            0,
            Owner::Runtime,
        ));
        buffer.zero().map(|()| buffer)
    }
}

impl Deref for Buffer {
    type Target = Allocation;

    fn deref(&self) -> &Allocation {
        &self.0
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        self.0.withdraw();
    }
}

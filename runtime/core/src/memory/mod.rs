//! Memory: the allocations that a program sees, and the slabs that they are cut from.

mod advice;
mod heap;
pub mod mapping;
mod pool;
mod sharing;
mod slab;

pub use advice::Hint;
pub(crate) use heap::Heap;
pub(crate) use pool::Pools;
pub use pool::{POOLS, Pool};
pub use rosehip_hal::MemoryKind;
pub use slab::{Lookup, lookup};

use crate::graph::GraphMemory;
use crate::stream::forbid_during_capture;
use crate::{Context, Result, device, ensure, fits, valid};
use rosehip_abi::*;
use rosehip_hal::{self as hal, HostRange};
use slab::{Block, Slab};
use std::ops::Deref;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};

/// Rows of pitched memory start at multiples of this.
pub const PITCH_ALIGNMENT: usize = 256;
pub const MAX_PITCH: usize = i32::MAX as usize;
const SMALLEST_WITH_GAP: usize = 1024;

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
    Pool(Arc<Pool>),
    Graph(Weak<GraphMemory>),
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
    slab: Arc<Slab>,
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
    Direct(HostRange<'a>, parking_lot::RwLockReadGuard<'a, ()>),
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
            MemoryKind::Managed => capabilities.concurrent_managed_access,
        };
        let range = self.slab.memory.as_deref().filter(|_| reachable)?.host()?;
        range.get((self.address - self.slab.base) as usize + offset, size)
    }

    fn access(&self, offset: usize, size: usize) -> Result<Access<'_>> {
        valid(fits(offset, size, self.size))?;
        Ok(match self.host(offset, size) {
            Some(range) => Access::Direct(range, self.slab.moving.read_recursive()),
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

    fn zero(&self) -> Result {
        match self.access(0, self.size)? {
            Access::Direct(range, _pinned) => range.fill(&[0]),
            Access::Queued(queue, place) => {
                self.context().status(queue.fill(place, &[0], self.size).and(queue.finish()))?
            }
        }
        Ok(())
    }

    /// Waits for every stream that may be using it.
    pub(crate) fn wait_for_users(&self) -> Result {
        if self.kind() == MemoryKind::Device && !self.context().lent_to_peers.load(Ordering::Relaxed) {
            return self.context().wait_for_streams();
        }
        device::wait_for_all()
    }

    /// Gives it back, after the wait that `hipFree` implies. A failed device frees it all the same.
    fn release(&self) -> Result {
        let waited = self.wait_for_users();
        valid(self.withdraw().is_some()).and(waited)
    }
}

/// Memory that the runtime owns. Dropping it frees it at once, so no queued command may still use it:
/// see [`Context::release_later`].
pub struct Buffer(Allocation);

impl Buffer {
    /// The contents are undefined.
    pub fn new(context: &Arc<Context>, kind: MemoryKind, size: usize) -> Result<Self> {
        Ok(Self(context.reserve(kind, size.max(1))?.publish(size.max(1), 0, Owner::Runtime)))
    }

    pub fn zeroed(context: &Arc<Context>, kind: MemoryKind, size: usize) -> Result<Self> {
        let buffer = Self::new(context, kind, size)?;
        buffer.zero().map(|()| buffer)
    }

    /// Device memory that the program asked for. When memory is short, this waits for the device.
    pub(crate) fn requested(context: &Arc<Context>, size: usize, owner: Owner) -> Result<Self> {
        Ok(Self(context.reserve_or_reclaim(MemoryKind::Device, size.max(1))?.publish(size.max(1), 0, owner)))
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

impl Context {
    /// Allocates for the program. No bytes give a null address.
    pub fn allocate(self: &Arc<Self>, kind: MemoryKind, size: usize, flags: u32) -> Result<u64> {
        forbid_during_capture()?;
        self.check()?;
        if size == 0 {
            return Ok(0);
        }
        // A gap after an array tells its end from the next one's start, which lets kernels treat them as `restrict`.
        let gap = usize::from(size >= SMALLEST_WITH_GAP && (size as u64) < self.info().limits.allocation);
        Ok(self.reserve_or_reclaim(kind, size + gap)?.publish(size, flags, Owner::User).address)
    }

    /// When memory is short, this waits for the device and takes back what pools and streams hold.
    fn reserve_or_reclaim(self: &Arc<Self>, kind: MemoryKind, size: usize) -> Result<Block> {
        let may_help = || {
            size as u64 <= self.info().limits.allocation
                && (self.pools.hold_spare_memory() || self.streams_hold_objects())
        };
        match self.reserve(kind, size) {
            Err(hipErrorOutOfMemory) if may_help() => {
                self.wait_for_streams()?;
                self.pools.trim(true);
                self.reserve(kind, size)
            }
            result => result,
        }
    }

    /// Registers the program's own memory. Where kernels cannot reach such memory, it serves copies only.
    pub fn register(self: &Arc<Self>, range: HostRange<'static>, flags: u32) -> Result {
        forbid_during_capture()?;
        self.check()?;
        // ROCm lets a program free memory that is still registered, and register what `malloc` puts there next.
        let _not_registered = unregister(range.address());
        let mapped = self.info().capabilities.register_host_memory;
        let memory = mapped.then(|| self.status(self.driver.register(range))).transpose()?;
        Slab::registered(self, range, memory)?.publish(range.len(), flags, Owner::Registered);
        Ok(())
    }
}

/// `hipFree`, and with `pinned_only`, `hipHostFree`.
pub fn free(address: u64, pinned_only: bool) -> Result {
    forbid_during_capture()?;
    let allocation = find(address).filter(|found| found.address == address).ok_or(hipErrorInvalidValue)?;
    valid(!pinned_only || allocation.kind() != MemoryKind::Device)?;
    match &allocation.owner {
        Owner::User => allocation.release(),
        Owner::Pool(pool) => allocation.wait_for_users().and(pool.take_back(&allocation, None)),
        Owner::Graph(memory) => {
            allocation.wait_for_users().and(memory.upgrade().ok_or(hipErrorInvalidValue)?.free())
        }
        Owner::Imported => crate::ipc::close_memory(address),
        Owner::Runtime | Owner::Registered | Owner::Mapped => Err(hipErrorInvalidValue),
    }
}

pub fn unregister(address: u64) -> Result {
    forbid_during_capture()?;
    let allocation = find(address).ok_or(hipErrorHostMemoryNotRegistered)?;
    let registered = matches!(allocation.owner, Owner::Registered) && allocation.address == address;
    ensure(registered, hipErrorHostMemoryNotRegistered)?;
    allocation.release()
}

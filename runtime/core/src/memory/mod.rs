//! The program's memory. Freeing it waits for the streams that may be using it, or takes its turn in one.

mod backing;
mod graph_memory;
pub mod ipc;
pub mod mapping;
mod migration;
mod pool;
mod sharing;

pub use crate::heap::{Allocation, Buffer, Hint, Lookup, Owner, Record, find, lookup};
pub use crate::sizes::{MAX_PITCH, PITCH_ALIGNMENT};
pub use graph_memory::GraphMemory;
pub use pool::{POOLS, Pool};
pub use rosehip_hal::MemoryKind;

use crate::heap::{Block, Slab};
use crate::stream::{self, forbid_during_capture};
use crate::{Context, Result, ensure, valid};
use rosehip_abi::*;
use rosehip_hal::{HostRange, checker};
use std::sync::Arc;
use std::sync::atomic::Ordering;

const SMALLEST_WITH_GAP: usize = 1024;

impl Allocation {
    /// The pool that it came from.
    pub fn pool(&self) -> Option<Arc<Pool>> {
        if let Owner::Pool(pool) = &self.owner { pool.clone().downcast().ok() } else { None }
    }

    /// The allocation node that it belongs to.
    pub fn graph_memory(&self) -> Option<Arc<GraphMemory>> {
        if let Owner::Graph(memory) = &self.owner { memory.upgrade()?.downcast().ok() } else { None }
    }

    /// Waits for every stream that may be using it.
    pub(crate) fn wait_for_users(&self) -> Result {
        if self.kind() == MemoryKind::Device && !self.context().lent_to_peers.load(Ordering::Relaxed) {
            return self.context().wait_for_streams();
        }
        stream::wait_for_all_devices()
    }

    /// Frees it, after the wait that `hipFree` implies. It is freed even if the device has failed.
    fn release(&self) -> Result {
        let waited = self.wait_for_users();
        valid(self.withdraw().is_some()).and(waited)
    }
}

impl Buffer {
    /// Device memory that the program asked for. When memory is short, this waits for the device.
    pub(crate) fn requested(context: &Arc<Context>, size: usize, owner: Owner) -> Result<Self> {
        Ok(Self(context.reserve_or_reclaim(MemoryKind::Device, size.max(1))?.publish(size.max(1), 0, owner)))
    }
}

impl Context {
    /// Allocates for the program. A size of 0 gives a null address.
    pub fn allocate(self: &Arc<Self>, kind: MemoryKind, size: usize, flags: u32) -> Result<u64> {
        forbid_during_capture()?;
        self.check()?;
        if size == 0 {
            return Ok(0);
        }
        // A gap after an array tells its end from the next one's start, which lets kernels treat them as `restrict`.
        let gap = usize::from(size >= SMALLEST_WITH_GAP && (size as u64) < self.info().limits.allocation);
        let gap = if checker::installed().is_some() { 0 } else { gap };
        Ok(self.reserve_or_reclaim(kind, size + gap)?.publish(size, flags, Owner::User).address)
    }

    /// When memory is short, this waits for the device and takes back what pools and streams hold.
    fn reserve_or_reclaim(self: &Arc<Self>, kind: MemoryKind, size: usize) -> Result<Block> {
        let may_help = || {
            size as u64 <= self.info().limits.allocation
                && (self.pools().hold_spare_memory() || self.streams_hold_objects())
        };
        match self.reserve(kind, size) {
            Err(hipErrorOutOfMemory) if may_help() => {
                self.wait_for_streams()?;
                self.pools().trim(true);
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
        let memory = match self.driver.register(range) {
            Err(rosehip_hal::Error::Unsupported(_)) => None,
            registered => Some(self.status(registered)?),
        };
        Slab::registered(self, range, memory)?.publish(range.len(), flags, Owner::Registered);
        Ok(())
    }
}

/// The allocation that starts at `address`, which the program is about to free.
pub(crate) fn find_to_free(address: u64) -> Result<Allocation> {
    find(address).filter(|found| found.address == address).ok_or_else(|| {
        checker::installed().inspect(|checker| checker.cannot_free(address));
        hipErrorInvalidValue
    })
}

/// `hipFree`, and with `pinned_only`, `hipHostFree`.
pub fn free(address: u64, pinned_only: bool) -> Result {
    forbid_during_capture()?;
    let allocation = find_to_free(address)?;
    valid(!pinned_only || allocation.kind() != MemoryKind::Device)?;
    match &allocation.owner {
        Owner::User => allocation.release(),
        Owner::Pool(_) => allocation
            .wait_for_users()
            .and(allocation.pool().ok_or(hipErrorInvalidValue)?.take_back(&allocation, None)),
        Owner::Graph(_) => {
            allocation.wait_for_users().and(allocation.graph_memory().ok_or(hipErrorInvalidValue)?.free())
        }
        Owner::Imported => ipc::close_memory(address),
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

/// Lets go of all the memory of a context that is closing.
pub(crate) fn free_all(context: &Arc<Context>) {
    mapping::destroy_all(context);
    ipc::close_all(context);
    context.close_pools();
    // Memory that a graph allocated keeps itself until it is freed.
    context.close_heap().iter().filter_map(Allocation::graph_memory).for_each(|memory| _ = memory.free());
}

//! Slabs: driver allocations cut into equal blocks. Finding an allocation is a search among slabs and a division.

use super::advice::Hints;
use super::{Allocation, Owner, Record};
use crate::lock::{Mutex, RwLock, rank};
use crate::{Context, Result, device, ensure, new_id};
use rosehip_abi::*;
use rosehip_hal::{HostRange, Memory, MemoryKind, checker};
use rosehip_host::pages::{Addresses, Pages};
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

/// Every device's slabs, by their first address.
static SLABS: RwLock<rank::Slabs, BTreeMap<u64, Arc<Slab>>> = RwLock::new(BTreeMap::new());

pub(crate) struct Slab {
    pub context: Arc<Context>,
    pub kind: MemoryKind,
    /// `None` for registered memory that the driver knows nothing of.
    pub memory: Option<Arc<dyn Memory>>,
    pub base: u64,
    pub block_bytes: usize,
    pub blocks: usize,
    life: Life,
    pub(super) slots: Mutex<rank::Slab, Slots>,
    /// The shareable pages that hold it, once one of its allocations has been exported to another process.
    pub shared: OnceLock<Pages>,
    /// Locked for writing while its bytes move onto those pages, and for reading while the host touches them.
    pub moving: RwLock<rank::SlabPages, ()>,
    /// Where its pages are mapped, if the driver did not allocate them.
    _addresses: Option<Arc<Addresses>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Life {
    /// The heap keeps it for reuse when it is empty, and decides when to give it back.
    Pooled,
    /// It has one block, and is given back when that is freed.
    Single,
    /// As `Single`, but a reset of the device does not free it.
    Permanent,
}

#[derive(Default)]
pub(super) struct Slots {
    records: Vec<Option<Record>>,
    /// The blocks that nobody has reserved.
    pub free: Vec<u32>,
    pub hints: Hints,
}

/// A block that is reserved, but that no address finds. Dropping it gives it back.
pub(crate) struct Block {
    slab: Arc<Slab>,
    /// `None` once it has become an allocation.
    index: Option<u32>,
}

pub enum Lookup {
    Live(Allocation),
    /// The runtime's memory, but no allocation: freed, or past the end of one.
    Vacant,
    /// Not the runtime's memory.
    Foreign,
}

pub fn lookup(address: u64) -> Lookup {
    let slabs = SLABS.read();
    let Some(slab) =
        slabs.range(..=address).next_back().map(|entry| entry.1).filter(|slab| address < slab.end())
    else {
        return Lookup::Foreign;
    };
    let index = (address - slab.base) as usize / slab.block_bytes;
    let record = slab.slots.lock().records[index].clone();
    match record.filter(|record| address - record.address < record.size as u64) {
        Some(record) => Lookup::Live(Allocation { slab: slab.clone(), record }),
        None => Lookup::Vacant,
    }
}

/// Whether an allocation of the program's starts at `address`, and no other allocation ends there. A launch of a
/// variant asks this of each pointer, so it takes no references.
pub(crate) fn is_lone_start(address: u64) -> bool {
    let slabs = SLABS.read();
    let holds = |address: u64, test: fn(&Record) -> bool| {
        let slab =
            slabs.range(..=address).next_back().map(|entry| entry.1).filter(|slab| address < slab.end())?;
        let slots = slab.slots.lock();
        let record = slots.records[(address - slab.base) as usize / slab.block_bytes].as_ref()?;
        (address - record.address < record.size as u64 && test(record)).then_some(record.address)
    };
    holds(address, |record| matches!(record.owner, Owner::User | Owner::Pool(_))) == Some(address)
        && holds(address - 1, |_| true).is_none()
}

impl Slab {
    /// A slab whose first block is reserved.
    fn new(context: &Arc<Context>, kind: MemoryKind, base: u64, block_bytes: usize, blocks: usize) -> Self {
        let slots = Slots {
            records: vec![None; blocks],
            free: (1..blocks as u32).rev().collect(),
            ..Slots::default()
        };
        let (context, slots) = (context.clone(), Mutex::new(slots));
        Self {
            context,
            kind,
            memory: None,
            base,
            block_bytes,
            blocks,
            life: Life::Single,
            slots,
            shared: OnceLock::new(),
            moving: RwLock::new(()),
            _addresses: None,
        }
    }

    fn list(self, slabs: &mut BTreeMap<u64, Arc<Slab>>) -> Block {
        let slab = Arc::new(self);
        // A slab made while the device was being reset goes with its last user.
        if !slab.context.is_closed() {
            slabs.insert(slab.base, slab.clone());
        }
        Block { slab, index: Some(0) }
    }

    /// Makes a slab for the heap, and returns its first block.
    pub fn pooled(
        context: &Arc<Context>,
        kind: MemoryKind,
        memory: Arc<dyn Memory>,
        block_bytes: usize,
    ) -> Block {
        let slab = Self::new(context, kind, memory.address(), block_bytes, memory.size() / block_bytes);
        Self { memory: Some(memory), life: Life::Pooled, ..slab }.list(&mut SLABS.write())
    }

    pub fn single(
        context: &Arc<Context>,
        kind: MemoryKind,
        memory: Arc<dyn Memory>,
        permanent: bool,
    ) -> Block {
        let slab = Self::new(context, kind, memory.address(), memory.size(), 1);
        let life = if permanent { Life::Permanent } else { Life::Single };
        Self { memory: Some(memory), life, ..slab }.list(&mut SLABS.write())
    }

    pub fn registered(
        context: &Arc<Context>,
        range: HostRange,
        memory: Option<Arc<dyn Memory>>,
    ) -> Result<Block> {
        let slab = Self { memory, ..Self::new(context, MemoryKind::Host, range.address(), range.len(), 1) };
        let mut slabs = SLABS.write();
        let overlaps = slabs.range(..slab.end()).next_back().is_some_and(|other| other.1.end() > slab.base);
        ensure(!overlaps, hipErrorHostMemoryAlreadyRegistered)?;
        Ok(slab.list(&mut slabs))
    }

    /// Device memory on pages that the runtime has placed among `addresses`.
    pub fn borrowed(
        context: &Arc<Context>,
        range: HostRange<'static>,
        addresses: Arc<Addresses>,
    ) -> Result<Block> {
        let memory = Some(context.status(context.driver.register(range))?);
        let slab = Self::new(context, MemoryKind::Device, range.address(), range.len(), 1);
        Ok(Self { memory, _addresses: Some(addresses), ..slab }.list(&mut SLABS.write()))
    }

    pub fn size(&self) -> usize {
        self.block_bytes * self.blocks
    }

    fn end(&self) -> u64 {
        self.base + self.size() as u64
    }

    /// Hides the slab from lookups. The driver gets it back when its last user lets go.
    pub fn unlist(self: &Arc<Self>) {
        let mut slabs = SLABS.write();
        if slabs.get(&self.base).is_some_and(|listed| Arc::ptr_eq(listed, self)) {
            slabs.remove(&self.base);
        }
    }

    /// Hides all the slabs of a context that is closing, and returns the allocations that they still held.
    pub(super) fn unlist_all(context: &Arc<Context>) -> Vec<Allocation> {
        let chosen = |slab: &Slab| Arc::ptr_eq(&slab.context, context) && slab.life != Life::Permanent;
        let slabs: Vec<_> = SLABS.write().extract_if(.., |_, slab| chosen(slab)).collect();
        let allocations = |(_, slab): (u64, Arc<Self>)| {
            let records = slab.slots.lock().records.clone();
            records.into_iter().flatten().map(move |record| Allocation { slab: slab.clone(), record })
        };
        slabs.into_iter().flat_map(allocations).collect()
    }
}

impl Block {
    pub(super) fn new(slab: Arc<Slab>, index: u32) -> Self {
        Self { slab, index: Some(index) }
    }

    pub(super) fn slab(&self) -> &Arc<Slab> {
        &self.slab
    }

    pub fn size(&self) -> usize {
        self.slab.block_bytes
    }

    /// Makes it an allocation of `size` bytes, which lasts until it is withdrawn.
    pub fn publish(mut self, size: usize, flags: u32, owner: Owner) -> Allocation {
        let index = self.index.take().unwrap_or_default() as usize;
        let record = Record {
            address: self.slab.base + (index * self.size()) as u64,
            size,
            flags,
            id: new_id(),
            owner,
        };
        if let Some(checker) = checker::installed() {
            let owner = match record.owner {
                Owner::User | Owner::Pool(_) => checker::Owner::Program,
                Owner::Runtime => checker::Owner::Runtime,
                _ => checker::Owner::Lender,
            };
            checker.allocated(record.address, owner);
        }
        self.slab.slots.lock().records[index] = Some(record.clone());
        Allocation { slab: self.slab.clone(), record }
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        match self.index {
            Some(index) if self.slab.life == Life::Pooled => self.slab.context.take_back(&self.slab, index),
            Some(_) => self.slab.unlist(),
            None => {}
        }
    }
}

impl Allocation {
    /// Device memory that someone else frees, for one copy or fill. No address finds it.
    pub(crate) fn unlisted(context: &Arc<Context>, range: Range<u64>) -> Result<Self> {
        let memory = context.status(context.driver.borrow(range))?;
        let (address, size) = (memory.address(), memory.size());
        let slab = Slab { memory: Some(memory), ..Slab::new(context, MemoryKind::Device, address, size, 1) };
        let record = Record { address, size, flags: 0, id: new_id(), owner: Owner::Mapped };
        Ok(Self { slab: Arc::new(slab), record })
    }

    /// The device memory at an address that is not the runtime's, such as one from NVIDIA's own libraries.
    pub(crate) fn of_another_library(address: u64) -> Result<Option<Self>> {
        let found =
            device::all().iter().find_map(|device| Some((device, device.driver.allocation_at(address)?)));
        found.map(|(device, range)| Self::unlisted(&device.context()?, range)).transpose()
    }

    /// Ends the allocation. Of several threads that try, one gets its block.
    pub(crate) fn withdraw(&self) -> Option<Block> {
        let index = (self.address - self.slab.base) as usize / self.slab.block_bytes;
        let mut slots = self.slab.slots.lock();
        slots.records[index].take_if(|record| record.id == self.id)?;
        checker::installed().inspect(|checker| checker.freed(self.address));
        slots.hints.clear(self.address..self.address + self.slab.block_bytes as u64);
        Some(Block::new(self.slab.clone(), index as u32))
    }
}

//! Memory and events that processes share. A handle names pages of the exporting process, which must be alive and
//! the same user's when the handle is opened.

use crate::lock::{Mutex, rank};
use crate::memory::{self, Allocation, Buffer, MemoryKind, Owner};
use crate::{Context, Result, ensure, valid};
use rosehip_abi::*;
use rosehip_host::os::page_size;
use rosehip_host::pages::{Counters, Pages, PagesName};
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use std::sync::atomic::Ordering;

pub type Handle = [u8; 64];

const MEMORY: [u8; 4] = *b"rhM1";
/// Its pages hold the driver's own handle.
const DRIVER_MEMORY: [u8; 4] = *b"rhD1";
const EVENT: [u8; 4] = *b"rhE1";

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Description {
    kind: [u8; 4],
    name: (u32, u32, u64),
    offset: usize,
    size: usize,
    /// The allocation's id, which tells it from earlier ones at the same offset.
    id: usize,
}

impl Description {
    fn handle(kind: [u8; 4], pages: &Pages, offset: usize, size: usize, id: usize) -> Result<Handle> {
        let PagesName { process, descriptor, inode } = pages.name().or(Err(hipErrorOperatingSystem))?;
        let mut handle = [0; 64];
        let description = Self { kind, name: (process, descriptor, inode), offset, size, id };
        postcard::to_slice(&description, &mut handle).or(Err(hipErrorInvalidValue))?;
        Ok(handle)
    }

    fn of(kind: [u8; 4], handle: &Handle) -> Result<Self> {
        let description: Self = postcard::from_bytes(handle).or(Err(hipErrorInvalidValue))?;
        valid(description.kind == kind).map(|()| description)
    }

    /// Reads a handle that another process must have made.
    fn of_another(kind: [u8; 4], handle: &Handle) -> Result<Self> {
        let description = Self::of(kind, handle)?;
        ensure(description.name.0 != std::process::id(), hipErrorInvalidContext).map(|()| description)
    }

    fn open(&self) -> Result<Pages> {
        let (process, descriptor, inode) = self.name;
        Pages::open(PagesName { process, descriptor, inode }).or(Err(hipErrorInvalidHandle))
    }
}

/// Memory that this process has opened, and how many times.
struct Import {
    description: Description,
    buffer: Buffer,
    count: usize,
}

static IMPORTS: Mutex<rank::Imports, Vec<Import>> = Mutex::new(Vec::new());

fn memory_kind(context: &Context) -> [u8; 4] {
    if context.info().capabilities.exports_memory { DRIVER_MEMORY } else { MEMORY }
}

/// The handle of the allocation that holds `address`.
pub fn export_memory(address: u64) -> Result<Handle> {
    let exportable =
        |it: &Allocation| it.kind() == MemoryKind::Device && matches!(it.owner, Owner::User | Owner::Pool(_));
    let allocation = memory::find(address).filter(exportable).ok_or(hipErrorInvalidValue)?;
    let (pages, offset) = allocation.shared_pages()?;
    Description::handle(memory_kind(allocation.context()), pages, offset, allocation.size, allocation.id)
}

pub fn open_memory(context: &Arc<Context>, handle: &Handle) -> Result<u64> {
    let can_share = context.device.uses_host_pages() || context.info().capabilities.exports_memory;
    ensure(can_share, hipErrorNotSupported)?;
    open(context, Description::of_another(memory_kind(context), handle)?)
}

/// The same for a pool's allocation, which the exporting process may open too.
pub fn open_pool_memory(context: &Arc<Context>, handle: &Handle) -> Result<u64> {
    ensure(context.device.uses_host_pages(), hipErrorNotSupported)?;
    open(context, Description::of(MEMORY, handle)?)
}

fn open(context: &Arc<Context>, description: Description) -> Result<u64> {
    let mut imports = IMPORTS.lock();
    if let Some(import) = imports.iter_mut().find(|import| import.description == description) {
        import.count += 1;
        return Ok(import.buffer.address);
    }
    let buffer = Buffer::imported(context, &description.open()?, description.offset, description.size)?;
    let address = buffer.address;
    imports.push(Import { description, buffer, count: 1 });
    Ok(address)
}

/// Undoes one [`open_memory`]. The last one unmaps the memory once the queued work has completed.
pub fn close_memory(address: u64) -> Result {
    let mut imports = IMPORTS.lock();
    let index =
        imports.iter().position(|import| import.buffer.address == address).ok_or(hipErrorInvalidValue)?;
    imports[index].count -= 1;
    if imports[index].count == 0 {
        imports.swap_remove(index).buffer.free_later();
    }
    Ok(())
}

pub(crate) fn close_all(context: &Arc<Context>) {
    IMPORTS.lock().retain(|import| !Arc::ptr_eq(import.buffer.context(), context));
}

/// What the processes know of an event: how many times it was recorded, and the latest record that completed.
pub struct SharedEvent(Counters);

impl SharedEvent {
    pub fn new() -> Result<Self> {
        Pages::new(page_size()).and_then(Counters::on).map(Self).or(Err(hipErrorOperatingSystem))
    }

    pub fn open(handle: &Handle) -> Result<Self> {
        Counters::on(Description::of_another(EVENT, handle)?.open()?).map(Self).or(Err(hipErrorInvalidHandle))
    }

    pub fn handle(&self) -> Result<Handle> {
        Description::handle(EVENT, &self.0.pages, 0, 0, 0)
    }

    /// Starts a record, and returns its number.
    pub(crate) fn begin(&self) -> u64 {
        self.0.get()[0].fetch_add(1, Ordering::AcqRel) + 1
    }

    pub(crate) fn complete(&self, record: u64) {
        self.0.get()[1].fetch_max(record, Ordering::AcqRel);
    }

    pub(crate) fn latest(&self) -> u64 {
        self.0.get()[0].load(Ordering::Acquire)
    }

    pub(crate) fn has_completed(&self, record: u64) -> bool {
        self.0.get()[1].load(Ordering::Acquire) >= record
    }
}

//! Virtual memory management: the program reserves addresses, makes physical memory, and maps the one onto the other.

use super::Buffer;
use super::backing::Reservation;
pub use super::backing::{Backing, granularity};
use crate::lock::{Mutex, rank};
use crate::{Context, Device, Handles, Result, ensure, new_id, stream, valid};
use rosehip_abi::*;
use rosehip_host::os::page_size;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

pub static PHYSICAL: Handles<Physical> = Handles::new();
static SPACE: Mutex<rank::AddressSpace, Space> =
    Mutex::new(Space { reservations: BTreeMap::new(), mappings: BTreeMap::new() });
/// Addresses have been reserved. Until then, looking up a pointer need not lock [`SPACE`].
static IN_USE: AtomicBool = AtomicBool::new(false);

pub struct Physical {
    pub id: usize,
    pub device: &'static Device,
    pub properties: hipMemAllocationProp,
    pub backing: Backing,
    /// How many times the program must release its handle. Mappings keep the memory after that.
    handles: AtomicUsize,
}

/// All reservations and mappings, each by its first address.
struct Space {
    reservations: BTreeMap<u64, Reservation>,
    mappings: BTreeMap<u64, Mapping>,
}

struct Mapping {
    buffer: Buffer,
    physical: Arc<Physical>,
    /// By the device's ordinal.
    access: FxHashMap<i32, hipMemAccessFlags>,
}

impl Space {
    fn reservation(&self, address: u64) -> Option<&Reservation> {
        let reservation = self.reservations.range(..=address).next_back()?.1;
        Some(reservation).filter(|it| address - it.start < it.size as u64)
    }

    fn mapping(&self, address: u64) -> Result<&Mapping> {
        let before = self.mappings.range(..=address).next_back().map(|entry| entry.1);
        before.filter(|it| it.buffer.range().contains(&address)).ok_or(hipErrorInvalidValue)
    }

    fn is_vacant(&self, range: &Range<u64>) -> bool {
        self.mappings
            .range(..range.end)
            .next_back()
            .is_none_or(|entry| entry.1.buffer.range().end <= range.start)
    }

    /// Fails unless mappings cover `range` with no gap. Returns the addresses of those mappings, whole.
    fn cover(&self, range: &Range<u64>) -> Result<Range<u64>> {
        let mut covered = self.mapping(range.start)?.buffer.range();
        while covered.end < range.end {
            covered.end = self.mapping(covered.end)?.buffer.range().end;
        }
        Ok(covered)
    }
}

fn whole_pages(address: u64, size: usize) -> Result<Range<u64>> {
    let end = address.checked_add(size as u64).ok_or(hipErrorInvalidValue)?;
    valid(size > 0 && (address as usize | size).is_multiple_of(page_size())).map(|()| address..end)
}

impl Physical {
    /// Makes physical memory, and returns its handle.
    pub fn create(device: &'static Device, properties: hipMemAllocationProp, size: usize) -> Result<usize> {
        whole_pages(0, size)?;
        ensure(size <= device.properties.totalGlobalMem, hipErrorOutOfMemory)?;
        Ok(Self::handle_for(device, properties, Backing::create(device, size)?))
    }

    pub fn handle_for(device: &'static Device, properties: hipMemAllocationProp, backing: Backing) -> usize {
        let id = new_id();
        PHYSICAL.insert(id, Arc::new(Self { id, device, properties, backing, handles: AtomicUsize::new(1) }));
        id
    }

    /// Another reference to the handle of what is mapped at `address`.
    pub fn retain_at(address: u64) -> Result<usize> {
        let space = SPACE.lock();
        let physical = &space.mapping(address)?.physical;
        physical.handles.fetch_add(1, Ordering::Relaxed);
        PHYSICAL.insert(physical.id, physical.clone());
        Ok(physical.id)
    }

    pub fn release(id: usize) -> Result {
        let _space = SPACE.lock();
        if PHYSICAL.get(id).ok_or(hipErrorInvalidValue)?.handles.fetch_sub(1, Ordering::Relaxed) == 1 {
            PHYSICAL.remove(id);
        }
        Ok(())
    }

    pub fn map(self: &Arc<Self>, address: u64, size: usize, offset: usize) -> Result {
        let (range, context) = (whole_pages(address, size)?, self.device.context()?);
        let mut space = SPACE.lock();
        let reservation =
            space.reservation(address).filter(|_| space.is_vacant(&range)).ok_or(hipErrorInvalidValue)?;
        let buffer = reservation.map(&context, address, size, &self.backing, offset)?;
        space
            .mappings
            .insert(address, Mapping { buffer, physical: self.clone(), access: FxHashMap::default() });
        Ok(())
    }
}

/// An `align` of 0 means a page.
pub fn reserve(size: usize, align: usize, wish: u64) -> Result<u64> {
    whole_pages(wish, size)?;
    valid(align == 0 || align.is_power_of_two())?;
    let reservation = Reservation::new(size, align, wish)?;
    let start = reservation.start;
    IN_USE.store(true, Ordering::Relaxed);
    SPACE.lock().reservations.insert(start, reservation);
    Ok(start)
}

pub fn unreserve(address: u64, size: usize) -> Result {
    let (range, mut space) = (whole_pages(address, size)?, SPACE.lock());
    valid(space.reservations.get(&address).is_some_and(|it| it.size == size) && space.is_vacant(&range))?;
    space.reservations.remove(&address);
    Ok(())
}

fn remove(space: &mut Space, chosen: impl Fn(&Mapping) -> bool, range: Range<u64>) -> Result {
    let removed: Vec<_> = space.mappings.extract_if(range, |_, mapping| chosen(mapping)).collect();
    removed.into_iter().try_for_each(|(address, mapping)| {
        space.reservation(address).ok_or(hipErrorInvalidValue)?.unmap(address, mapping.buffer.size)
    })
}

/// Removes whole mappings, after the work that may be using them.
pub fn unmap(address: u64, size: usize) -> Result {
    let range = whole_pages(address, size)?;
    let waited = stream::wait_for_all_devices();
    let mut space = SPACE.lock();
    valid(space.cover(&range)? == range)?;
    remove(&mut space, |_| true, range).and(waited)
}

/// The device has physical memory that a handle or a mapping holds.
pub fn has_any(device: &Device) -> bool {
    let is_mapped =
        SPACE.lock().mappings.values().any(|it| it.buffer.context().device.ordinal == device.ordinal);
    is_mapped || PHYSICAL.any(|physical| physical.device.ordinal == device.ordinal)
}

pub(crate) fn destroy_all(context: &Arc<Context>) {
    let _left_mapped = remove(&mut SPACE.lock(), |it| Arc::ptr_eq(it.buffer.context(), context), 0..u64::MAX);
    PHYSICAL.remove_if(|physical| physical.device.ordinal == context.device.ordinal);
}

pub fn set_access(address: u64, size: usize, device: &Device, flags: hipMemAccessFlags) -> Result {
    let (range, mut space) = (whole_pages(address, size)?, SPACE.lock());
    valid(space.cover(&range)? == range)?;
    for (&start, mapping) in space.mappings.range(range.clone()) {
        space.reservation(start).ok_or(hipErrorInvalidValue)?.protect(
            start,
            mapping.buffer.size,
            device,
            flags,
        )?;
    }
    space.mappings.range_mut(range).for_each(|entry| _ = entry.1.access.insert(device.ordinal, flags));
    Ok(())
}

pub fn access(address: u64, device: &Device) -> Result<hipMemAccessFlags> {
    Ok(SPACE
        .lock()
        .mapping(address)?
        .access
        .get(&device.ordinal)
        .copied()
        .unwrap_or(hipMemAccessFlagsProtNone))
}

pub(crate) fn is_reserved(address: u64) -> bool {
    IN_USE.load(Ordering::Relaxed) && SPACE.lock().reservation(address).is_some()
}

pub(crate) fn is_mapped(range: &Range<u64>) -> bool {
    SPACE.lock().cover(range).is_ok()
}

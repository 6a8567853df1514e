//! Memory. A device's is pages of the host's, known by their address with a high bit set.

use std::collections::BTreeMap;
use std::os::fd::IntoRawFd;
use std::sync::{Arc, Mutex, RwLock};

use rosehip_host::pages::{Addresses, Pages, PagesName};
use rosehip_nvidia::sys::status::*;
use rosehip_nvidia::sys::*;

use crate::{Status, add, device, find, remove, stream, valid};

const DEVICE_BIT: u64 = 1 << 56;
const PAGE: usize = 4096;
const GRANULARITY: usize = 2 << 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Device,
    Imported,
    Mapped,
    Managed,
    Pinned,
    Registered,
}

#[derive(Clone)]
pub struct Region {
    pub start: u64,
    pub end: u64,
    pub kind: Kind,
    device: usize,
    /// For a mapping, a bit for each device that may use it.
    users: u32,
    pages: Option<Arc<(Pages, Addresses)>>,
}

static REGIONS: RwLock<BTreeMap<u64, Region>> = RwLock::new(BTreeMap::new());
static RESERVATIONS: Mutex<BTreeMap<u64, Addresses>> = Mutex::new(BTreeMap::new());

impl Region {
    pub fn is_on_device(&self) -> bool {
        self.start & DEVICE_BIT != 0
    }

    /// Kernels of `device` may use it.
    pub fn is_within_reach_of(&self, device: usize) -> bool {
        match self.kind {
            Kind::Mapped => self.users & 1 << device != 0,
            _ => !self.is_on_device() || device::reach(device) & 1 << self.device != 0,
        }
    }
}

pub fn region_at(address: u64) -> Option<Region> {
    REGIONS
        .read()
        .unwrap()
        .range(..=address)
        .next_back()
        .map(|entry| entry.1.clone())
        .filter(|region| address < region.end)
}

/// Where the host has the byte that the device knows as `address`.
pub fn on_host(address: u64) -> *mut u8 {
    (address & !DEVICE_BIT) as *mut u8
}

/// The region in which a range starts, or `None` for pageable memory. It must hold the whole range.
pub fn holding(address: u64, size: usize) -> Status<Option<Region>> {
    let Some(first) = region_at(address) else {
        assert_eq!(address & DEVICE_BIT, 0, "a command on device memory that is not there");
        return Ok(None);
    };
    let mut last = first.clone();
    while last.end < address + size as u64 {
        last = region_at(last.end)
            .filter(|next| [next.kind, last.kind] == [Kind::Mapped; 2])
            .ok_or(INVALID_VALUE)?;
    }
    Ok(Some(first))
}

pub fn allocations_of(device: usize) -> usize {
    REGIONS.read().unwrap().values().filter(|region| region.device == device).count()
}

fn free_bytes(device: usize) -> usize {
    let regions = REGIONS.read().unwrap();
    let own = regions.values().filter(|region| region.device == device && region.kind == Kind::Device);
    device::MEMORY - (64 << 20) - own.map(|region| (region.end - region.start) as usize).sum::<usize>()
}

fn list(start: u64, size: usize, kind: Kind, pages: Option<Arc<(Pages, Addresses)>>) -> u64 {
    let region = Region { start, end: start + size as u64, kind, device: device::current(), users: 0, pages };
    REGIONS.write().unwrap().insert(start, region);
    start
}

fn place(pages: Pages, size: usize, kind: Kind) -> u64 {
    let addresses = Addresses::reserve(pages.size(), PAGE, 0).unwrap();
    addresses.place(0, pages.size(), &pages, 0).unwrap();
    let start =
        addresses.start() | if matches!(kind, Kind::Device | Kind::Imported) { DEVICE_BIT } else { 0 };
    list(start, size, kind, Some(Arc::new((pages, addresses))))
}

fn allocate(size: usize, kind: Kind) -> Status<u64> {
    valid(size > 0).and(device::check(device::current()))?;
    if size > free_bytes(device::current()) {
        assert_ne!(kind, Kind::Managed, "more managed memory than the device has free");
        return Err(OUT_OF_MEMORY);
    }
    Ok(place(Pages::new(size.next_multiple_of(PAGE)).unwrap(), size, kind))
}

/// Like the real driver, this first waits for all streams.
fn free(address: u64, kinds: &[Kind]) -> Status {
    stream::wait_for_device();
    let region = REGIONS.write().unwrap().remove(&address).expect("a free of no allocation");
    assert!(kinds.contains(&region.kind), "{:?} memory is freed by the wrong call", region.kind);
    Ok(())
}

/// Shows `work` the reservation that holds a range, and the range's offset in it.
fn in_reservation<T>(
    address: u64,
    size: usize,
    work: impl FnOnce(&Addresses, usize) -> std::io::Result<T>,
) -> Status<T> {
    valid((address as usize | size).is_multiple_of(GRANULARITY))?;
    let reservations = RESERVATIONS.lock().unwrap();
    let (start, addresses) = reservations.range(..=address).next_back().ok_or(INVALID_VALUE)?;
    work(addresses, (address - start) as usize).or(Err(INVALID_VALUE))
}

exports! {
    fn cuMemGetInfo_v2(total: &mut usize) => usize {
        *total = device::MEMORY;
        Ok(free_bytes(device::current()))
    }

    fn cuMemAlloc_v2(size: usize) => u64 { allocate(size, Kind::Device) }

    fn cuMemAllocManaged(size: usize, _flags: u32) => u64 { allocate(size, Kind::Managed) }

    fn cuMemHostAlloc(size: usize, _flags: u32) => u64 { allocate(size, Kind::Pinned) }

    fn cuMemFree_v2(address: u64) { free(address, &[Kind::Device, Kind::Managed]) }

    fn cuMemFreeHost(address: u64) { free(address, &[Kind::Pinned]) }

    fn cuMemHostRegister_v2(address: u64, size: usize, _flags: u32) {
        let regions = REGIONS.read().unwrap();
        let before_end = regions.range(..address + size as u64).next_back().map(|entry| entry.1.end);
        drop(regions);
        if before_end.is_some_and(|end| end > address) {
            return Err(HOST_MEMORY_ALREADY_REGISTERED);
        }
        valid(size > 0).map(|()| _ = list(address, size, Kind::Registered, None))
    }

    fn cuMemHostUnregister(address: u64) { free(address, &[Kind::Registered]) }

    fn cuMemAdvise(address: u64, size: usize, advice: i32, _device: i32) {
        assert_eq!(holding(address, size)?.map(|region| region.kind), Some(Kind::Managed));
        valid((1..=6).contains(&advice))
    }

    fn cuPointerGetAttributes(count: u32, keys: *const i32, places: *const *mut u64, address: u64) {
        use pointer_attribute::*;
        let Some(region) = region_at(address) else { return Ok(()) };
        for index in 0..count as usize {
            // SAFETY: the caller passes a key and a place of its value's size for each.
            unsafe {
                let (place, is_managed) = (*places.add(index), region.kind == Kind::Managed);
                match *keys.add(index) {
                    MEMORY_TYPE => *place.cast() = 1 + u32::from(region.is_on_device() || is_managed),
                    IS_MANAGED => *place.cast() = is_managed,
                    DEVICE => *place.cast() = region.device as i32,
                    RANGE_START => *place = region.start,
                    RANGE_SIZE => *place = region.end - region.start,
                    _ => return Err(INVALID_VALUE),
                }
            }
        }
        Ok(())
    }

    fn cuIpcGetMemHandle(address: u64) => IpcHandle {
        let region = region_at(address).filter(|region| region.kind == Kind::Device).ok_or(INVALID_VALUE)?;
        let PagesName { process, descriptor, inode } = region.pages.unwrap().0.name().unwrap();
        let words = [process.into(), descriptor.into(), inode, region.end - region.start, 0, 0, 0, 0];
        Ok(IpcHandle(words.map(u64::to_le_bytes).as_flattened().try_into().unwrap()))
    }

    fn cuIpcOpenMemHandle_v2(handle: IpcHandle, _flags: u32) => u64 {
        let word = |index: usize| u64::from_le_bytes(handle.0.as_chunks().0[index]);
        valid(word(0) != std::process::id().into())?;
        let pages = Pages::open(PagesName { process: word(0) as u32, descriptor: word(1) as u32, inode: word(2) });
        Ok(place(pages.or(Err(INVALID_VALUE))?, word(3) as usize, Kind::Imported))
    }

    fn cuIpcCloseMemHandle(address: u64) { free(address, &[Kind::Imported]) }

    fn cuMemGetAllocationGranularity(_properties: &AllocationProperties, _option: u32) => usize { Ok(GRANULARITY) }

    fn cuMemAddressReserve(size: usize, align: usize, wish: u64, _flags: u64) => u64 {
        valid(size.is_multiple_of(GRANULARITY))?;
        let addresses = Addresses::reserve(size, align.max(GRANULARITY), on_host(wish) as usize).or(Err(OUT_OF_MEMORY))?;
        let start = addresses.start() | DEVICE_BIT;
        RESERVATIONS.lock().unwrap().insert(start, addresses);
        Ok(start)
    }

    fn cuMemAddressFree(address: u64, size: usize) {
        assert!(REGIONS.read().unwrap().range(address..address + size as u64).next().is_none(), "still mapped");
        assert_eq!(RESERVATIONS.lock().unwrap().remove(&address).map(|addresses| addresses.size()), Some(size));
        Ok(())
    }

    fn cuMemCreate(size: usize, properties: &AllocationProperties, _flags: u64) => Handle {
        assert_eq!(properties.location.device as usize, device::current());
        valid(size.is_multiple_of(GRANULARITY)).map(|()| add(Pages::new(size).unwrap()))
    }

    fn cuMemRelease(physical: Handle) { remove::<Pages>(physical) }

    fn cuMemExportToShareableHandle(physical: Handle, _kind: u32, _flags: u64) => i32 {
        Ok(find::<Pages>(physical).export().unwrap().into_raw_fd())
    }

    fn cuMemImportFromShareableHandle(descriptor: usize, _kind: u32) => Handle {
        Pages::import(descriptor as i32).map(add).or(Err(INVALID_VALUE))
    }

    fn cuMemMap(address: u64, size: usize, source: usize, physical: Handle, _flags: u64) {
        assert!(region_at(address).is_none(), "a mapping over another");
        in_reservation(address, size, |addresses, offset| addresses.place(offset, size, &find(physical), source))?;
        list(address, size, Kind::Mapped, None);
        Ok(())
    }

    fn cuMemUnmap(address: u64, size: usize) {
        assert_eq!(region_at(address).map(|region| region.end), Some(address + size as u64), "not one mapping");
        free(address, &[Kind::Mapped]).and(in_reservation(address, size, |addresses, offset| addresses.remove(offset, size)))
    }

    fn cuMemSetAccess(address: u64, size: usize, access: &AccessDescription, _count: usize) {
        holding(address, size)?;
        let bit = 1 << access.location.device;
        for (_, region) in REGIONS.write().unwrap().range_mut(address..address + size as u64) {
            region.users = if access.flags == 0 { region.users & !bit } else { region.users | bit };
        }
        Ok(())
    }
}

//! The two ways to have addresses and physical memory apart: the host's own pages, and a driver's.

use super::{Buffer, MemoryKind, Owner};
use crate::device::{self, status_of};
use crate::heap::Slab;
use crate::{Context, Device, Result, ensure};
use rosehip_abi::*;
use rosehip_hal::{self as hal, Protection, VirtualMemory};
use rosehip_host::os::page_size;
use rosehip_host::pages::{Addresses, Pages};
use std::os::fd::{OwnedFd, RawFd};
use std::sync::Arc;

/// Physical memory.
pub enum Backing {
    Host(Pages),
    Driver(Arc<dyn hal::Physical>),
}

pub(super) struct Reservation {
    pub start: u64,
    pub size: usize,
    addresses: Reserved,
}

enum Reserved {
    Host(Arc<Addresses>),
    Driver(Arc<dyn hal::Reservation>),
}

fn ask_driver<T>(
    device: &'static Device,
    call: impl FnOnce(&dyn VirtualMemory) -> hal::Result<T>,
) -> Result<T> {
    ensure(device.has_virtual_memory(), hipErrorNotSupported)?;
    let context = device.context()?;
    context.status(call(context.driver.virtual_memory().ok_or(hipErrorNotSupported)?))
}

/// Sizes of physical memory and of mappings are multiples of this.
pub fn granularity(device: &'static Device) -> Result<usize> {
    if device.uses_host_pages() { Ok(page_size()) } else { ask_driver(device, |driver| driver.granularity()) }
}

impl Backing {
    pub(super) fn create(device: &'static Device, size: usize) -> Result<Self> {
        if device.uses_host_pages() {
            return Pages::new(size).map(Self::Host).or(Err(hipErrorOutOfMemory));
        }
        ask_driver(device, |driver| driver.create(size)).map(Self::Driver)
    }

    pub fn import(device: &'static Device, descriptor: RawFd) -> Result<Self> {
        if device.uses_host_pages() {
            return Pages::import(descriptor).map(Self::Host).or(Err(hipErrorInvalidValue));
        }
        ask_driver(device, |driver| driver.import(descriptor)).map(Self::Driver)
    }

    pub fn export(&self) -> Result<OwnedFd> {
        match self {
            Self::Host(pages) => pages.export().map(OwnedFd::from).or(Err(hipErrorOperatingSystem)),
            Self::Driver(memory) => memory.export().map_err(status_of),
        }
    }
}

impl Reservation {
    /// HIP does not say whose the addresses are, so they are of the first device that can have some.
    pub fn new(size: usize, align: usize, wish: u64) -> Result<Self> {
        let device =
            device::all().iter().find(|device| device.has_virtual_memory()).ok_or(hipErrorNotSupported)?;
        if device.uses_host_pages() {
            let addresses = Addresses::reserve(size, align.max(page_size()), wish as usize)
                .or(Err(hipErrorOutOfMemory))?;
            return Ok(Self {
                start: addresses.start(),
                size,
                addresses: Reserved::Host(Arc::new(addresses)),
            });
        }
        let addresses = ask_driver(device, |driver| driver.reserve(size, align, wish))?;
        Ok(Self { start: addresses.address(), size, addresses: Reserved::Driver(addresses) })
    }

    /// Puts `size` bytes of `backing`, from `source`, at `address`.
    pub fn map(
        &self,
        context: &Arc<Context>,
        address: u64,
        size: usize,
        backing: &Backing,
        source: usize,
    ) -> Result<Buffer> {
        let offset = (address - self.start) as usize;
        let block = match (&self.addresses, backing) {
            (Reserved::Host(addresses), Backing::Host(pages)) => {
                let placed = addresses.place(offset, size, pages, source).or(Err(hipErrorInvalidValue))?;
                Slab::borrowed(context, placed, addresses.clone())?
            }
            (Reserved::Driver(addresses), Backing::Driver(physical)) => {
                let memory = context.status(context.driver.borrow(address..address + size as u64))?;
                context.status(addresses.map(offset, size, &**physical, source))?;
                Slab::single(context, MemoryKind::Device, memory, false)
            }
            _ => return Err(hipErrorNotSupported),
        };
        Ok(Buffer(block.publish(size, 0, Owner::Mapped)))
    }

    pub fn unmap(&self, address: u64, size: usize) -> Result {
        let offset = (address - self.start) as usize;
        match &self.addresses {
            Reserved::Host(addresses) => addresses.remove(offset, size).or(Err(hipErrorOutOfMemory)),
            Reserved::Driver(addresses) => addresses.unmap(offset, size).map_err(status_of),
        }
    }

    /// The host's pages are always readable and writable.
    pub fn protect(&self, address: u64, size: usize, device: &Device, flags: hipMemAccessFlags) -> Result {
        let Reserved::Driver(addresses) = &self.addresses else {
            return ensure(device.uses_host_pages(), hipErrorNotSupported);
        };
        let protection = match flags {
            hipMemAccessFlagsProtNone => Protection::None,
            hipMemAccessFlagsProtRead => Protection::Read,
            _ => Protection::ReadWrite,
        };
        addresses
            .protect((address - self.start) as usize, size, &*device.driver, protection)
            .map_err(status_of)
    }
}

//! Addresses and physical memory that are made apart, and mapped onto each other.

use std::any::Any;
use std::os::fd::{FromRawFd, OwnedFd, RawFd};
use std::sync::Arc;

use rosehip_hal::{Error, Protection, Result, VirtualMemory, fits};

use crate::context::{Context, SharedContext};
use crate::device::Device;
use crate::sys::*;

struct Reservation {
    address: u64,
    size: usize,
    context: Arc<Context>,
}

struct Physical {
    raw: Handle,
    context: Arc<Context>,
}

fn location(device: &Device) -> Location {
    Location { kind: LOCATION_DEVICE, device: device.raw }
}

fn properties(context: &Context, is_shareable: bool) -> AllocationProperties {
    let handle_types = if is_shareable { HANDLE_FILE_DESCRIPTOR } else { 0 };
    AllocationProperties {
        kind: ALLOCATION_PINNED,
        handle_types,
        location: location(&context.device),
        reserved: [0; 2],
    }
}

/// These calls pass the program's own numbers on, so a refusal is the program's mistake.
fn blame_caller<T>(result: Result<T>) -> Result<T> {
    if matches!(result, Err(Error::Driver { .. })) {
        Err(Error::Invalid("a size, address or handle that the driver refuses"))
    } else {
        result
    }
}

impl VirtualMemory for SharedContext {
    fn granularity(&self) -> Result<usize> {
        let properties = properties(&self.0, false);
        // SAFETY: the properties are complete.
        self.0.primary.enter(|api| unsafe { create!(api, cuMemGetAllocationGranularity(&properties, 0)) })
    }

    fn reserve(&self, size: usize, align: usize, wish: u64) -> Result<Arc<dyn rosehip_hal::Reservation>> {
        // SAFETY: the driver checks the numbers, and takes only addresses that are free.
        let address =
            self.0.primary.enter(|api| unsafe { create!(api, cuMemAddressReserve(size, align, wish, 0)) });
        Ok(Arc::new(Reservation { address: blame_caller(address)?, size, context: self.0.clone() }))
    }

    fn create(&self, size: usize) -> Result<Arc<dyn rosehip_hal::Physical>> {
        let create = |is_shareable| {
            // SAFETY: the properties are complete.
            self.0.primary.enter(|api| unsafe {
                create!(api, cuMemCreate(size, &properties(&self.0, is_shareable), 0))
            })
        };
        // HIP lets any of it be exported, which not every system can do.
        let raw = create(true).or_else(|_| create(false));
        Ok(Arc::new(Physical { raw: blame_caller(raw)?, context: self.0.clone() }))
    }

    fn import(&self, descriptor: RawFd) -> Result<Arc<dyn rosehip_hal::Physical>> {
        // SAFETY: the driver checks the descriptor, and leaves it open.
        let raw = self.0.primary.enter(|api| unsafe {
            create!(api, cuMemImportFromShareableHandle(descriptor as usize, HANDLE_FILE_DESCRIPTOR))
        });
        Ok(Arc::new(Physical { raw: blame_caller(raw)?, context: self.0.clone() }))
    }
}

impl Reservation {
    fn part(&self, offset: usize, size: usize) -> Result<u64> {
        let is_inside = fits(offset, size, self.size);
        is_inside
            .then(|| self.address + offset as u64)
            .ok_or(Error::Invalid("a range outside its reservation"))
    }
}

impl rosehip_hal::Reservation for Reservation {
    fn address(&self) -> u64 {
        self.address
    }

    fn map(
        &self,
        offset: usize,
        size: usize,
        physical: &dyn rosehip_hal::Physical,
        physical_offset: usize,
    ) -> Result<()> {
        let physical = (physical as &dyn Any).downcast_ref::<Physical>();
        let Physical { raw, context } = physical.ok_or(Error::Invalid("memory of another driver"))?;
        let address = self.part(offset, size)?;
        // SAFETY: the addresses are ours, and the driver checks the rest.
        blame_caller(
            context
                .primary
                .enter(|api| unsafe { call!(api, cuMemMap(address, size, physical_offset, *raw, 0)) }),
        )
    }

    fn unmap(&self, offset: usize, size: usize) -> Result<()> {
        let address = self.part(offset, size)?;
        // SAFETY: the addresses are ours, and the caller has waited for the commands that use them.
        blame_caller(self.context.primary.enter(|api| unsafe { call!(api, cuMemUnmap(address, size)) }))
    }

    fn protect(
        &self,
        offset: usize,
        size: usize,
        device: &dyn rosehip_hal::Device,
        protection: Protection,
    ) -> Result<()> {
        let device = Device::of(device).ok_or(Error::Unsupported("another driver's memory"))?;
        let flags = match protection {
            Protection::None => 0,
            Protection::Read => 1,
            Protection::ReadWrite => 3,
        };
        let (address, access) =
            (self.part(offset, size)?, AccessDescription { location: location(device), flags });
        // SAFETY: the addresses are ours, and there is one description.
        blame_caller(
            self.context
                .primary
                .enter(|api| unsafe { call!(api, cuMemSetAccess(address, size, &access, 1)) }),
        )
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        // SAFETY: this is the range that was reserved.
        self.context.primary.release(|api| unsafe { call!(api, cuMemAddressFree(self.address, self.size)) });
    }
}

impl rosehip_hal::Physical for Physical {
    fn export(&self) -> Result<OwnedFd> {
        // SAFETY: the handle is live, and the new descriptor is nobody else's.
        blame_caller(self.context.primary.enter(|api| unsafe {
            create!(api, cuMemExportToShareableHandle(self.raw, HANDLE_FILE_DESCRIPTOR, 0))
                .map(|descriptor| OwnedFd::from_raw_fd(descriptor))
        }))
    }
}

impl Drop for Physical {
    fn drop(&mut self) {
        // SAFETY: the handle is ours. The driver keeps the memory for as long as it is mapped.
        self.context.primary.release(|api| unsafe { call!(api, cuMemRelease(self.raw)) });
    }
}

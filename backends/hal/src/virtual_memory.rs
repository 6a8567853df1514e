//! Device memory whose addresses and pages are made apart. A size or offset that the driver refuses is
//! [`crate::Error::Invalid`].

use std::any::Any;
use std::os::fd::{OwnedFd, RawFd};
use std::sync::Arc;

use crate::{Device, Result};

pub trait VirtualMemory {
    /// Every size, offset and address is a multiple of this.
    fn granularity(&self) -> Result<usize>;

    /// The range is at `wish` if that is free. It serves every device of the driver.
    fn reserve(&self, size: usize, align: usize, wish: u64) -> Result<Arc<dyn Reservation>>;

    fn create(&self, size: usize) -> Result<Arc<dyn Physical>>;

    /// Opens a [`Physical::export`] of any process. The descriptor stays the caller's.
    fn import(&self, descriptor: RawFd) -> Result<Arc<dyn Physical>>;
}

/// Addresses that are kept from other use. Nothing may be mapped there when it is dropped.
pub trait Reservation: Send + Sync {
    fn address(&self) -> u64;

    /// The mapping keeps the memory. No device reaches it before [`Self::protect`].
    fn map(&self, offset: usize, size: usize, physical: &dyn Physical, physical_offset: usize) -> Result<()>;

    /// Removes one whole mapping, which no queued command uses.
    fn unmap(&self, offset: usize, size: usize) -> Result<()>;

    /// Says what `device` may do with whole mappings.
    fn protect(&self, offset: usize, size: usize, device: &dyn Device, protection: Protection) -> Result<()>;
}

/// Device memory that has no address of its own.
pub trait Physical: Any + Send + Sync {
    fn export(&self) -> Result<OwnedFd>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protection {
    None,
    Read,
    ReadWrite,
}

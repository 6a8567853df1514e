//! Memory on pages that other processes can map. Where the driver shares memory itself, the pages hold only its
//! handle, which is too long for HIP's to carry along with an offset.

use super::{Allocation, Buffer, MemoryKind, Owner};
use crate::heap::Slab;
use crate::{Context, Result, ensure};
use rosehip_abi::*;
use rosehip_host::os::page_size;
use rosehip_host::pages::{Addresses, Pages};
use std::sync::Arc;

impl Allocation {
    /// The pages that hold it, and its offset in them. The first time for a slab, this waits for the device and
    /// moves the slab onto such pages.
    pub(crate) fn shared_pages(&self) -> Result<(&Pages, usize)> {
        let slab = &self.slab;
        if slab.shared.get().is_none() && slab.context.info().capabilities.exports_memory {
            let handle = slab.context.status(slab.memory.as_deref().ok_or(hipErrorInvalidValue)?.export())?;
            let _made_meanwhile = slab.shared.set(Pages::holding(&handle).or(Err(hipErrorMapFailed))?);
        }
        if slab.shared.get().is_none() {
            ensure(slab.context.device.uses_host_pages(), hipErrorNotSupported)?;
            self.wait_for_users()?;
            slab.context.while_idle(|| {
                let _no_host_access = slab.moving.write();
                if slab.shared.get().is_none() {
                    let pages = Pages::adopt(slab.memory.as_deref().ok_or(hipErrorInvalidValue)?);
                    slab.shared.set(pages.or(Err(hipErrorMapFailed))?).or(Err(hipErrorMapFailed))?;
                }
                Ok(())
            })?;
        }
        Ok((slab.shared.get().ok_or(hipErrorMapFailed)?, (self.address - slab.base) as usize))
    }
}

impl Buffer {
    /// Maps `size` bytes of another process's pages.
    pub(crate) fn imported(
        context: &Arc<Context>,
        pages: &Pages,
        offset: usize,
        size: usize,
    ) -> Result<Self> {
        if context.info().capabilities.exports_memory {
            let handle = pages.start().or(Err(hipErrorInvalidHandle))?;
            let memory = context.status(context.driver.import(&handle, offset, size))?;
            return Ok(Self(Slab::single(context, MemoryKind::Device, memory, false).publish(
                size,
                0,
                Owner::Imported,
            )));
        }
        let (page, slack) = (page_size(), offset % page_size());
        ensure((1..=pages.size()).contains(&size), hipErrorInvalidValue)?;
        let whole = (slack + size).next_multiple_of(page);
        let addresses = Addresses::reserve(whole, page, 0).or(Err(hipErrorOutOfMemory))?;
        let placed =
            addresses.place(0, whole, pages, offset - slack).ok().and_then(|range| range.get(slack, size));
        let block = Slab::borrowed(context, placed.ok_or(hipErrorInvalidValue)?, Arc::new(addresses))?;
        Ok(Self(block.publish(size, 0, Owner::Imported)))
    }

    /// Ends the allocation now, and gives up the bytes after the work that is queued.
    pub(crate) fn free_later(self) {
        self.context().release_later(self.withdraw());
    }
}

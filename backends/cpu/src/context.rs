//! An open context, and its memory.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use rosehip_hal::support::{Budget, Charge};
use rosehip_hal::{self as hal, Error, HostRange, MemoryKind, Priority, Result, Source};
use rosehip_host::pages::Anonymous;
use rosehip_ir::Interface;

use crate::device::Device;
use crate::kernel::Kernel;
use crate::queue::Queue;
use crate::sequence::Sequence;

pub struct Context {
    device: Arc<Device>,
    budget: Budget,
    lost: Arc<AtomicBool>,
}

impl Context {
    pub fn new(device: Arc<Device>) -> Self {
        Self { budget: Budget::new(device.info.limits.memory), lost: Arc::default(), device }
    }
}

impl hal::Context for Context {
    fn allocate(&self, kind: MemoryKind, size: usize) -> Result<Arc<dyn hal::Memory>> {
        if size as u64 > self.device.info.limits.allocation {
            return Err(Error::OutOfMemory);
        }
        let charge = (kind == MemoryKind::Device).then(|| self.budget.charge(size as u64)).transpose()?;
        let pages = Anonymous::new(size).map_err(|_| Error::OutOfMemory)?;
        // SAFETY: the pages last as long as the memory.
        let range = unsafe { HostRange::new(pages.start() as *mut u8, size) };
        Ok(Arc::new(Memory { range, context: self.lost.clone(), _owned: Some((pages, charge)) }))
    }

    fn register(&self, range: HostRange<'static>) -> Result<Arc<dyn hal::Memory>> {
        Ok(Arc::new(Memory { range, context: self.lost.clone(), _owned: None }))
    }

    fn create_queue(&self, _: Priority) -> Result<Box<dyn hal::Queue>> {
        Ok(Box::new(Queue(Sequence::new(self.lost.clone()))))
    }

    fn build(&self, source: Source<'_>, interface: &Interface) -> Result<Arc<dyn hal::Kernel>> {
        Ok(Arc::new(match source {
            Source::Code(code) => Kernel::load(&self.device.object_of(code)?, interface)?,
            Source::Binary(object) => Kernel::load(object, interface)?,
        }))
    }
}

pub struct Memory {
    range: HostRange<'static>,
    /// Its context's flag of loss, which tells that context from others.
    pub context: Arc<AtomicBool>,
    _owned: Option<(Anonymous, Option<Charge>)>,
}

impl hal::Memory for Memory {
    fn address(&self) -> u64 {
        self.range.address()
    }

    fn size(&self) -> usize {
        self.range.len()
    }

    fn host(&self) -> Option<HostRange<'_>> {
        Some(self.range)
    }
}

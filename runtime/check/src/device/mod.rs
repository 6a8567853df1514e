//! Our CPU device as a checked program sees it: like a GPU, whose memory the host cannot touch.

mod queue;

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use rosehip_hal::{
    self as hal, Capabilities, DeviceInfo, Error, HostRange, MemoryKind, Priority, Result, Source,
};
use rosehip_ir::{Code, Interface};

use crate::allocations::{self, Allocation};
use crate::launch;

pub struct Device {
    cpu: Arc<dyn hal::Device>,
    info: DeviceInfo,
    /// The bytes of device memory that are allocated.
    used: Arc<AtomicU64>,
}

impl Device {
    pub fn around(cpu: Arc<dyn hal::Device>) -> Self {
        let plain = cpu.info().clone();
        let capabilities = Capabilities {
            host_accessible_device_memory: false,
            register_host_memory: false,
            pins_host_memory: true,
            ..plain.capabilities
        };
        Self { cpu, info: DeviceInfo { capabilities, ..plain }, used: Arc::default() }
    }
}

impl hal::Device for Device {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn open(self: Arc<Self>) -> Result<Arc<dyn hal::Context>> {
        Ok(Arc::new(Context { cpu: self.cpu.clone().open()?, device: self }))
    }

    fn can_access(&self, _: &dyn hal::Device) -> bool {
        true
    }

    fn compile(&self, code: &Code, interface: &Interface) -> Result<Option<Vec<u8>>> {
        self.cpu.compile(code, interface)
    }
}

struct Context {
    cpu: Arc<dyn hal::Context>,
    device: Arc<Device>,
}

impl hal::Context for Context {
    fn allocate(&self, kind: MemoryKind, size: usize) -> Result<Arc<dyn hal::Memory>> {
        let allocation = allocations::allocate(kind, size as u64).ok_or(Error::OutOfMemory)?;
        let memory = Memory(allocation, self.device.used.clone());
        let used = memory.1.fetch_add(memory.charge(), Relaxed) + memory.charge();
        if used > self.device.info.limits.memory { Err(Error::OutOfMemory) } else { Ok(Arc::new(memory)) }
    }

    fn register(&self, range: HostRange<'static>) -> Result<Arc<dyn hal::Memory>> {
        let allocation = allocations::register(range.address()..range.address() + range.len() as u64);
        let allocation = allocation.ok_or(Error::Unsupported("memory that is registered already"))?;
        Ok(Arc::new(Memory(allocation, self.device.used.clone())))
    }

    /// The runtime does not pool the checker's memory, and so does not count it.
    fn free_memory_at_start(&self) -> Option<u64> {
        Some(self.device.info.limits.memory.saturating_sub(self.device.used.load(Relaxed)))
    }

    fn create_queue(&self, priority: Priority) -> Result<Box<dyn hal::Queue>> {
        Ok(Box::new(queue::Queue::around(self.cpu.create_queue(priority)?)))
    }

    fn build(&self, source: Source<'_>, interface: &Interface) -> Result<Arc<dyn hal::Kernel>> {
        let checks =
            *interface.checks.clone().ok_or(Error::Invalid("a kernel that was not built for the checker"))?;
        Ok(Arc::new(Kernel { cpu: self.cpu.build(source, interface)?, checks, labelled: OnceLock::new() }))
    }
}

/// An allocation, and its device's count of the bytes in use.
struct Memory(Arc<Allocation>, Arc<AtomicU64>);

impl Memory {
    fn charge(&self) -> u64 {
        if self.0.kind == MemoryKind::Device { self.0.range.end - self.0.range.start } else { 0 }
    }
}

impl hal::Memory for Memory {
    fn address(&self) -> u64 {
        self.0.range.start
    }

    fn size(&self) -> usize {
        (self.0.range.end - self.0.range.start) as usize
    }

    fn host(&self) -> Option<HostRange<'_>> {
        // SAFETY: any other memory is at its own addresses for as long as it lasts.
        (self.0.kind != MemoryKind::Device)
            .then(|| unsafe { HostRange::new(self.address() as *mut u8, self.size()) })
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        self.1.fetch_sub(self.charge(), Relaxed);
        self.0.release();
    }
}

struct Kernel {
    cpu: Arc<dyn hal::Kernel>,
    checks: rosehip_ir::check::Checks,
    labelled: OnceLock<Arc<launch::Kernel>>,
}

impl hal::Kernel for Kernel {
    fn info(&self) -> hal::KernelInfo {
        self.cpu.info()
    }

    fn label(&self, symbol: &str) {
        self.cpu.label(symbol);
        self.labelled.get_or_init(|| Arc::new(launch::Kernel::new(self.checks.clone(), symbol)));
    }

    fn binary(&self) -> Result<Option<Vec<u8>>> {
        self.cpu.binary()
    }
}

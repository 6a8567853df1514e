//! The memory that kernels `malloc` from.

use crate::heap::Buffer;
use crate::lock::{Mutex, rank};
use crate::{Context, Result, valid};
use rosehip_hal::MemoryKind;
use std::sync::Arc;

#[derive(Default)]
struct KernelHeap(Mutex<rank::HiddenArgument, Option<Buffer>>);

impl Context {
    /// The heap's address. It is made on first use.
    pub(super) fn kernel_heap(self: &Arc<Self>) -> Result<u64> {
        let mut slot = self.part::<KernelHeap>().0.lock();
        if let Some(heap) = &*slot {
            return Ok(heap.address);
        }
        let size = self.limits().heap.max(4096);
        let heap = Buffer::zeroed(self, MemoryKind::Device, size)?;
        heap.write(0, &(size as u64).to_le_bytes())?;
        Ok(slot.insert(heap).address)
    }

    /// Fails if the heap is in use at another size, since kernels may hold pointers into it.
    pub(crate) fn resize_kernel_heap(&self, size: usize) -> Result {
        let heap = self.part::<KernelHeap>().0.lock();
        let mut limits = self.limits.lock();
        valid(heap.is_none() || size == limits.heap).map(|()| limits.heap = size)
    }

    pub(crate) fn close_kernel_heap(&self) {
        self.part::<KernelHeap>().0.lock().take();
    }
}

//! What changes a whole context, and so reaches into every layer: setting its limits, and resetting it.

use crate::{Context, Device, EVENTS, Result, graph, memory, stream, texture, valid};
use rosehip_abi::*;
use std::sync::Arc;
use std::sync::atomic::Ordering;

/// The largest call stack of one device thread.
const MAX_STACK: usize = 128 << 10;

impl Device {
    /// Waits for the device's work, then releases all that it holds. The next use starts afresh.
    pub fn reset(&self) {
        self.take_context().inspect(close);
        self.flags.store(hipDeviceScheduleAuto, Ordering::Relaxed);
    }
}

/// Refuses new work, waits for the old, and lets go of every child.
fn close(context: &Arc<Context>) {
    context.mark_closed();
    context.close_streams();
    if context.lent_to_peers.load(Ordering::Relaxed) {
        let _theirs_to_report = stream::wait_for_all_devices();
    }
    graph::destroy_all(context.device);
    EVENTS.remove_if(|event| Arc::ptr_eq(&event.context, context));
    texture::destroy_all(context);
    context.loaded().clear();
    context.close_kernel_heap();
    memory::free_all(context);
}

impl Context {
    pub fn set_limit(&self, limit: hipLimit_t, value: usize) -> Result {
        let fits = value as u64 <= self.info().limits.allocation;
        match limit {
            hipLimitStackSize => {
                valid(value <= MAX_STACK)?;
                self.synchronize()?;
                self.limits.lock().stack = value.next_multiple_of(16);
                self.loaded().forget_kernels();
            }
            hipLimitPrintfFifoSize => self.limits.lock().printf = valid(fits).map(|()| value.max(4096))?,
            hipLimitMallocHeapSize => valid(fits).and_then(|()| self.resize_kernel_heap(value))?,
            _ => return Err(hipErrorUnsupportedLimit),
        }
        Ok(())
    }
}

//! Sequences of launches that repeat, kept as the command buffers of `cl_khr_command_buffer`.
//!
//! The extension is provisional, but these five calls have had one form since its first revision.

use std::ptr;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use opencl_sys::*;
use rosehip_hal::support::{Sequence, Shape};
use rosehip_hal::{Launch, Result};

use crate::api::Handle;
use crate::context::Context;
use crate::kernel::Kernel;
use crate::queue::RawQueue;

/// The fields are in the order in which they are released.
pub struct Recording {
    /// It is made when the launches first come again, and a driver that refuses is not asked twice.
    buffer: Option<Result<Handle>>,
    sequence: Sequence,
    queue: RawQueue,
    context: Arc<Context>,
}

impl Recording {
    pub fn new(context: &Arc<Context>, queue: &RawQueue, launches: &[Launch<'_>]) -> Result<Self> {
        let generation = context.generation.load(Ordering::Acquire);
        let sequence =
            Sequence::new(launches, generation, |launch| Ok(Kernel::of(launch.kernel, context)?.id))?;
        Ok(Self { buffer: None, sequence, queue: queue.clone(), context: context.clone() })
    }

    pub fn holds(&self, queue: &RawQueue, launches: &[Launch<'_>]) -> bool {
        let (context, generation) = (&self.context, self.context.generation.load(Ordering::Acquire));
        self.queue.raw() == queue.raw()
            && self.sequence.is(launches, generation, |launch| Ok(Kernel::of(launch.kernel, context)?.id))
    }

    /// Submits the launches, which it holds, as one command. Some drivers refuse while the last one is running.
    pub fn replay(&mut self, launches: &[Launch<'_>]) -> Result<()> {
        let buffer = self.buffer.get_or_insert_with(|| record(&self.context, &self.queue, launches));
        let (buffer, api) = (buffer.as_ref().map_err(Clone::clone)?.raw, self.context.api);
        // SAFETY: the buffer is finalised, and goes to the queue that it was made for.
        unsafe {
            call!(api, extension clEnqueueCommandBufferKHR(0, ptr::null_mut(), buffer, 0, ptr::null(), ptr::null_mut()))
        }
    }
}

fn record(context: &Arc<Context>, queue: &RawQueue, launches: &[Launch<'_>]) -> Result<Handle> {
    let api = context.api;
    let flags = context.adapter.command_buffer_flags.unwrap_or_default();
    let properties = [CL_COMMAND_BUFFER_FLAGS_KHR, flags, 0];
    // SAFETY: the queue is live, the properties end with zero, and the new buffer is ours.
    let buffer = unsafe {
        let raw = create!(api, extension clCreateCommandBufferKHR(1, &queue.raw(), properties.as_ptr()))?;
        Handle::new(raw, api.extensions.clReleaseCommandBufferKHR)
    };
    let mut previous = None;
    for launch in launches {
        let kernel = &Kernel::of(launch.kernel, context)?.raw;
        let (count, after) = previous.as_ref().map_or((0, ptr::null()), |point| (1, ptr::from_ref(point)));
        let mut point = 0;
        // SAFETY: the kernel is as `submit` promises, and the sync point is this buffer's.
        let append = |dimensions, global, local| unsafe {
            call!(api, extension clCommandNDRangeKernelKHR(
                buffer.raw, ptr::null_mut(), ptr::null(), kernel.kernel.raw, dimensions, ptr::null(), global, local,
                count, after, &mut point, ptr::null_mut(),
            ))
        };
        kernel.submit(context, launch.arguments, Shape::of(launch), append)?;
        previous = Some(point);
    }
    // SAFETY: the buffer is live.
    unsafe { call!(api, extension clFinalizeCommandBufferKHR(buffer.raw)) }.map(|()| buffer)
}

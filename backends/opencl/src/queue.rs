//! Command queues.

use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;

use opencl_sys::*;
use rosehip_hal::support::Shape;
use rosehip_hal::{Extent, Launch, Place, Priority, Result, Strided};
use rosehip_host::os::{self, in_drop};

use crate::allocations::Launches;
use crate::api::{Api, Handle, twice};
use crate::context::Context;
use crate::event::{Event, Gate, Marker, Time, failed_wait};
use crate::kernel::Kernel;
use crate::svm::{Commands, Uses};
use crate::transfer::Transfers;

/// A `cl_command_queue` that does not keep its context alive, so that the context can own some.
#[derive(Clone)]
pub struct RawQueue {
    api: &'static Api,
    handle: Arc<Handle>,
}

impl RawQueue {
    pub fn new(context: &Context, priority: Priority) -> Result<Self> {
        let (api, device) = (context.api, &context.device);
        let profiling = if context.clock.is_some() { 0 } else { CL_QUEUE_PROFILING_ENABLE };
        let mut properties = [CL_QUEUE_PROPERTIES.into(), profiling, 0, 0, 0];
        if device.info.capabilities.queue_priorities {
            properties[2] = CL_QUEUE_PRIORITY_KHR;
            properties[3] = u64::from(match priority {
                Priority::High => CL_QUEUE_PRIORITY_HIGH_KHR,
                Priority::Normal => CL_QUEUE_PRIORITY_MED_KHR,
                Priority::Low => CL_QUEUE_PRIORITY_LOW_KHR,
            });
        }
        // SAFETY: the handles are live, the properties end with zero, and the new queue is ours.
        unsafe {
            let raw = create!(
                api,
                clCreateCommandQueueWithProperties(context.handle.raw, device.raw, properties.as_ptr())
            )?;
            Ok(Self { api, handle: Arc::new(Handle::new(raw, (*api.table).clReleaseCommandQueue)) })
        }
    }

    pub fn raw(&self) -> cl_command_queue {
        self.handle.raw
    }

    /// Nothing need start before this. The commands are queued whatever it returns, so a failure that lasts is left
    /// for the next wait to report.
    pub fn flush(&self) {
        // SAFETY: the queue is live.
        let flush = || unsafe { call!(self.api, clFlush(self.raw())) };
        let _ = twice(flush);
    }

    pub fn finish(&self) -> Result<()> {
        // SAFETY: the queue is live.
        unsafe { call!(self.api, clFinish(self.raw())) }.map_err(failed_wait)
    }

    /// Waits for the queue, and returns eight bytes of `buffer`.
    pub fn read_word(&self, buffer: &Handle, offset: usize) -> Result<u64> {
        let mut word = 0u64;
        let (out, list, event) = ((&raw mut word).cast(), ptr::null(), ptr::null_mut());
        // SAFETY: the read blocks, and fills the eight bytes of `word`.
        unsafe {
            call!(
                self.api,
                clEnqueueReadBuffer(self.raw(), buffer.raw, CL_TRUE, offset, 8, out, 0, list, event)
            )
        }?;
        Ok(word)
    }

    /// Runs `enqueue`, which stores an event through its argument, and flushes so that others may wait for that.
    pub fn with_event(&self, enqueue: impl FnOnce(&mut cl_event) -> Result<()>) -> Result<Event> {
        let mut raw = ptr::null_mut();
        enqueue(&mut raw)?;
        self.flush();
        // SAFETY: the call succeeded, so the event is ours.
        Ok(unsafe { Event::new(self.api, raw) })
    }

    pub fn plain_marker(&self) -> Result<Event> {
        // SAFETY: the queue is live.
        self.with_event(|event| unsafe {
            call!(self.api, clEnqueueMarkerWithWaitList(self.raw(), 0, ptr::null(), event))
        })
    }

    fn barrier(&self, event: &Event) -> Result<()> {
        // SAFETY: the queue and the event are live.
        unsafe { call!(self.api, clEnqueueBarrierWithWaitList(self.raw(), 1, &event.raw(), ptr::null_mut())) }
    }
}

impl Commands for RawQueue {
    type Event = Arc<Event>;

    fn id(&self) -> usize {
        self.raw() as usize
    }

    fn map(&self, address: u64, size: usize) -> Result<Arc<Event>> {
        let (flags, pointer) = (CL_MAP_READ | CL_MAP_WRITE, address as *mut c_void);
        // SAFETY: the range is one live SVM allocation.
        let map = |event: &mut _| unsafe {
            call!(
                self.api,
                clEnqueueSVMMap(self.raw(), CL_FALSE, flags, pointer, size, 0, ptr::null(), event)
            )
        };
        self.with_event(map).map(Arc::new)
    }

    fn unmap(&self, address: u64) -> Result<Arc<Event>> {
        // SAFETY: the address is that of a mapped SVM allocation.
        let unmap = |event: &mut _| unsafe {
            call!(self.api, clEnqueueSVMUnmap(self.raw(), address as *mut c_void, 0, ptr::null(), event))
        };
        self.with_event(unmap).map(Arc::new)
    }

    fn marker(&self) -> Result<Arc<Event>> {
        self.plain_marker().map(Arc::new)
    }

    fn wait_for(&self, event: &Arc<Event>) -> Result<()> {
        self.barrier(event)
    }

    fn block_on(event: &Arc<Event>) -> Result<()> {
        event.wait()
    }
}

/// A queue as the runtime holds it.
pub struct Queue {
    raw: RawQueue,
    launches: Option<Arc<Launches>>,
    context: Arc<Context>,
}

impl Queue {
    pub fn new(context: &Arc<Context>, priority: Priority) -> Result<Self> {
        let raw = RawQueue::new(context, priority)?;
        let launches = context.allocations.as_ref().map(|allocations| allocations.add_queue(&raw));
        Ok(Self { raw, launches, context: context.clone() })
    }

    /// Enqueues commands that touch `uses`, and starts them.
    #[inline]
    fn submit(
        &self,
        uses: Uses<impl Iterator<Item = u64>>,
        enqueue: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        os::on_big_stack(|| {
            match &self.context.tracker {
                Some(tracker) => tracker.submit(&self.raw, uses, enqueue)?,
                None => enqueue()?,
            }
            if !self.context.device.starts_eagerly {
                self.raw.flush();
            }
            Ok(())
        })?
    }

    fn transfer(
        &self,
        places: &[Place<'_>],
        enqueue: impl FnOnce(Transfers<'_>) -> Result<()>,
    ) -> Result<()> {
        let addresses = places.iter().map(|place| match *place {
            Place::Memory(memory, _) => memory.address(),
            Place::Host(range) => range.address(),
        });
        self.submit(Uses::These(addresses), || {
            enqueue(Transfers { context: &self.context, queue: &self.raw })
        })
    }

    /// Hands coarse-grain memory back to the host once the earlier commands are done.
    fn return_memory(&self) -> Result<()> {
        self.context.tracker.as_ref().map_or(Ok(()), |tracker| tracker.release(&self.raw))
    }
}

impl rosehip_hal::Queue for Queue {
    fn launch(&self, launch: &Launch<'_>) -> Result<()> {
        let kernel = Kernel::of(launch.kernel, &self.context)?;
        let (kernel, context, shape) = (&kernel.raw, &*self.context, Shape::of(launch));
        let pointers = || kernel.binder.pointers(launch.arguments);
        let declared =
            context.allocations.as_ref().map(|all| all.declare(kernel.indirect_access, pointers()));
        let declared = declared.as_ref();
        let uses =
            if declared.is_some_and(|it| it.is_everything) { Uses::All } else { Uses::These(pointers()) };
        self.submit(uses, || kernel.enqueue(context, &self.raw, launch.arguments, shape, declared, None))?;
        declared.zip(self.launches.as_ref()).inspect(|(declared, launches)| declared.count_launch(launches));
        Ok(())
    }

    fn copy_strided(&self, to: Strided<'_>, from: Strided<'_>, extent: Extent) -> Result<()> {
        self.transfer(&[to.place, from.place], |transfers| transfers.copy_strided(to, from, extent))
    }

    fn fill_strided(&self, to: Strided<'_>, pattern: &[u8], extent: Extent) -> Result<()> {
        self.transfer(&[to.place], |transfers| transfers.fill(to, pattern, extent))
    }

    fn marker(&self, timed: bool) -> Result<Arc<dyn rosehip_hal::Marker>> {
        os::on_big_stack(|| {
            self.return_memory()?;
            let (event, time) = match &self.context.clock {
                _ if !timed => (self.raw.plain_marker()?, Time::None),
                None => (self.raw.plain_marker()?, Time::Profiled),
                Some(clock) => {
                    let (event, word) = clock.stamp(&self.context, &self.raw)?;
                    (event, Time::Stamped(word))
                }
            };
            Ok(Arc::new(Marker { event: Arc::new(event), time, context: self.context.clone() }) as _)
        })?
    }

    fn wait_for(&self, marker: &dyn rosehip_hal::Marker) -> Result<()> {
        let marker = Marker::of(marker, &self.context)?;
        os::on_big_stack(|| self.raw.barrier(&marker.event))?
    }

    fn gate(&self) -> Result<Box<dyn rosehip_hal::Gate>> {
        os::on_big_stack(|| {
            let gate = Gate::new(&self.context)?;
            self.raw.barrier(&gate.event)?;
            Ok(Box::new(gate) as _)
        })?
    }

    fn finish(&self) -> Result<()> {
        os::on_big_stack(|| {
            // The commands must be over when this returns, even with an error.
            let returned = self.return_memory();
            let wait = || self.raw.finish();
            self.launches.as_ref().map_or_else(wait, |launches| launches.finish(wait)).and(returned)
        })?
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        if let Some(tracker) = &self.context.tracker {
            in_drop(|| tracker.retire(&self.raw));
        }
        if let Some((allocations, launches)) = self.context.allocations.as_ref().zip(self.launches.take()) {
            in_drop(|| allocations.remove_queue(&launches));
        }
    }
}

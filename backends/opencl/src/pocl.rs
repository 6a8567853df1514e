//! What PoCL's CPU device needs beyond the specification.

use std::sync::Mutex;

use opencl_sys::*;
use rosehip_hal::Result;
use rosehip_hal::support::{Shape, lock};
use rosehip_host::os;
use rosehip_ir::Interface;
use rosehip_loader::Lender;

use crate::api;
use crate::context::Context;
use crate::queue::RawQueue;

/// PoCL makes other code for a grid with more threads than this along some axis.
const SMALL_GRID: u64 = 65535;

/// Its compiler ends the process if a write fails, and even a small kernel takes files of nearly a megabyte.
pub fn can_write_its_files() -> bool {
    os::limit(libc::RLIMIT_FSIZE).is_none_or(|bytes| bytes >= 1 << 20)
}

/// The largest block of a kernel. PoCL keeps the private memory of a whole block on one stack, and does not check.
pub fn most_threads(interface: &Interface) -> u32 {
    // The margin is for padding, and for the values that live across barriers.
    let each = interface.private_size as usize * 9 / 8 + 1024;
    (rosehip_loader::pocl_stack_size() / each).try_into().unwrap_or(u32::MAX)
}

/// The shapes for which PoCL has made a library of one kernel: each block size, and whether the grid was small.
#[derive(Default)]
pub struct Libraries(Mutex<Vec<([u32; 3], bool)>>);

impl Libraries {
    /// Runs `enqueue`, which stores its launch's event if it is given a place. If PoCL must open a library for that
    /// launch, this sees to it that it can, even when the caller is a plug-in's constructor.
    pub fn launch(
        &self,
        context: &Context,
        queue: &RawQueue,
        shape: Shape,
        event: Option<&mut cl_event>,
        enqueue: impl FnOnce(Option<&mut cl_event>) -> Result<()>,
    ) -> Result<()> {
        let is_small = |axis: usize| u64::from(shape.grid[axis]) * u64::from(shape.block[axis]) < SMALL_GRID;
        let form = (shape.block, (0..3).all(is_small));
        if lock(&self.0).contains(&form) {
            return enqueue(event);
        }
        let lender = Lender::start();
        match event {
            Some(event) => {
                enqueue(Some(event))?;
                queue.flush();
                lender.serve_until(|| has_started(context, *event));
            }
            None => {
                let event = queue.with_event(|event| enqueue(Some(event)))?;
                lender.serve_until(|| has_started(context, event.raw()));
            }
        }
        lock(&self.0).push(form);
        Ok(())
    }
}

fn has_started(context: &Context, event: cl_event) -> bool {
    // SAFETY: the caller holds the event, and `value` passes a buffer of the size that it says.
    let query = |size, out, needed| unsafe {
        call!(context.api, clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, size, out, needed))
    };
    !api::value::<cl_int>(query).is_ok_and(|status| status > CL_RUNNING)
}

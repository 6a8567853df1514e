//! Large copies between pageable memory and a discrete GPU, on several threads. Each has a lane: a queue and two
//! pinned buffers, one of which it copies on the host while the device copies the other.

use super::Transfer;
use crate::lock::{Mutex, rank};
use crate::{Context, Result};
use rosehip_abi::*;
use rosehip_hal::{self as hal, HostRange, Marker, Memory, MemoryKind, Place, Priority, Queue};
use rosehip_host::bulk::{BYTES_PER_THREAD, CHUNK, Chunks, MAX_THREADS, share};
use std::sync::Arc;

/// The lanes that no copy is using.
#[derive(Default)]
struct Stages(Mutex<rank::Leaf, Vec<Lane>>);

struct Lane {
    queue: Box<dyn Queue>,
    /// Two chunks.
    pinned: Arc<dyn Memory>,
}

/// The copy, which has no gaps, is a large one between pageable memory and this device.
pub(super) fn suits(transfer: &Transfer, context: &Context) -> bool {
    let Transfer { to, from, .. } = transfer;
    let (host, device) = if from.is_pageable() { (from, to) } else { (to, from) };
    // With one thread, a driver does as well.
    from.span >= 2 * BYTES_PER_THREAD
        && host.is_pageable()
        && hal::checker::installed().is_none()
        && device.is_device_memory()
        && device.strided(context).is_some()
}

/// Does a copy that [`suits`], and returns when it is complete.
pub(super) fn copy(transfer: &Transfer, context: &Context) -> Result {
    let upload = transfer.from.is_pageable();
    let (host, device) = if upload { (&transfer.from, &transfer.to) } else { (&transfer.to, &transfer.from) };
    let (host, device) = host.host().zip(device.strided(context)).ok_or(hipErrorInvalidValue)?;
    let Place::Memory(memory, start) = device.place else { return Err(hipErrorInvalidValue) };
    share(host.len(), |chunks| {
        let spare = context.part::<Stages>().0.lock().pop();
        let lane = context.status(spare.map_or_else(|| Lane::new(context), Ok))?;
        let outcome = lane.copy(chunks, host, (memory, start), upload).and(lane.queue.finish());
        let mut lanes = context.part::<Stages>().0.lock();
        if lanes.len() < MAX_THREADS {
            lanes.push(lane);
        }
        context.status(outcome)
    })
}

impl Lane {
    fn new(context: &Context) -> hal::Result<Self> {
        let queue = context.driver.create_queue(Priority::Normal)?;
        Ok(Self { queue, pinned: context.driver.allocate(MemoryKind::Host, 2 * CHUNK)? })
    }

    fn copy(
        &self,
        chunks: &Chunks,
        host: HostRange,
        device: (&dyn Memory, usize),
        upload: bool,
    ) -> hal::Result<()> {
        // The chunk on its way: its marker, and its bytes in pageable and in pinned memory.
        let mut moving: Option<(Arc<dyn Marker>, HostRange, HostRange)> = None;
        let land = |(marker, pageable, pinned): (Arc<dyn Marker>, HostRange, HostRange)| {
            marker.wait().inspect(|()| {
                if !upload {
                    pageable.copy_from(pinned);
                }
            })
        };
        for ((offset, size), half) in chunks.zip([0, CHUNK].into_iter().cycle()) {
            let ranges =
                host.get(offset, size).zip(self.pinned.host().and_then(|pinned| pinned.get(half, size)));
            let (pageable, pinned) = ranges.ok_or(hal::Error::Invalid("a chunk outside its memory"))?;
            let (stage, target) =
                (Place::Memory(&*self.pinned, half), Place::Memory(device.0, device.1 + offset));
            if upload {
                pinned.copy_from(pageable);
                self.queue.copy(target, stage, size)?;
            } else {
                self.queue.copy(stage, target, size)?;
            }
            moving.replace((self.queue.marker(false)?, pageable, pinned)).map_or(Ok(()), land)?;
        }
        moving.map_or(Ok(()), land)
    }
}

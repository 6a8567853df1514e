//! Queues: one immediate command list each.

use std::sync::Arc;

use rosehip_hal::support::{Shape, lock};
use rosehip_hal::{Extent, Launch, Priority, Result, Strided};
use rosehip_host::os::{self, in_drop};

use crate::context::Context;
use crate::event::Marker;
use crate::kernel::{Kernel, Mode};
use crate::lane::{Gate, Lane, Latch, SharedLane};
use crate::recording::Recording;
use crate::transfer::{self, Transfers};

/// The fields are in the order in which they are released.
pub struct Queue {
    lane: SharedLane,
    context: Arc<Context>,
}

impl Queue {
    pub fn new(context: &Arc<Context>, priority: Priority) -> Result<Self> {
        Ok(Self { lane: context.open_lane(priority)?, context: context.clone() })
    }

    fn with_lane<T>(&self, work: impl FnOnce(&mut Lane) -> Result<T>) -> Result<T> {
        os::on_big_stack(|| work(&mut lock(&self.lane)))?
    }

    fn submit_launch(&self, launch: &Launch<'_>, mode: Mode) -> Result<()> {
        let (kernel, shape) = (Kernel::of(launch, &self.context)?, Shape::of(launch));
        kernel.check(shape)?;
        self.with_lane(|lane| match lane.list() {
            Some(list) => kernel.append(list, launch.arguments, shape, mode),
            None => {
                let (kernel, arguments) = (kernel.share(), launch.arguments.to_vec());
                lane.submit(&self.context, move |_, list| kernel.append(list, &arguments, shape, mode))
            }
        })
    }
}

impl rosehip_hal::Queue for Queue {
    fn launch(&self, launch: &Launch<'_>) -> Result<()> {
        self.submit_launch(launch, Mode::Plain)
    }

    fn launch_together(&self, launch: &Launch<'_>) -> Result<()> {
        let cooperates = self.context.device.properties.cooperates;
        self.submit_launch(launch, if cooperates { Mode::Cooperative } else { Mode::Plain })
    }

    fn replay(&self, recording: &mut dyn rosehip_hal::Recording) -> Result<()> {
        let recording = Recording::of(recording, &self.context)?;
        if self.with_lane(|lane| lane.list().map_or(Ok(false), |list| recording.replay(list)))? {
            return Ok(());
        }
        recording.launches().try_for_each(|launch| self.launch(&launch))
    }

    fn copy_strided(&self, to: Strided<'_>, from: Strided<'_>, extent: Extent) -> Result<()> {
        let context = &self.context;
        let (to, from) =
            (transfer::Side::new(context, to, extent)?, transfer::Side::new(context, from, extent)?);
        self.with_lane(|lane| {
            lane.submit(context, move |context, list| Transfers { context, list }.copy(to, from, extent))
        })
    }

    fn fill_strided(&self, to: Strided<'_>, pattern: &[u8], extent: Extent) -> Result<()> {
        let (to, pattern) = transfer::check_fill(&self.context, to, pattern, extent)?;
        self.with_lane(|lane| {
            lane.submit(&self.context, move |context, list| {
                Transfers { context, list }.fill(to, &pattern, extent)
            })
        })
    }

    fn marker(&self, timed: bool) -> Result<Arc<dyn rosehip_hal::Marker>> {
        let context = &self.context;
        let events =
            if timed { context.watch_timestamps().map(|()| &context.timed_events)? } else { &context.events };
        let (event, latch) = self.with_lane(|lane| lane.mark(events))?;
        Ok(Arc::new(Marker::new(context, event, latch, timed)))
    }

    fn wait_for(&self, marker: &dyn rosehip_hal::Marker) -> Result<()> {
        let marker = Marker::of(marker, &self.context)?;
        if marker.event.is_known_signalled() {
            return Ok(());
        }
        marker.latch.iter().for_each(|latch| latch.hold(&self.lane));
        let event = marker.event.clone();
        self.with_lane(|lane| {
            lane.submit(&self.context, move |context, list| list.wait_for(&context.events, &event))
        })
    }

    fn gate(&self) -> Result<Box<dyn rosehip_hal::Gate>> {
        let latch = Latch::shut();
        latch.hold(&self.lane);
        Ok(Box::new(Gate { latch, context: self.context.clone() }))
    }

    /// A list must not be used by two threads at once, so this waits for an event instead.
    fn finish(&self) -> Result<()> {
        os::on_big_stack(|| {
            let end = lock(&self.lane).end(&self.context.events)?;
            end.map_or(Ok(()), |end| end.wait()).and(self.context.check())
        })?
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        in_drop(|| self.context.close_lane(&self.lane));
    }
}

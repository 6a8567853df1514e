//! Fills.

use super::{Completion, Extent, Region, SMALL};
use crate::stream::Stream;
use crate::{Context, Result};
use rosehip_hal::{self as hal, Queue, Strided};
use rosehip_trace::Label;
use std::sync::Arc;

#[derive(Clone)]
pub struct Fill {
    pub to: Region,
    /// A little-endian number, whose low `element_size` bytes are repeated.
    pub value: [u8; 8],
    /// 1, 2, 4 or 8.
    pub element_size: usize,
    pub extent: Extent,
}

impl Fill {
    fn pattern(&self) -> &[u8] {
        &self.value[..self.element_size]
    }

    fn simple_extent(&self) -> Extent {
        if self.extent.is_dense(self.to.pitch) { Extent::row(self.to.span) } else { self.extent }
    }

    /// Does it on a stream that is not capturing. Even without `Async`, a fill of device memory is only queued.
    pub(crate) fn perform(self, stream: &Arc<Stream>, completion: Completion) -> Result {
        let waits = completion == Completion::Sync && !self.to.defers();
        if self.to.host().is_some_and(|range| waits || range.len() <= SMALL && stream.is_quiet()) {
            stream.settle()?;
            return rosehip_trace::span(|| Label::transfer("fill", self.extent.volume()), || self.run_now());
        }
        if waits { stream.complete(|| self.run(stream)) } else { self.run(stream) }
    }

    fn queue(&self, queue: &dyn Queue, to: Strided) -> hal::Result<()> {
        let pattern = self.pattern();
        match self.simple_extent() {
            Extent { width, height: 1, depth: 1 } => queue.fill(to.place, pattern, width),
            extent => queue.fill_strided(to, pattern, extent),
        }
    }

    pub(crate) fn run(&self, stream: &Arc<Stream>) -> Result {
        match self.to.in_memory_of(&stream.context) {
            _ if self.extent.is_empty() => Ok(()),
            Some(to) => stream.enqueue(|queue, _| stream.context.status(self.queue(queue, to))),
            None => {
                let fill = self.clone();
                stream.run_on_host(move |status| status.and_then(|()| fill.run_now()))
            }
        }
    }

    /// The fill as a node of a recorded graph, if it is within the memory of `context`.
    pub(crate) fn recordable(&self, context: &Context) -> Option<hal::Command<'_>> {
        let to = self.to.in_memory_of(context).filter(|_| !self.extent.is_empty())?;
        Some(hal::Command::Fill { to, pattern: self.pattern(), extent: self.simple_extent() })
    }

    /// Fills at once, without waiting for any stream.
    fn run_now(&self) -> Result {
        let Some(to) = self.to.host_box() else { return self.to.serve(|queue, to| self.queue(queue, to)) };
        let (pattern, _pinned) = (self.pattern(), self.to.pin_pages());
        to.fill(pattern, self.simple_extent());
        Ok(())
    }
}

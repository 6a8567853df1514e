//! A stream as the runtime holds it.

use std::sync::Arc;

use rosehip_hal::{EngineWork, Extent, Launch, Place, Recording, Result, Strided};

use crate::event::Marker;
use crate::graph::Graph;
use crate::kernel::Kernel;
use crate::memory::{self, Memory};
use crate::stream::{Latch, Stream};
use crate::transfer::{Fill, Side, Transfers};

pub struct Queue(pub Arc<Stream>);

impl Queue {
    #[inline]
    fn start(&self, launch: &Launch<'_>, together: bool) -> Result<()> {
        let (call, arguments) = Kernel::prepare(launch, &self.0.context)?;
        if !self.0.is_held() {
            // SAFETY: the kernel is of the stream's context.
            return self.0.submit_now(|api, stream| unsafe { call.launch(api, stream, arguments, together) });
        }
        let arguments = arguments.to_vec();
        // SAFETY: likewise, and the caller keeps it until the launch has completed.
        self.0.submit(move |api, stream| unsafe { call.launch(api, stream, &arguments, together) })
    }
}

impl rosehip_hal::Queue for Queue {
    fn launch(&self, launch: &Launch<'_>) -> Result<()> {
        self.start(launch, false)
    }

    fn launch_together(&self, launch: &Launch<'_>) -> Result<()> {
        self.start(launch, true)
    }

    fn replay(&self, recording: &mut dyn Recording) -> Result<()> {
        Graph::replay(recording, &self.0)
    }

    fn run_engine(&self, work: Arc<dyn EngineWork>) -> Result<()> {
        self.0.submit(move |_, stream| work.run(0..work.parts(), stream.0))
    }

    fn copy_strided(&self, to: Strided<'_>, from: Strided<'_>, extent: Extent) -> Result<()> {
        let (to, from) = (Side::new(&self.0.context, to, extent)?, Side::new(&self.0.context, from, extent)?);
        if extent.is_empty() {
            return Ok(());
        }
        // SAFETY: both sides were checked for the extent, and the caller keeps them until the copy has completed.
        self.0.submit(move |api, stream| unsafe { Transfers { api, stream }.copy(to, from, extent) })
    }

    fn fill_strided(&self, to: Strided<'_>, pattern: &[u8], extent: Extent) -> Result<()> {
        let fill = Fill::new(&self.0.context, to, pattern, extent)?;
        if extent.is_empty() {
            return Ok(());
        }
        // SAFETY: as for a copy.
        self.0.submit(move |api, stream| unsafe { Transfers { api, stream }.fill(fill) })
    }

    fn prefetch(&self, place: Place<'_>, size: usize, to: Option<&dyn rosehip_hal::Device>) -> Result<()> {
        place.check(size)?;
        let (Place::Memory(memory, offset), Some(processor)) = (place, memory::processor(to)) else {
            return Ok(());
        };
        if !Memory::of(memory, &self.0.context)?.migrates() || size == 0 {
            return Ok(());
        }
        let address = memory.address() + offset as u64;
        // SAFETY: the range is managed memory, which the caller keeps.
        self.0.submit(move |api, stream| unsafe {
            call!(api, cuMemPrefetchAsync(address, size, processor, stream))
        })
    }

    fn marker(&self, timed: bool) -> Result<Arc<dyn rosehip_hal::Marker>> {
        Ok(Arc::new(Marker::record(&self.0, timed)?))
    }

    fn wait_for(&self, marker: &dyn rosehip_hal::Marker) -> Result<()> {
        Marker::hold_back(marker, &self.0)
    }

    fn gate(&self) -> Result<Box<dyn rosehip_hal::Gate>> {
        let gate = Gate(Arc::default());
        self.0.hold_until(&gate.0);
        Ok(Box::new(gate))
    }

    fn finish(&self) -> Result<()> {
        self.0.submission().inspect(|submitted| submitted.wait());
        // SAFETY: the stream is live.
        self.0.submit_now(|api, stream| unsafe { call!(api, cuStreamSynchronize(stream)) })
    }
}

struct Gate(Arc<Latch>);

impl rosehip_hal::Gate for Gate {}

impl Drop for Gate {
    fn drop(&mut self) {
        self.0.open();
    }
}

//! Hands a graph's consecutive launches to the driver together, so that it can record them.

use super::Launch;
use crate::Result;
use crate::stream::Stream;
use rosehip_hal::Recording;
use rosehip_ir::Hidden;
use std::sync::Arc;
use std::sync::atomic::Ordering;

impl Launch {
    /// Fewer launches than this gain nothing from being recorded.
    pub(crate) const SMALLEST_BATCH: usize = 4;

    /// It needs no command but its own, and always runs the same build.
    pub(crate) fn joins_batches(&self, stream: &Stream) -> bool {
        stream.context.info().capabilities.records_launches
            && self.is_settled.load(Ordering::Relaxed)
            && !self.shape.cooperative
            && Arc::ptr_eq(&self.kernel.context, &stream.context)
            && self.kernel.interface().hidden.iter().all(|entry| entry.0 != Hidden::Arguments)
    }

    pub(crate) fn run_batch(launches: &[&Self], stream: &Arc<Stream>, recording: &mut Recording) -> Result {
        let build = |launch: &&Self| {
            launch.kernel.known_for_block(launch.shape.block).unwrap_or_else(|| launch.kernel.general.clone())
        };
        let builds: Vec<_> = launches.iter().map(build).collect();
        stream.enqueue(|queue, state| {
            let mut blocks = Vec::with_capacity(launches.len());
            for (launch, build) in launches.iter().zip(&builds) {
                build.fill_block(stream, queue, state, launch.arguments())?;
                blocks.push(std::mem::take(&mut state.arguments));
            }
            let commands: Vec<_> = (launches.iter().zip(&builds).zip(&blocks))
                .map(|((launch, build), block)| build.command(block, launch.shape))
                .collect();
            stream.context.status(queue.launch_all(&commands, recording))
        })
    }
}

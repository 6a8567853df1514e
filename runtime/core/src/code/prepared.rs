//! A graph's launch in the form that a driver records.

use super::build::Build;
use super::{Launch, Shape};
use crate::Result;
use crate::stream::{State, Stream};
use rosehip_hal as hal;
use rosehip_ir::Hidden;
use std::sync::Arc;

/// A launch with its build chosen, and with its argument block once that is filled.
#[derive(Clone)]
pub(crate) struct PreparedLaunch {
    launch: Arc<Launch>,
    build: Arc<Build>,
    arguments: Vec<u8>,
    /// Plain launches may yet find a faster variant.
    pub is_tuning: bool,
}

/// A hidden argument whose address may differ from one submission to the next, and its latest one.
pub(crate) type StreamArgument = (Hidden, u64);

impl Launch {
    /// It needs no command but its own, and shares nothing with a launch that runs beside it.
    pub(crate) fn is_recordable(&self, stream: &Stream) -> bool {
        let is_exclusive = |hidden| self.kernel.general.uses(hidden);
        !self.shape.cooperative
            && Arc::ptr_eq(&self.kernel.context, &stream.context)
            && ![Hidden::Arguments, Hidden::Counters].into_iter().any(is_exclusive)
    }

    pub(crate) fn prepare(self: &Arc<Self>) -> PreparedLaunch {
        // The launch got a build for its block when it was made.
        let base = self.kernel.known_build(self.shape.block).unwrap_or(&self.kernel.general);
        let (build, is_tuning) = self.kernel.best_build(base, self.shape, self.arguments());
        PreparedLaunch { launch: self.clone(), build, arguments: Vec::new(), is_tuning }
    }
}

impl PreparedLaunch {
    /// Fills its argument block for the command being submitted, and adds the stream's part of that to `used`.
    pub fn fill(
        &mut self,
        stream: &Stream,
        queue: &dyn hal::Queue,
        state: &mut State,
        used: &mut Vec<StreamArgument>,
    ) -> Result {
        self.build.fill_arguments(stream, queue, state, self.launch.shape, self.launch.arguments())?;
        self.arguments.clone_from(&state.arguments);
        for &(hidden, offset) in &self.build.interface.hidden {
            if matches!(hidden, Hidden::Log | Hidden::Clock) && used.iter().all(|known| known.0 != hidden) {
                let address = self.arguments[offset as usize..].first_chunk().copied().unwrap_or_default();
                used.push((hidden, u64::from_le_bytes(address)));
            }
        }
        Ok(())
    }

    /// Claims those arguments for the command being submitted, and tells whether they are where they were.
    pub fn reuse(stream: &Stream, used: &[StreamArgument]) -> Result<bool> {
        used.iter().try_fold(true, |same, &(hidden, address)| {
            let now = if hidden == Hidden::Log { stream.log_address() } else { stream.clock_address() };
            Ok(now? == address && same)
        })
    }

    pub fn command(&self) -> hal::Launch<'_> {
        self.build.command(&self.arguments, self.shape())
    }

    fn shape(&self) -> Shape {
        self.launch.shape
    }
}

impl PartialEq for PreparedLaunch {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.build, &other.build)
            && self.shape() == other.shape()
            && self.arguments == other.arguments
    }
}

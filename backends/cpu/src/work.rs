//! Launches, copies, fills and engines' work, each as a number of units that may run in any order and on any thread.

use std::ffi::c_void;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use rosehip_hal::{EngineWork, Extent, Result};
use rosehip_host::bulk::HostBox;

use crate::kernel::{Code, Grid};

/// The unit of a copy or fill, and about how long one takes.
pub const PIECE: usize = 64 << 10;
const PICOSECONDS_PER_PIECE: u64 = 3_000_000;

pub enum Work {
    Launch(Grid<Arc<Code>, Box<[u8]>>),
    Copy { to: HostBox<'static>, from: HostBox<'static>, extent: Extent },
    Fill { to: HostBox<'static>, pattern: [u8; 16], extent: Extent },
    Engine(Arc<dyn EngineWork>),
}

impl Work {
    pub fn units(&self) -> u64 {
        match self {
            Self::Launch(grid) => grid.blocks(),
            Self::Engine(work) => work.parts(),
            Self::Copy { extent, .. } | Self::Fill { extent, .. } => extent.volume().div_ceil(PIECE) as u64,
        }
    }

    /// A unit may wait for another, or for the host.
    pub fn polls(&self) -> bool {
        matches!(self, Self::Launch(grid) if grid.code.image.needs.polls)
    }

    /// How many units run fastest together.
    pub fn grain(&self) -> u64 {
        if let Self::Launch(grid) = self { grid.code.image.needs.blocks_together.into() } else { 1 }
    }

    /// How long these units are likely to take on one thread.
    pub fn estimate(&self, units: u64) -> Option<Duration> {
        let each = match self {
            Self::Launch(grid) => grid.code.picoseconds_per_block.load(Ordering::Relaxed),
            Self::Engine(work) => (work.time_per_part().as_nanos() as u64).saturating_mul(1000),
            _ => PICOSECONDS_PER_PIECE,
        };
        (each > 0).then(|| Duration::from_nanos(each.saturating_mul(units) / 1000))
    }

    pub fn note_time(&self, units: u64, time: Duration) {
        if let (Self::Launch(grid), 1..) = (self, units) {
            let each = (time.as_nanos() as u64).saturating_mul(1000) / units;
            grid.code.picoseconds_per_block.store(each.max(1), Ordering::Relaxed);
        }
    }

    pub fn run(&self, units: Range<u64>, poller: *const c_void) -> Result<()> {
        let runs = |extent: &Extent| {
            let [start, end] =
                [units.start, units.end].map(|unit| extent.volume().min(unit as usize * PIECE));
            extent.runs(start, end - start)
        };
        match self {
            Self::Launch(grid) => return grid.run(units, poller),
            Self::Engine(work) => return work.run(units, 0),
            Self::Copy { to, from, extent } => {
                runs(extent).for_each(|run| to.run(run).copy_from(from.run(run)))
            }
            Self::Fill { to, pattern, extent } => runs(extent).for_each(|run| to.run(run).fill(pattern)),
        }
        Ok(())
    }
}

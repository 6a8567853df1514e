//! Queues, markers and gates.

use std::any::Any;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use rosehip_hal::support::repeat_pattern;
use rosehip_hal::{self as hal, EngineWork, Error, Extent, HostRange, Launch, Place, Result, Strided};
use rosehip_host::bulk::HostBox;
use rosehip_host::os;

use crate::context::Memory;
use crate::imports;
use crate::kernel::{Grid, Kernel};
use crate::sequence::{Command, Sequence};
use crate::work::{PIECE, Work};

/// A launch of at most this many instructions of a warp runs sooner than another thread could be told of it.
const BRIEF: u64 = 4000;
/// Likewise for an engine's work.
const BRIEF_TIME: Duration = Duration::from_micros(10);

pub struct Queue(pub Arc<Sequence>);

impl Queue {
    fn host_box(&self, side: Strided, extent: Extent) -> Result<HostBox<'static>> {
        let span = side.check(extent)?;
        let is_ours = |memory: &dyn Any| {
            memory.downcast_ref().is_some_and(|memory: &Memory| Arc::ptr_eq(&memory.context, &self.0.lost))
        };
        let start = match side.place {
            Place::Memory(memory, offset) if is_ours(memory) => memory.address() + offset as u64,
            Place::Memory(..) => return Err(Error::Invalid("memory of another context")),
            Place::Host(range) => range.address(),
        };
        // SAFETY: all memory is the host's, and the caller keeps a command's memory until it has completed.
        Ok(HostBox { range: unsafe { HostRange::new(start as *mut u8, span) }, pitch: side.pitch })
    }

    fn transfer(&self, work: Work, extent: Extent) -> Result<()> {
        self.0.check()?;
        let at_once = (extent.volume() <= PIECE).then(|| self.0.run_if_idle(|| work.run(0..1, ptr::null())));
        at_once.flatten().unwrap_or_else(|| {
            self.0.push(Command::Work(work));
            Ok(())
        })
    }
}

/// Runs `action` as a command of one of this device's queues. One that `is_brief` may run in this call.
pub fn call_in_turn(queue: &dyn hal::Queue, is_brief: bool, action: Box<dyn FnOnce() + Send>) -> Result<()> {
    let Queue(sequence) = (queue as &dyn Any).downcast_ref().ok_or(Error::Invalid("a foreign queue"))?;
    let mut action = Some(action);
    if is_brief {
        sequence.run_if_idle(|| os::on_big_stack(|| action.take().map(|action| action())));
    }
    action.map(|action| sequence.push(Command::Call(action)));
    sequence.check()
}

impl hal::Queue for Queue {
    fn launch(&self, launch: &Launch<'_>) -> Result<()> {
        self.0.check()?;
        let kernel: &Kernel =
            (launch.kernel as &dyn Any).downcast_ref().ok_or(Error::Invalid("a foreign kernel"))?;
        let code = kernel
            .code
            .as_ref()
            .filter(|code| code.image.needs.block == launch.block)
            .ok_or(Error::BlockSize)?;
        let Launch { arguments, grid: size, .. } = *launch;
        let grid = Grid { code, arguments, size };
        if code.image.needs.longest_path.is_some_and(|length| length.saturating_mul(grid.blocks()) <= BRIEF)
            && let Some(outcome) =
                self.0.run_if_idle(|| os::on_big_stack(|| grid.run(0..grid.blocks(), ptr::null())))
        {
            return outcome?;
        }
        let grid = Grid { code: code.clone(), arguments: arguments.into(), size };
        self.0.push(Command::Work(Work::Launch(grid)));
        Ok(())
    }

    fn run_engine(&self, work: Arc<dyn EngineWork>) -> Result<()> {
        self.0.check()?;
        let work = Work::Engine(work);
        if work.estimate(work.units()).is_some_and(|time| time <= BRIEF_TIME)
            && let Some(outcome) =
                self.0.run_if_idle(|| os::on_big_stack(|| work.run(0..work.units(), ptr::null())))
        {
            return outcome?;
        }
        self.0.push(Command::Work(work));
        Ok(())
    }

    fn copy_strided(&self, to: Strided<'_>, from: Strided<'_>, extent: Extent) -> Result<()> {
        self.transfer(
            Work::Copy { to: self.host_box(to, extent)?, from: self.host_box(from, extent)?, extent },
            extent,
        )
    }

    fn fill_strided(&self, to: Strided<'_>, pattern: &[u8], extent: Extent) -> Result<()> {
        let pattern = repeat_pattern(pattern, extent.width)?;
        self.transfer(Work::Fill { to: self.host_box(to, extent)?, pattern, extent }, extent)
    }

    fn marker(&self, timed: bool) -> Result<Arc<dyn hal::Marker>> {
        self.0.check()?;
        let time = timed.then(Arc::<AtomicU64>::default);
        let count = match &time {
            Some(time) => {
                match self.0.run_if_idle(|| time.store(imports::nanoseconds(), Ordering::Relaxed)) {
                    Some(()) => 0,
                    None => self.0.push(Command::Stamp(time.clone())),
                }
            }
            None => self.0.submitted(),
        };
        Ok(Arc::new(Marker { sequence: self.0.clone(), count, time }))
    }

    fn wait_for(&self, marker: &dyn hal::Marker) -> Result<()> {
        let marker: &Marker =
            (marker as &dyn Any).downcast_ref().ok_or(Error::Invalid("a foreign marker"))?;
        if !marker.sequence.has_completed(marker.count) {
            self.0.push(Command::Follow(marker.sequence.clone(), marker.count));
        }
        self.0.check()
    }

    fn gate(&self) -> Result<Box<dyn hal::Gate>> {
        let held = Sequence::held();
        self.0.push(Command::Follow(held.clone(), 1));
        Ok(Box::new(Gate(held)))
    }

    fn finish(&self) -> Result<()> {
        self.0.wait(self.0.submitted())
    }
}

struct Marker {
    sequence: Arc<Sequence>,
    /// How many of its commands come before.
    count: u64,
    time: Option<Arc<AtomicU64>>,
}

impl hal::Marker for Marker {
    fn is_complete(&self) -> Result<bool> {
        let is_complete = self.sequence.has_completed(self.count);
        self.sequence.check().map(|()| is_complete)
    }

    fn wait(&self) -> Result<()> {
        self.sequence.wait(self.count)
    }

    fn timestamp(&self) -> Result<u64> {
        let time = self.time.as_ref().filter(|_| self.sequence.has_completed(self.count));
        time.map(|time| time.load(Ordering::Relaxed)).ok_or(Error::Invalid("a marker that has no time"))
    }
}

struct Gate(Arc<Sequence>);

impl hal::Gate for Gate {}

impl Drop for Gate {
    fn drop(&mut self) {
        self.0.finish_command();
    }
}

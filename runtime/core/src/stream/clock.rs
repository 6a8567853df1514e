//! The time, for the kernels of a device that has no clock of its own: see [`rosehip_ir::clock`].

use crate::heap::Buffer;
use crate::lock::{Mutex, rank};
use crate::{Context, Result};
use rosehip_abi::*;
use rosehip_hal::MemoryKind;
use rosehip_ir::clock;
use std::sync::{Arc, LazyLock, Weak};
use std::time::{Duration, Instant};

const TICK_INTERVAL: Duration = Duration::from_micros(100);

static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);

/// Where kernels read the time, and what keeps it running.
type Started = (Arc<Buffer>, Weak<Running>);

#[derive(Default)]
pub(super) struct Clock(Mutex<rank::HiddenArgument, Option<Started>>);

/// The clock runs for as long as a launch holds this.
pub(super) struct Running(Arc<Buffer>);

impl Running {
    pub fn address(&self) -> u64 {
        self.0.address
    }

    /// Stores the time, if the host can do that while a kernel runs.
    fn tick(&self) -> Option<()> {
        let nanoseconds = EPOCH.elapsed().as_nanos();
        let cycles = nanoseconds * self.0.context().device.properties.clockRate as u128 / 1_000_000;
        for (offset, time) in [(clock::CYCLES, cycles), (clock::NANOSECONDS, nanoseconds)] {
            self.0.host(offset, 8)?.write(&(time as u64).to_le_bytes());
        }
        Some(())
    }
}

impl Clock {
    pub fn start(&self, context: &Arc<Context>) -> Result<Arc<Running>> {
        let mut state = self.0.lock();
        let words = match &*state {
            Some((_, running)) if let Some(running) = running.upgrade() => return Ok(running),
            Some((words, _)) => words.clone(),
            None => Arc::new(Buffer::zeroed(context, MemoryKind::Device, clock::SIZE)?),
        };
        let running = Arc::new(Running(words.clone()));
        if running.tick().is_some() {
            let running = Arc::downgrade(&running);
            let run = move || {
                while running.upgrade().and_then(|running| running.tick()).is_some() {
                    std::thread::sleep(TICK_INTERVAL);
                }
            };
            rosehip_host::os::spawn("rosehip-clock", run).map_err(|_| hipErrorOperatingSystem)?;
        }
        *state = Some((words, Arc::downgrade(&running)));
        Ok(running)
    }

    pub fn close(&self) {
        self.0.lock().take();
    }
}

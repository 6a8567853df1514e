//! Queues, which keep the [`history`] of their commands and of the waits for them.

use std::any::Any;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use rosehip_hal::support::{lock, repeat_pattern};
use rosehip_hal::{self as hal, Error, Extent, Place, Result, Strided};

use super::Kernel;
use crate::history::{self, Clock, Work};
use crate::launch::{Grid, Launch};
use crate::stack::Stack;
use crate::transfer::{Side, Source, Transfer};
use crate::worker;

/// A transfer of up to so many bytes runs in the call that submits it, if its queue is idle.
const BRIEF: usize = 16 << 10;

pub struct Queue {
    cpu: Box<dyn hal::Queue>,
    id: u64,
    /// What the command that is running follows.
    clock: Arc<Mutex<Clock>>,
}

impl Queue {
    pub fn around(cpu: Box<dyn hal::Queue>) -> Self {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        Self { cpu, id: COUNT.fetch_add(1, Relaxed), clock: Arc::default() }
    }

    /// Runs a brief action on the queue's clock, in its turn.
    fn in_turn(&self, action: impl FnOnce(&mut Clock) + Send + 'static) -> Result<()> {
        let clock = self.clock.clone();
        rosehip_cpu::call_in_turn(&*self.cpu, true, Box::new(move || action(&mut lock(&clock))))
    }

    fn transfer(&self, what: &'static str, transfer: Transfer) -> Result<()> {
        let (ticket, work) = (history::submit(), Work::Transfer(what, Stack::here()));
        let (id, clock, is_brief) = (self.id, self.clock.clone(), transfer.extent.volume() <= BRIEF);
        let run = move || transfer.run(&ticket.start(id, &mut lock(&clock), work));
        rosehip_cpu::call_in_turn(&*self.cpu, is_brief, Box::new(run))
    }
}

fn side(strided: Strided, extent: Extent) -> Result<Side> {
    let address = match strided.place {
        Place::Memory(memory, offset) => memory.address() + offset as u64,
        Place::Host(range) => range.address(),
    };
    Ok(Side::new(address, strided.check(extent)?, strided.pitch))
}

impl hal::Queue for Queue {
    fn launch(&self, given: &hal::Launch<'_>) -> Result<()> {
        let kernel: &Kernel =
            (given.kernel as &dyn Any).downcast_ref().ok_or(Error::Invalid("a foreign kernel"))?;
        let labelled = kernel.labelled.get().ok_or(Error::Invalid("a kernel with no name"))?;
        let grid = Grid::new(labelled.clone(), given.grid, given.block);
        let launch = Arc::new(Launch::new(grid, given.arguments, given.dynamic_shared));
        let mut arguments = given.arguments.to_vec();
        arguments.resize(arguments.len().next_multiple_of(8), 0);
        arguments.extend(worker::trailer(&launch));

        let (ticket, id, starting) = (history::submit(), self.id, launch.clone());
        self.in_turn(move |clock| starting.start(ticket.start(id, clock, starting.work())))?;
        let outcome = self.cpu.launch(&hal::Launch { kernel: &*kernel.cpu, arguments: &arguments, ..*given });
        self.in_turn(move |_| drop(launch)).and(outcome)
    }

    fn copy_strided(&self, to: Strided<'_>, from: Strided<'_>, extent: Extent) -> Result<()> {
        self.transfer(
            "a copy",
            Transfer { to: side(to, extent)?, from: Source::Memory(side(from, extent)?), extent },
        )
    }

    fn fill_strided(&self, to: Strided<'_>, pattern: &[u8], extent: Extent) -> Result<()> {
        let from = Source::Pattern(repeat_pattern(pattern, extent.width)?);
        self.transfer("a fill", Transfer { to: side(to, extent)?, from, extent })
    }

    fn marker(&self, timed: bool) -> Result<Arc<dyn hal::Marker>> {
        let clock = Arc::<OnceLock<Clock>>::default();
        let reached = clock.clone();
        self.in_turn(move |now| _ = reached.set(now.clone()))?;
        Ok(Arc::new(Marker { cpu: self.cpu.marker(timed)?, clock }))
    }

    fn wait_for(&self, marker: &dyn hal::Marker) -> Result<()> {
        let marker: &Marker =
            (marker as &dyn Any).downcast_ref().ok_or(Error::Invalid("a foreign marker"))?;
        self.cpu.wait_for(&*marker.cpu)?;
        let awaited = marker.clock.clone();
        self.in_turn(move |clock| awaited.get().into_iter().for_each(|awaited| clock.join(awaited)))
    }

    /// The host's work behind a gate may have waited for anything.
    fn gate(&self) -> Result<Box<dyn hal::Gate>> {
        let gate = self.cpu.gate()?;
        self.in_turn(|clock| clock.join(&history::everything())).map(|()| gate)
    }

    fn finish(&self) -> Result<()> {
        self.marker(false)?.wait()
    }
}

struct Marker {
    cpu: Arc<dyn hal::Marker>,
    /// It is set just before the marker completes.
    clock: Arc<OnceLock<Clock>>,
}

impl hal::Marker for Marker {
    fn is_complete(&self) -> Result<bool> {
        let is_complete = self.cpu.is_complete()?;
        self.clock.get().filter(|_| is_complete).map(history::note_wait);
        Ok(is_complete)
    }

    fn wait(&self) -> Result<()> {
        self.cpu.wait().map(|()| _ = self.clock.get().map(history::note_wait))
    }

    fn timestamp(&self) -> Result<u64> {
        self.cpu.timestamp()
    }
}

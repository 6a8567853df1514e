//! Passes coarse-grain SVM between the host and the queues.
//!
//! The host may touch an allocation only while it is mapped, and commands only while it is not. So a command first
//! *takes* the allocations that it uses, and a queue *releases* all that it took when it is synchronised. Both only
//! enqueue: maps, unmaps, and the waits that order them against other queues. One lock covers a change of state
//! together with its commands, and is never held while waiting.

use std::collections::{BTreeMap, BTreeSet};
#[cfg(not(test))]
use std::sync::{Mutex, MutexGuard};

#[cfg(test)]
use loom::sync::{Mutex, MutexGuard};
use rosehip_hal::Result;

use crate::api::twice;

#[cfg(test)]
mod model;

/// What the tracker needs of an in-order queue. Other queues may wait for each event at once.
pub trait Commands: Clone {
    type Event: Clone;

    fn id(&self) -> usize;
    fn map(&self, address: u64, size: usize) -> Result<Self::Event>;
    fn unmap(&self, address: u64) -> Result<Self::Event>;
    fn marker(&self) -> Result<Self::Event>;
    /// Holds this queue's later commands until the event.
    fn wait_for(&self, event: &Self::Event) -> Result<()>;
    /// Holds the calling thread until the event.
    fn block_on(event: &Self::Event) -> Result<()>;
}

/// The memory that a command may touch.
pub enum Uses<I> {
    /// The allocations that these addresses point into. Other addresses are ignored.
    These(I),
    All,
}

pub struct Tracker<Q: Commands>(Mutex<State<Q>>);

struct State<Q: Commands> {
    blocks: BTreeMap<u64, Block<Q>>,
    queues: BTreeMap<usize, Holdings>,
    /// Changes whenever a block goes to the host.
    epoch: u64,
}

/// One allocation, as it will be once everything enqueued so far has run.
struct Block<Q: Commands> {
    size: usize,
    is_mapped: bool,
    /// The latest map or unmap.
    transition: Option<Q::Event>,
    /// The queues whose commands have used it since the unmap.
    users: Vec<Q>,
}

#[derive(Default)]
struct Holdings {
    /// The blocks that the queue has taken since it last released.
    taken: BTreeSet<u64>,
    /// The epoch in which it took every block.
    has_all: Option<u64>,
}

impl<Q: Commands> Default for Tracker<Q> {
    fn default() -> Self {
        Self(Mutex::new(State { blocks: BTreeMap::new(), queues: BTreeMap::new(), epoch: 0 }))
    }
}

impl<Q: Commands> Tracker<Q> {
    fn state(&self) -> MutexGuard<'_, State<Q>> {
        self.0.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }

    /// Starts to track an allocation that is mapped.
    pub fn insert(&self, address: u64, size: usize) {
        let mut state = self.state();
        state.blocks.insert(address, Block { size, is_mapped: true, transition: None, users: Vec::new() });
        state.epoch += 1;
    }

    /// Stops tracking an allocation, and returns once it is unmapped and no command can touch it.
    ///
    /// `service` is a queue that must not be held up, so the waiting is done here.
    pub fn remove(&self, service: &Q, address: u64) -> Result<()> {
        let mut state = self.state();
        let Some(block) = state.blocks.remove(&address) else { return Ok(()) };
        state.queues.values_mut().for_each(|holdings| _ = holdings.taken.remove(&address));
        let ends: Result<Vec<_>> = block.users.iter().map(|user| twice(|| user.marker())).collect();
        drop(state);
        let waited = ends.and_then(|ends| ends.iter().chain(&block.transition).try_for_each(Q::block_on));
        let unmapped = if block.is_mapped { Q::block_on(&twice(|| service.unmap(address))?) } else { Ok(()) };
        waited.and(unmapped)
    }

    /// Takes `uses` from the host, then has `enqueue` add the commands that use them.
    pub fn submit(
        &self,
        queue: &Q,
        uses: Uses<impl Iterator<Item = u64>>,
        enqueue: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let mut state = self.state();
        let State { blocks, queues, epoch } = &mut *state;
        let holdings = queues.entry(queue.id()).or_default();
        match uses {
            _ if holdings.has_all == Some(*epoch) => {}
            Uses::All => {
                for (&address, block) in blocks {
                    holdings.taken.insert(address);
                    block.take(address, queue)?;
                }
                holdings.has_all = Some(*epoch);
            }
            Uses::These(pointers) => {
                for pointer in pointers {
                    // A pointer just past the end still gives access to the block.
                    let candidates = blocks.range_mut(..=pointer).rev().take(2);
                    for (&address, block) in
                        candidates.filter(|(start, block)| pointer - **start <= block.size as u64)
                    {
                        holdings.taken.insert(address);
                        block.take(address, queue)?;
                    }
                }
            }
        }
        enqueue()
    }

    /// Enqueues the return to the host of all that `queue` has taken.
    pub fn release(&self, queue: &Q) -> Result<()> {
        let mut state = self.state();
        let State { blocks, queues, epoch } = &mut *state;
        let Some(holdings) = queues.get_mut(&queue.id()) else { return Ok(()) };
        while let Some(&address) = holdings.taken.first() {
            *epoch += 1;
            if let Some(block) = blocks.get_mut(&address) {
                block.give_back(address, queue)?;
            }
            holdings.taken.remove(&address);
        }
        Ok(())
    }

    /// Forgets a queue that will get no more commands.
    pub fn retire(&self, queue: &Q) {
        // After a failure the blocks keep the queue among their users, and return with the next one to use them.
        let _ = self.release(queue);
        self.state().queues.remove(&queue.id());
    }
}

impl<Q: Commands> Block<Q> {
    fn take(&mut self, address: u64, queue: &Q) -> Result<()> {
        if self.users.iter().any(|user| user.id() == queue.id()) {
            return Ok(());
        }
        self.transition.iter().try_for_each(|transition| queue.wait_for(transition))?;
        if self.is_mapped {
            self.transition = Some(queue.unmap(address)?);
            self.is_mapped = false;
        }
        self.users.push(queue.clone());
        Ok(())
    }

    /// Whoever synchronises with `queue` expects to touch the block, so it returns even if other queues use it too.
    fn give_back(&mut self, address: u64, queue: &Q) -> Result<()> {
        if self.is_mapped {
            return self.transition.iter().try_for_each(|transition| queue.wait_for(transition));
        }
        for user in self.users.iter().filter(|user| user.id() != queue.id()) {
            queue.wait_for(&user.marker()?)?;
        }
        self.transition = Some(queue.map(address, self.size)?);
        self.is_mapped = true;
        self.users.clear();
        Ok(())
    }
}

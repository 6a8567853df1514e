//! The memory of allocation nodes. Its address is the node's for good, so it is reserved for as long as a graph has
//! the node or the program has not freed it.

use crate::lock::{Mutex, rank};
use crate::memory::{Buffer, Owner};
use crate::{Context, Result, valid};
use rosehip_abi::hipMemAccessDesc;
use std::sync::{Arc, OnceLock};

pub struct GraphMemory {
    /// The list of accesses that its node was given, for queries.
    pub accesses: Vec<hipMemAccessDesc>,
    buffer: OnceLock<Buffer>,
    /// A reference to itself, which keeps the memory from when a launch allocates it until it is freed.
    live: Mutex<rank::Leaf, Option<Arc<Self>>>,
}

impl GraphMemory {
    pub fn new(context: &Arc<Context>, size: usize, accesses: Vec<hipMemAccessDesc>) -> Result<Arc<Self>> {
        let memory = Arc::new(Self { accesses, buffer: OnceLock::new(), live: Mutex::default() });
        let buffer = Buffer::requested(context, size, Owner::Graph(Arc::<Self>::downgrade(&memory)))?;
        let mut total = context.device.graph_memory.lock();
        total.current += buffer.size as u64;
        total.used_high = total.used_high.max(total.current);
        total.reserved_high = total.reserved_high.max(total.current);
        memory.buffer.get_or_init(|| buffer);
        Ok(memory)
    }

    pub fn address(&self) -> u64 {
        self.buffer.get().map_or(0, |buffer| buffer.address)
    }

    /// Fails if an earlier launch's allocation was never freed.
    pub(crate) fn allocate(self: &Arc<Self>) -> Result {
        valid(self.live.lock().replace(self.clone()).is_none())
    }

    pub(crate) fn free(&self) -> Result {
        let live = self.live.lock().take();
        valid(live.is_some())
    }
}

impl Drop for GraphMemory {
    fn drop(&mut self) {
        if let Some(buffer) = self.buffer.take() {
            let context = buffer.context().clone();
            context.device.graph_memory.lock().current -= buffer.size as u64;
            context.release_later(buffer);
        }
    }
}

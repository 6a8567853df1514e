//! The allocator. Sizes are rounded up to classes, each with slabs of its own, and empty slabs are kept for reuse.

use super::Allocation;
use super::slab::{Block, Slab};
use crate::lock::{Mutex, rank};
use crate::{Context, Result, ensure};
use rosehip_abi::*;
use rosehip_hal::{ALIGNMENT, DeviceKind, MemoryKind, checker};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// Each new slab of a size class is as large as all its others together, within these bounds. That keeps slabs few.
const SMALLEST_SLAB: usize = 256 << 10;
const LARGEST_SLAB: usize = 64 << 20;
/// No size is rounded up by more than this.
const LARGEST_STEP: usize = 2 << 20;
/// The most of the host's own memory that empty slabs may hold.
const SPARE_HOST_MEMORY: u64 = 512 << 20;

#[derive(Default)]
struct Heap(Mutex<rank::Heap, State>);

#[derive(Default)]
struct State {
    classes: FxHashMap<(MemoryKind, usize), Class>,
    /// Bytes in reserved blocks of the device's own memory.
    used: u64,
    /// Bytes in empty slabs: of a discrete device's memory, and of the host's.
    spare: [u64; 2],
}

#[derive(Default)]
struct Class {
    /// The slabs that have a free block.
    open: Vec<Arc<Slab>>,
    /// Bytes in all of its slabs.
    size: usize,
}

/// The size class of an allocation: its size in bytes, rounded up by at most an eighth.
pub(crate) fn block_bytes(size: usize) -> Option<usize> {
    size.checked_next_multiple_of((1usize << size.max(1).ilog2() >> 3).clamp(ALIGNMENT, LARGEST_STEP))
}

fn is_host_memory(slab: &Slab) -> bool {
    slab.kind != MemoryKind::Device || slab.context.info().kind != DeviceKind::DiscreteGpu
}

fn counted_size(slab: &Slab) -> u64 {
    if slab.kind == MemoryKind::Device { slab.block_bytes as u64 } else { 0 }
}

impl State {
    fn reuse(&mut self, kind: MemoryKind, block_bytes: usize) -> Option<Block> {
        let open = &mut self.classes.get_mut(&(kind, block_bytes))?.open;
        let slab = open.last()?.clone();
        let free = &mut slab.slots.lock().free;
        if free.len() == slab.blocks {
            self.spare[usize::from(is_host_memory(&slab))] -= slab.size() as u64;
        }
        let index = free.pop()?;
        if free.is_empty() {
            open.pop();
        }
        self.used += counted_size(&slab);
        Some(Block::new(slab.clone(), index))
    }

    /// Removes from the heap each empty slab for which `chosen` holds, and returns them.
    fn take_empty(&mut self, chosen: impl Fn(&Arc<Slab>) -> bool) -> Vec<Arc<Slab>> {
        let mut taken = Vec::new();
        self.classes.retain(|_, class| {
            for slab in
                class.open.extract_if(.., |slab| chosen(slab) && slab.slots.lock().free.len() == slab.blocks)
            {
                class.size -= slab.size();
                self.spare[usize::from(is_host_memory(&slab))] -= slab.size() as u64;
                taken.push(slab);
            }
            class.size > 0
        });
        taken
    }
}

impl Context {
    pub(crate) fn reserve(self: &Arc<Self>, kind: MemoryKind, size: usize) -> Result<Block> {
        let info = self.info();
        ensure(size as u64 <= info.limits.allocation, hipErrorOutOfMemory)?;
        if kind != MemoryKind::Device && !info.capabilities.concurrent_host_access
            || checker::installed().is_some()
        {
            return Ok(Slab::single(self, kind, self.status(self.driver.allocate(kind, size))?, false));
        }
        let largest = info.limits.allocation as usize;
        let class = block_bytes(size).ok_or(hipErrorOutOfMemory)?;
        // Where one allocation ends at the next one's start, a variant cannot tell which of them a pointer means.
        let needs_gap = class == size && kind == MemoryKind::Device && info.kind == DeviceKind::DiscreteGpu;
        let block_bytes = (class + if needs_gap { ALIGNMENT } else { 0 }).min(largest);
        let class_size = {
            let mut state = self.part::<Heap>().0.lock();
            if let Some(block) = state.reuse(kind, block_bytes) {
                return Ok(block);
            }
            ensure(
                kind != MemoryKind::Device || state.used + size as u64 <= info.limits.memory,
                hipErrorOutOfMemory,
            )?;
            state.classes.get(&(kind, block_bytes)).map_or(0, |class| class.size)
        };
        let blocks = (class_size.clamp(SMALLEST_SLAB, LARGEST_SLAB).min(largest) / block_bytes).max(1);
        let memory = self.status(self.driver.allocate(kind, blocks * block_bytes).or_else(|error| {
            if error != rosehip_hal::Error::OutOfMemory {
                return Err(error);
            }
            self.release_spare_memory();
            self.driver.allocate(kind, block_bytes)
        }))?;
        let block = Slab::pooled(self, kind, memory, block_bytes);
        let mut state = self.part::<Heap>().0.lock();
        if !self.is_closed() {
            state.used += counted_size(block.slab());
            let class = state.classes.entry((kind, block_bytes)).or_default();
            class.size += block.slab().size();
            class.open.extend(Some(block.slab().clone()).filter(|slab| slab.blocks > 1));
        }
        Ok(block)
    }

    pub(super) fn take_back(&self, slab: &Arc<Slab>, index: u32) {
        let mut guard = self.part::<Heap>().0.lock();
        let state = &mut *guard;
        let Some(class) = state.classes.get_mut(&(slab.kind, slab.block_bytes)) else { return };
        let free = {
            let mut slots = slab.slots.lock();
            slots.free.push(index);
            slots.free.len()
        };
        if free == 1 {
            class.open.push(slab.clone());
        }
        state.used -= counted_size(slab);
        if free < slab.blocks {
            return;
        }
        let (host, memory) = (is_host_memory(slab), self.info().limits.memory);
        let limit = if host { SPARE_HOST_MEMORY.min(memory / 8) } else { memory / 8 };
        state.spare[usize::from(host)] += slab.size() as u64;
        if state.spare[usize::from(host)] > limit {
            // The slab that was just emptied is the likeliest to be wanted again.
            let too_large = slab.size() as u64 > limit;
            let released = state
                .take_empty(|other| is_host_memory(other) == host && Arc::ptr_eq(other, slab) == too_large);
            drop(guard);
            released.iter().for_each(Slab::unlist);
        }
    }

    /// Gives every empty slab back to the driver.
    pub fn release_spare_memory(&self) {
        let released = self.part::<Heap>().0.lock().take_empty(|_| true);
        released.iter().for_each(Slab::unlist);
    }

    /// The device's memory that this process has not allocated.
    pub fn free_memory(&self) -> u64 {
        let whole = self.driver.free_memory_at_start().unwrap_or(self.info().limits.memory);
        whole.saturating_sub(self.part::<Heap>().0.lock().used)
    }

    /// Lets go of every slab of a context that is closing, and returns the allocations that were never freed.
    pub(crate) fn close_heap(self: &Arc<Self>) -> Vec<Allocation> {
        let _dropped_unlocked = std::mem::take(&mut *self.part::<Heap>().0.lock());
        Slab::unlist_all(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn classes_are_aligned_tight_and_stable() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..10_000 {
            let size = (random.usize(..) >> random.u32(16..64)).max(1);
            let block = block_bytes(size).unwrap();
            assert!(block >= size && block.is_multiple_of(ALIGNMENT));
            assert!(block - size < (size / 8).clamp(ALIGNMENT, LARGEST_STEP));
            assert_eq!(block_bytes(block), Some(block));
        }
        assert_eq!(block_bytes(usize::MAX), None);
    }
}

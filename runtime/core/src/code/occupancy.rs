//! How many blocks of a kernel run at once.

use super::Kernel;
use rosehip_ir::Hidden;

impl Kernel {
    /// The most dynamic shared memory of a block. `None` if its fixed shared memory is already too much.
    pub fn dynamic_shared_limit(&self) -> Option<usize> {
        self.context.device.properties.sharedMemPerBlock.checked_sub(self.interface().static_shared as usize)
    }

    /// The most threads of a block.
    pub fn thread_limit(&self) -> u32 {
        let limit = self.context.device.properties.maxThreadsPerBlock as u32;
        self.interface().signature.launch_bound.map_or(limit, |bound| bound.min(limit))
    }

    /// The registers of each thread, if the driver tells.
    pub fn registers(&self) -> Option<u32> {
        self.general.kernel.registers()
    }

    /// The blocks that a multiprocessor has room for, going by threads and shared memory.
    fn room(&self, threads: u32, dynamic_shared: usize) -> u32 {
        let device = &self.context.device.properties;
        if threads > self.thread_limit()
            || self.dynamic_shared_limit().is_none_or(|limit| dynamic_shared > limit)
        {
            return 0;
        }
        let shared = dynamic_shared.saturating_add(self.interface().static_shared as usize);
        let by_threads = device.maxThreadsPerMultiProcessor as u32 / threads.max(1).next_multiple_of(32);
        let by_shared =
            device.sharedMemPerMultiprocessor.checked_div(shared).map_or(u32::MAX, |blocks| blocks as u32);
        by_threads.min(by_shared).min(device.maxBlocksPerMultiProcessor as u32)
    }

    /// The blocks of the whole device that are sure to run at the same time, and so may wait for each other.
    pub(super) fn concurrent_blocks(&self, threads: u32, dynamic_shared: usize) -> u32 {
        let info = self.context.info();
        let room = self.room(threads, dynamic_shared);
        let resident =
            self.general.kernel.resident_blocks(threads, dynamic_shared.try_into().unwrap_or(u32::MAX));
        info.limits.concurrent_blocks * room.min(resident.unwrap_or(1))
    }

    /// The occupancy for one multiprocessor. A cooperative launch of that many for each never deadlocks: it is
    /// refused if the figure was an estimate, which it is not for a kernel with a grid barrier or whose
    /// registers are known.
    pub fn blocks_per_multiprocessor(&self, threads: u32, dynamic_shared: usize) -> u32 {
        let room = self.room(threads, dynamic_shared);
        let is_exact = self.registers().is_some();
        if !is_exact && !self.interface().hidden.iter().any(|entry| entry.0 == Hidden::Counters) {
            return room;
        }
        (self.concurrent_blocks(threads, dynamic_shared) / self.context.info().compute_units.max(1))
            .max(1)
            .min(room)
    }
}

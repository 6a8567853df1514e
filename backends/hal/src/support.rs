//! What the back ends have in common. The runtime has no use for it.

mod binder;

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rosehip_ir::MAX_SCRATCH_PER_THREAD;

pub use binder::{Argument, Binder, Shape};

use crate::{Error, Result};

/// HIP's limit, which the emulation of warps relies on.
pub const MAX_THREADS_PER_BLOCK: u32 = 1024;

/// The local memory that a device with emulated warps keeps out of [`crate::Limits::shared_memory`].
pub fn reserved_local_memory(threads_per_block: u32) -> u32 {
    /// A driver aligns each block of local memory, some to 128 bytes.
    const PADDING: u32 = 1024;
    MAX_SCRATCH_PER_THREAD * threads_per_block + PADDING
}

/// The pattern repeated to the longest length, if [`crate::Queue::fill`] takes it for `width` bytes.
pub fn repeat_pattern(pattern: &[u8], width: usize) -> Result<[u8; 16]> {
    if matches!(pattern.len(), 1 | 2 | 4 | 8 | 16) && width.is_multiple_of(pattern.len()) {
        Ok(std::array::from_fn(|index| pattern[index % pattern.len()]))
    } else {
        Err(Error::Invalid("a fill pattern that does not fit"))
    }
}

/// What [`crate::MemoryKind::Managed`] is made of on a device with Intel's unified shared memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Managed {
    /// Shared USM, which the operating system moves when it is touched.
    PagedByKernel,
    /// Host USM, which stays where it is.
    Pinned,
    /// Shared USM, which the driver moves whole: at a launch, and back from its handler for `SIGSEGV`.
    PagedByDriver,
}

impl Managed {
    /// The driver gets its handler only where kernels could not otherwise use atomics on managed memory.
    pub fn choose(shared_is_concurrent: bool, host_has_atomics: bool) -> Self {
        match (shared_is_concurrent, host_has_atomics) {
            (true, _) => Self::PagedByKernel,
            (false, true) => Self::Pinned,
            (false, false) => Self::PagedByDriver,
        }
    }
}

/// How many blocks an Intel GPU is sure to run at the same time. Its driver promises only one on those whose
/// execution units are 8 lanes wide: up to Arc A and Meteor Lake.
pub fn concurrent_blocks_on_intel(subslices: u32, simd_width: u32) -> u32 {
    if simd_width >= 16 { subslices } else { 1 }
}

/// For locks under which a panic can leave no update half done.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The bytes of device memory that are left. Drivers promise more than they have, and fail or move memory later.
pub struct Budget(Arc<AtomicU64>);

/// A share of a [`Budget`], given back on drop.
pub struct Charge {
    left: Arc<AtomicU64>,
    size: u64,
}

impl Budget {
    pub fn new(bytes: u64) -> Self {
        Self(Arc::new(bytes.into()))
    }

    pub fn charge(&self, size: u64) -> Result<Charge> {
        let taken = self.0.try_update(Ordering::Relaxed, Ordering::Relaxed, |left| left.checked_sub(size));
        taken.map(|_| Charge { left: self.0.clone(), size }).map_err(|_| Error::OutOfMemory)
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.left.fetch_add(self.size, Ordering::Relaxed);
    }
}

//! The one table of what drivers get wrong. Passes and writers ask it, and never ask whose driver it is.

use serde::{Deserialize, Serialize};

use crate::Target;

/// Whose compiler builds the kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Driver {
    Intel,
    Mesa,
    Nvidia,
    Pocl,
    /// One with no known fault.
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    /// It miscompiles some barriers in a branch, even one that all threads take.
    BarriersInBranches,
    /// It miscompiles a variable that only some paths to a barrier set.
    UnsetVariables,
    /// In OpenCL C 1.2, it makes a `__local` variable private if each thread stores it before loading it.
    PrivatizedLocals,
    /// In OpenCL C 1.2, `mem_fence` orders nothing.
    EmptyFences,
    /// Once it has saved a pointer into a shared array across a barrier, it forgets that stores through that pointer
    /// change the array.
    LostSharedPointers,
    /// Its vectoriser for CPUs can make the scheduler's rounds endless, and its own build too if many barriers stand in
    /// branches.
    FragileVectorizer,
    /// It cannot build an atomic on a generic pointer for a CPU.
    GenericAtomics,
    /// It cuts a 64-bit integer into its words too late to load those as a vector.
    JoinedPairs,
    /// It moves the wait for a warp's lanes up from a barrier or a shuffle, past a `volatile` store that they poll for.
    EarlyRejoin,
    /// On a GPU, it serves a `volatile` access from a cache that other blocks do not see.
    CachedVolatiles,
    /// It refuses fences and atomics whose scope is wider than the device.
    NoSystemScope,
}

const FAULTS: &[(Driver, Fault)] = &[
    (Driver::Intel, Fault::GenericAtomics),
    (Driver::Intel, Fault::CachedVolatiles),
    (Driver::Intel, Fault::LostSharedPointers),
    (Driver::Intel, Fault::FragileVectorizer),
    (Driver::Mesa, Fault::NoSystemScope),
    (Driver::Nvidia, Fault::EarlyRejoin),
    (Driver::Nvidia, Fault::JoinedPairs),
    (Driver::Pocl, Fault::BarriersInBranches),
    (Driver::Pocl, Fault::UnsetVariables),
    (Driver::Pocl, Fault::PrivatizedLocals),
    (Driver::Pocl, Fault::EmptyFences),
    (Driver::Pocl, Fault::GenericAtomics),
];

impl Target {
    pub(crate) fn has_fault(&self, fault: Fault) -> bool {
        FAULTS.contains(&(self.driver, fault))
    }
}

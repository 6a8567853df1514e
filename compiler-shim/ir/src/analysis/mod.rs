//! Facts about a function that passes ask for. None of these changes it.

pub mod addresses;
pub mod counters;
pub mod definitions;
pub mod divergence;
pub mod dominators;
pub mod liveness;
pub mod low_bits;
pub mod nest;
pub mod origins;
pub mod places;
pub mod polls;
pub mod ranges;
pub mod reach;
pub mod sums;
pub mod threads;

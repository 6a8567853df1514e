//! Facts about a function that passes ask for. None of these changes it.

pub mod addresses;
pub mod definitions;
pub mod divergence;
pub mod dominators;
pub mod liveness;
pub mod nest;
pub mod origins;
pub mod polls;
pub mod reach;
pub mod threads;

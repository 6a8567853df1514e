//! Facts about a function that passes ask for. None of these changes it.

pub mod joins;
pub mod lanes;
pub mod liveness;
pub mod loops;
pub mod origins;
pub mod reach;
pub mod uniformity;

//! The layout of [`crate::Hidden::Clock`], which stands in for the clocks of a device that has none.
//!
//! Each clock is two `u64`s. The host stores the time in the first, where it can do so while kernels run. The second
//! is the next reading: a kernel raises it to the time, then takes it and adds a step, so that a clock always
//! advances.

pub const CYCLES: usize = 0;
pub const NANOSECONDS: usize = 16;
pub const SIZE: usize = 32;

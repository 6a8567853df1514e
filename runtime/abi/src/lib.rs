//! HIP's and CUDA's C interfaces. The table in `table/` declares each type and function once; the Rust types here,
//! the C headers, the library's exports and the coverage page are generated from it.

pub mod generate;
mod ptr;
pub mod table;
mod types;

pub use ptr::Ptr;
pub use types::*;

/// The HIP release that rosehip presents as: major, minor and patch.
pub const HIP_VERSION: [i32; 3] = [7, 1, 52802];

/// [`HIP_VERSION`] as `hipRuntimeGetVersion` gives it.
pub const HIP_VERSION_NUMBER: i32 = HIP_VERSION[0] * 10_000_000 + HIP_VERSION[1] * 100_000 + HIP_VERSION[2];

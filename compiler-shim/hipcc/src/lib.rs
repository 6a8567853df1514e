//! Compiles HIP source with stock clang, `opt` and `llc`, which run as child processes.
//!
//! [`device`] turns source into portable SPIR-V. [`driver`] is the command line around it.

#![forbid(unsafe_code)]

pub mod device;
pub mod driver;
mod toolchain;

pub use toolchain::{Failed, Toolchain};

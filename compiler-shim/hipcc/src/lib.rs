//! Compiles HIP source with stock clang, `opt` and `llc`, which run as child processes.
//!
//! [`device`] turns source into portable SPIR-V. [`driver`] is the command line around it.

#![forbid(unsafe_code)]

pub mod device;
pub mod driver;
mod toolchain;

pub use toolchain::{Failed, Toolchain};

/// The HIP release that we present as.
pub const HIP_VERSION: &str = concat!("7.1.52802-rosehip", env!("CARGO_PKG_VERSION"));

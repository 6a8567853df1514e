//! Compiles HIP source with stock clang, which runs as a child process, and with LLVM's library.
//!
//! [`device`] turns source into portable SPIR-V. [`driver`] is the command line around it.

#![forbid(unsafe_code)]

pub mod device;
pub mod driver;
mod repairs;
mod toolchain;

pub use toolchain::{Failed, Toolchain};

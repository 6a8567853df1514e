//! The kernel compiler: SPIR-V in, one kernel lowered for one device out. It calls no driver.

#![forbid(unsafe_code)]
#![allow(dead_code)]

mod error;
mod interface;
pub mod log;
mod module;
mod target;

pub use error::{Error, Result};
pub use interface::*;
pub use module::{Data, Module, Variable};
pub use target::{Language, Processor, Specialization, Target};

/// Changes whenever this crate's source does, so that caches never hold an older compiler's output.
pub const COMPILER_ID: &str = env!("CARGO_PKG_VERSION");

//! The kernel compiler: SPIR-V in, one kernel lowered for one device out. It calls no driver.

#![forbid(unsafe_code)]

mod analysis;
pub mod clock;
mod error;
mod interface;
mod ir;
mod limits;
pub mod log;
mod module;
mod passes;
mod printed_length;
mod reader;
mod runtime_functions;
mod target;
mod writers;

pub use error::{Error, Result};
pub use interface::*;
pub use module::{Data, Module, Variable};
pub use target::{DEFAULT_STACK_SIZE, Language, Processor, Specialization, Target};

/// Changes whenever this crate's source does, so that caches never hold an older compiler's output.
pub const COMPILER_ID: &str = env!("COMPILER_ID");

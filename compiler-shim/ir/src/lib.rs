//! The kernel compiler: SPIR-V in, one kernel lowered for one device out. It calls no driver.

#![forbid(unsafe_code)]

pub mod analysis;
pub mod canonical;
pub mod check;
pub mod clock;
pub mod cpu;
mod error;
mod faults;
mod interface;
pub mod interpreter;
pub mod ir;
mod limits;
pub mod log;
mod module;
pub mod passes;
mod printed_length;
mod reader;
mod runtime_functions;
mod target;
pub mod text;
pub mod verify;
mod writers;

pub use error::{Error, Result};
pub use faults::Driver;
pub use interface::*;
pub use module::{Data, Module, Variable, translate};
pub use target::{DEFAULT_STACK_SIZE, Language, Processor, Specialization, Target, VECTOR_BYTES, Warps};

/// Changes whenever this crate's source does, so that caches never hold an older compiler's output.
pub const COMPILER_ID: &str = env!("COMPILER_ID");

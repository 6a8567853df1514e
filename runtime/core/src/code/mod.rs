//! Device code: images as programs carry them, and the kernels and variables that a context makes of them.

mod background;
mod batch;
mod build;
mod image;
mod kernel;
mod kernel_heap;
mod launch;
mod module;
mod occupancy;
pub mod registry;
mod variants;

pub use crate::stream::Attributes;
pub use image::{Function, Image, Source, Symbol};
pub use kernel::Kernel;
pub use launch::{Arguments, Launch, Shape};
pub use module::{MODULES, Module};

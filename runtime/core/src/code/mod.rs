//! Device code: images as programs carry them, and the kernels and variables that a context makes of them.

mod ahead;
pub(crate) mod background;
mod build;
mod fitted;
mod fusion;
mod image;
mod kernel;
mod kernel_heap;
mod launch;
mod module;
mod occupancy;
mod prepared;
pub mod registry;
mod variants;

pub use crate::stream::Attributes;
pub use ahead::{Warmed, warm};
pub(crate) use fusion::{Chain, Fusion};
pub use image::{Function, Image, Source, Symbol};
pub use kernel::Kernel;
pub use launch::{Arguments, Launch, Shape};
pub use module::{MODULES, Module};
pub(crate) use prepared::{PreparedLaunch, StreamArgument};

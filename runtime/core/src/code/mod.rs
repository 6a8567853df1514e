//! Device code: images as programs carry them, and the kernels and variables that a context makes of them.

mod background;
mod batch;
mod build;
mod clock;
mod image;
mod kernel;
mod launch;
mod module;
mod occupancy;
pub mod registry;
mod variants;

pub(crate) use clock::Clock;
pub use image::{Function, Image, Source, Symbol};
pub use kernel::Kernel;
pub(crate) use kernel::Loaded;
pub use launch::{Arguments, Launch, Shape};
pub use module::{MODULES, Module};

/// The raw values of launch attributes, by `hipLaunchAttributeID`.
pub type Attributes = rustc_hash::FxHashMap<rosehip_abi::hipLaunchAttributeID, [u8; 64]>;

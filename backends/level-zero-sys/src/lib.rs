//! The part of Level Zero's C interface that rosehip uses, under its C names. Nothing is linked: see [`Functions`].

#![allow(non_camel_case_types, non_snake_case)]

mod constants;
mod functions;
#[cfg(test)]
mod headers;
mod structures;

pub use constants::*;
pub use functions::*;
pub use structures::*;

pub type ze_result_t = u32;

/// Any of the `ze_*_handle_t` types. A driver's handle is only ever handed back to it.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ze_handle_t(pub usize);

impl ze_handle_t {
    pub const NULL: Self = Self(0);
}

pub const fn ze_make_version(major: u32, minor: u32) -> u32 {
    major << 16 | minor
}

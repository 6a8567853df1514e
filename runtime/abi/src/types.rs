//! HIP's types and constants, under their C names.

#![allow(non_camel_case_types, non_snake_case, non_upper_case_globals)]
// An alias of a tuple struct can be built in no other way.
#![allow(clippy::init_numbered_fields)]

use crate::Ptr;
use std::{ffi::CStr, fmt};

/// A C enum. Callers can pass any number, so it is a wrapped integer with named constants.
macro_rules! c_enum {
    ($name:ident: $($key:ident = $value:literal $text:literal,)*) => {
        #[repr(transparent)]
        #[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
        pub struct $name(pub u32);

        $(pub const $key: $name = $name($value);)*

        impl $name {
            /// The first name that this value has.
            pub fn name(self) -> Option<&'static CStr> {
                [$(($value, $text)),*].iter().find(|entry| entry.0 == self.0).map(|entry| entry.1)
            }

            pub fn is_valid(self) -> bool {
                self.name().is_some()
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
                match self.name() {
                    Some(name) => out.write_str(&name.to_string_lossy()),
                    None => self.0.fmt(out),
                }
            }
        }
    };
}

/// An opaque pointer, which the runtime looks up and never reads through.
macro_rules! handle {
    ($name:ident) => {
        #[repr(transparent)]
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub struct $name(pub usize);
    };
}

macro_rules! zero_default {
    ($name:ident) => {
        impl Default for $name {
            fn default() -> Self {
                // SAFETY: every field is a number, a nullable pointer or an aggregate of those.
                unsafe { std::mem::zeroed() }
            }
        }
    };
}

include!(concat!(env!("OUT_DIR"), "/types.rs"));

/// The types and constants of CUDA's interfaces. One that has the form of one of HIP's is an alias of that.
pub mod cuda {
    use super::*;

    /// The release that rosehip presents as, in the form of `CUDART_VERSION`.
    pub const VERSION: u32 = __ROSEHIP_CUDA_VERSION;

    include!(concat!(env!("OUT_DIR"), "/cuda.rs"));
}

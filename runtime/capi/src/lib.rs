//! libamdhip64. The exports are generated from the API table; each forwards through [`entry`] to the function of
//! its name in [`api`], which checks and converts the arguments and leaves the work to `rosehip-core`.
//! [`cuda`] puts CUDA's interfaces on the same functions.

#![allow(non_snake_case, non_upper_case_globals)]
// HIP fixes the parameters.
#![allow(clippy::too_many_arguments)]

mod api;
mod code_object;
mod cuda;
mod entry;
mod find;
mod libraries;
mod opengl;
mod recent;
mod thread;
mod unnoticed;

mod exports {
    // Every entry point has one form, whether or not it passes arguments on.
    #![allow(clippy::redundant_closure)]

    use crate::{api, entry};
    use rosehip_abi::*;

    include!(concat!(env!("OUT_DIR"), "/exports.rs"));
}

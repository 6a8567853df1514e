//! CUDA's runtime and driver APIs, NVTX and NVML.
//!
//! The entry points are generated from the API table. Most convert their arguments and call one of HIP's functions.
//! The modules here hold the functions that differ from HIP's, or that HIP lacks.

mod context;
mod convert;
mod device;
mod function;
mod graph;
mod memory;
mod nvml;
mod nvtx;
mod status;

pub use nvtx::Pushed;

use crate::entry::{self, Status};
use rosehip_core::Result;
use std::fmt::Debug;

/// Runs an entry point. It takes trait objects so that the hundreds of them share one copy of the code around a call.
fn call<S: Status>(name: &'static str, arguments: &[&dyn Debug], function: &dyn Fn() -> Result) -> S {
    entry::status(name, || entry::list(arguments), function)
}

fn refuse<S: Status>(name: &'static str) -> S {
    call(name, &[], &|| Err(rosehip_abi::hipErrorNotSupported))
}

mod exports {
    // Every entry point and conversion has one form, whatever it passes on.
    #![allow(unused_variables, clippy::redundant_closure, clippy::needless_update, clippy::unused_unit)]

    use super::convert::{Convert, input, output};
    use super::{
        call, context::*, device::*, function::*, graph::*, memory::*, nvml::*, nvtx::*, refuse, status::*,
    };
    use crate::api::*;
    use crate::entry::{Status, per_thread, value};
    use rosehip_abi::cuda::*;
    use rosehip_abi::*;
    use rosehip_core::Result;

    include!(concat!(env!("OUT_DIR"), "/cuda.rs"));
}

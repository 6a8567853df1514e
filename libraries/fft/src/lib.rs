//! `libhipfft`, which is cuFFT too. The entry points are generated from `libraries/table/fft.api`.
//!
//! A plan holds a [`transform::Transform`]. On a CPU [`host`] computes it, on NVIDIA's cards the machine's [`cufft`], and
//! anywhere else the portable [`kernels`].

// cuFFT fixes the parameters.
#![allow(clippy::too_many_arguments)]

mod api;
mod cufft;
mod host;
mod kernels;
mod transform;

include!(concat!(env!("OUT_DIR"), "/enums.rs"));

type Result<T = ()> = std::result::Result<T, Status>;

fn ensure(condition: bool, otherwise: Status) -> Result {
    if condition { Ok(()) } else { Err(otherwise) }
}

rosehip_library::statuses!([InvalidValue, AllocFailed, SetupFailed, NotSupported, ExecFailed]);

mod exports {
    #![allow(non_snake_case, clippy::redundant_closure)]

    use crate::{Result, Status, Type, api::*};
    use rosehip_library::{Argument, Call, Dialect, Enum, guarded};

    const INVALID_ENUM: Status = Status::InvalidType;

    fn status(call: Call, body: &dyn Fn() -> Result) -> i32 {
        guarded(Status::InternalError, body).err().and_then(|status| status.number(call.dialect)).unwrap_or(0)
    }

    include!(concat!(env!("OUT_DIR"), "/exports.rs"));
}

//! `libhiprand`, which is cuRAND too. The entry points are generated from `libraries/table/rand.api`. The engines
//! themselves are in `include/hip/detail/random.h`, which programs' kernels also use.

mod api;
mod directions;
mod generator;

include!(concat!(env!("OUT_DIR"), "/enums.rs"));

type Result<T = ()> = std::result::Result<T, Status>;

fn ensure(condition: bool, otherwise: Status) -> Result {
    if condition { Ok(()) } else { Err(otherwise) }
}

rosehip_library::statuses!([
    OutOfRange,
    AllocationFailed,
    InitializationFailed,
    LaunchFailure,
    LaunchFailure
]);

mod exports {
    #![allow(non_snake_case, clippy::redundant_closure)]

    use crate::generator::Distribution::*;
    use crate::{Result, Status, api::*};
    use rosehip_library::{Argument, Call, Dialect, Enum, guarded};

    const INVALID_ENUM: Status = Status::TypeError;

    fn status(call: Call, body: &dyn Fn() -> Result) -> i32 {
        let status = guarded(Status::InternalError, body).err().unwrap_or(Status::Success);
        // cuRAND has no status for "not supported".
        status.number(call.dialect).or(Status::TypeError.number(call.dialect)).unwrap_or_default()
    }

    include!(concat!(env!("OUT_DIR"), "/exports.rs"));
}

//! `libhipsparse`, which is cuSPARSE too. The entry points are generated from `libraries/table/sparse.api`.
//!
//! Every format is described to the kernels as [`entries::Entries`], so each operation is written once. On NVIDIA's
//! cards the products with dense operands go to the machine's [`cusparse`].

// cuSPARSE fixes the parameters.
#![allow(clippy::too_many_arguments)]

mod conversions;
mod cusparse;
mod descriptors;
mod entries;
mod handle;
mod levels;
mod products;
mod solvers;
mod sort;
mod sums;

include!(concat!(env!("OUT_DIR"), "/enums.rs"));

type Result<T = ()> = std::result::Result<T, Status>;

rosehip_library::statuses! {
    valid: InvalidValue;
    supported: NotSupported;
    [InvalidValue, AllocFailed, NotInitialized, NotSupported, ExecutionFailed]
}

mod exports {
    #![allow(non_snake_case, clippy::needless_question_mark, clippy::redundant_closure)]

    use crate::{
        Format, Result, Status, conversions::*, descriptors::*, handle::*, products::*, solvers::*, sums::*,
    };
    use rosehip_library::{Argument, Call, Dialect, Enum, guarded};

    const INVALID_ENUM: Status = Status::InvalidValue;

    fn status(call: Call, body: &dyn Fn() -> Result) -> i32 {
        guarded(Status::InternalError, body).err().and_then(|status| status.number(call.dialect)).unwrap_or(0)
    }

    /// What a function gives in place of a status.
    trait Value {
        fn of(call: Call, outcome: Result<Self>) -> usize
        where
            Self: Sized;
    }

    impl Value for Status {
        fn of(call: Call, outcome: Result<Self>) -> usize {
            outcome.map_or(c"unrecognized error code", |status| status.name(call.dialect)).as_ptr() as usize
        }
    }

    impl Value for i32 {
        fn of(_: Call, outcome: Result<Self>) -> usize {
            outcome.unwrap_or_default() as usize
        }
    }

    fn value<T: Value>(call: Call, body: &dyn Fn() -> Result<T>) -> usize {
        T::of(call, body())
    }

    include!(concat!(env!("OUT_DIR"), "/exports.rs"));
}

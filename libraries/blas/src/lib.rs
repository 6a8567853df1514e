//! `libhipblas`, which is cuBLAS and rocBLAS too. The entry points are generated from `libraries/table/blas.api`.
//!
//! Each function checks its arguments and describes its operands as a [`matrix::Matrix`] each. A few general operations
//! in [`kernels`] then do all the work, but for the products that [`openblas`] or [`cublas`] can take.

// BLAS fixes the parameters.
#![allow(clippy::too_many_arguments)]

mod cublas;
mod handle;
mod kernels;
mod level1;
mod level2;
mod level3;
mod lt;
mod lu;
mod matrix;
mod openblas;
mod qr;
mod rocm;
mod stored;

include!(concat!(env!("OUT_DIR"), "/enums.rs"));

type Result<T = ()> = std::result::Result<T, Status>;

rosehip_library::statuses! {
    valid: InvalidValue;
    /// The pointers that the call needs are not null.
    present: InvalidPointer;
    supported: NotSupported;
    [InvalidValue, AllocFailed, NotInitialized, NotSupported, ExecutionFailed]
}

mod exports {
    #![allow(non_snake_case, clippy::needless_question_mark, clippy::redundant_closure)]

    use crate::matrix::{Batch, Symmetry::*};
    use crate::{
        LtMatmulDescAttributes as Setting, LtMatmulPreferenceAttributes as Preference,
        LtMatrixLayoutAttribute as Layout, Result, Status, handle::*, kernels::Reduction::*, kernels::SINGLE,
        level1::*, level2::*, level3::*, lt::*, lu::*, qr::*, rocm::*,
    };
    use rosehip_library::{Argument, Call, Dialect, Enum, guarded};

    const INVALID_ENUM: Status = Status::InvalidEnum;

    fn status(call: Call, body: &dyn Fn() -> Result) -> i32 {
        let status = guarded(Status::InternalError, body).err().unwrap_or(Status::Success);
        // Not every dialect tells these apart.
        let is_argument = matches!(status, Status::InvalidEnum | Status::InvalidPointer);
        let general = if is_argument { Status::InvalidValue } else { Status::InternalError };
        status.number(call.dialect).or_else(|| general.number(call.dialect)).unwrap_or_default()
    }

    /// Such a function gives a status's name.
    fn value(call: Call, body: &dyn Fn() -> Result<Status>) -> usize {
        body().map_or(c"<unknown>", |status| status.name(call.dialect)).as_ptr() as usize
    }

    include!(concat!(env!("OUT_DIR"), "/exports.rs"));
}

//! From the type that an argument has in CUDA to the one that it has in HIP, and back. The API table generates the
//! conversions of the structs and enums that it marks with `~`.

use crate::find::{lend, result_of};
use rosehip_abi::cuda::*;
use rosehip_abi::*;
use rosehip_core::Result;

pub trait Convert<To> {
    fn convert(self) -> Result<To>;
}

impl<T> Convert<T> for T {
    fn convert(self) -> Result<T> {
        Ok(self)
    }
}

macro_rules! conversions {
    ($($from:ty => $to:ty: |$it:ident| $value:expr;)*) => {$(
        impl Convert<$to> for $from {
            fn convert(self) -> Result<$to> {
                let $it = self;
                Ok($value)
            }
        }
    )*};
}

conversions! {
    i32 => u32: |it| it.try_into().or(Err(hipErrorInvalidValue))?;
    u32 => i32: |it| it.try_into().or(Err(hipErrorInvalidValue))?;
    usize => u32: |it| it.try_into().or(Err(hipErrorInvalidValue))?;
    u64 => u32: |it| it.try_into().or(Err(hipErrorInvalidValue))?;
    u32 => u64: |it| it.into();
    hipFunction_t => usize: |it| it.0;
    hipFunction_t => hipKernel_t: |it| hipKernel_t(it.0);
    usize => hipKernel_t: |it| hipKernel_t(it);
    hipFunction_attribute => hipFuncAttribute: |it| hipFuncAttribute(it.0);
    Ptr<usize> => usize: |it| it.address();
    Ptr<i32> => usize: |it| it.address();
    CUDA_KERNEL_NODE_PARAMS => hipKernelNodeParams: |it| hipKernelNodeParams {
        func: if it.func.0 == 0 { it.kern.0 } else { it.func.0 },
        gridDim: dim3 { x: it.gridDimX, y: it.gridDimY, z: it.gridDimZ },
        blockDim: dim3 { x: it.blockDimX, y: it.blockDimY, z: it.blockDimZ },
        sharedMemBytes: it.sharedMemBytes,
        kernelParams: it.kernelParams,
        extra: it.extra,
    };
    hipKernelNodeParams => CUDA_KERNEL_NODE_PARAMS: |it| CUDA_KERNEL_NODE_PARAMS {
        func: hipFunction_t(it.func),
        kern: hipFunction_t(it.func),
        gridDimX: it.gridDim.x,
        gridDimY: it.gridDim.y,
        gridDimZ: it.gridDim.z,
        blockDimX: it.blockDim.x,
        blockDimY: it.blockDim.y,
        blockDimZ: it.blockDim.z,
        sharedMemBytes: it.sharedMemBytes,
        kernelParams: it.kernelParams,
        extra: it.extra,
        ctx: CUcontext(0),
    };
}

/// Passes on what `given` points to, converted. Null stays null.
pub fn input<From: Copy + Convert<To>, To: Copy>(
    given: Ptr<From>,
    function: impl FnOnce(Ptr<To>) -> Result,
) -> Result {
    if given.is_null() { function(Ptr::default()) } else { lend(given.get()?.convert()?, function).map(drop) }
}

/// Stores in `wanted` what `function` gives, converted.
pub fn output<From: Copy + Default + Convert<To>, To: Copy>(
    wanted: Ptr<To>,
    function: impl FnOnce(Ptr<From>) -> Result,
) -> Result {
    wanted.required()?.set(result_of(function)?.convert()?)
}

//! CUDA's statuses, and their names and descriptions. Most have the number of the HIP error that means the same.

use crate::api::meaning;
use crate::entry::Status;
use rosehip_abi::cuda::*;
use rosehip_abi::*;
use rosehip_core::Result;
use std::ffi::CStr;

const UNRECOGNIZED: &CStr = c"unrecognized error code";

/// The errors whose numbers differ between HIP and CUDA's runtime.
const RENUMBERED: [(hipError_t, cudaError_t); 2] = [
    (hipErrorInvalidChannelDescriptor, cudaErrorInvalidChannelDescriptor),
    (hipErrorInvalidTexture, cudaErrorInvalidTexture),
];

impl Status for cudaError_t {
    const SETS_LAST_ERROR: bool = true;

    fn of(error: hipError_t) -> Self {
        RENUMBERED.iter().find(|pair| pair.0 == error).map_or(Self(error.0), |pair| pair.1)
    }
}

impl Status for CUresult {
    const SETS_LAST_ERROR: bool = false;

    fn of(error: hipError_t) -> Self {
        match error {
            hipErrorInvalidDeviceFunction => CUDA_ERROR_INVALID_HANDLE,
            hipErrorInvalidSymbol => CUDA_ERROR_NOT_FOUND,
            // The driver API has one error for all the ways in which an argument can be bad.
            hipErrorInvalidConfiguration
            | hipErrorInvalidPitchValue
            | hipErrorInvalidDevicePointer
            | hipErrorInvalidMemcpyDirection
            | hipErrorInvalidChannelDescriptor
            | hipErrorInvalidTexture => CUDA_ERROR_INVALID_VALUE,
            _ => Self(error.0),
        }
    }
}

/// The description of the HIP error that becomes `status`, or else `name`.
fn description<S: Status + PartialEq>(status: S, number: u32, name: &'static CStr) -> &'static CStr {
    let mut candidates = [hipError_t(number)].into_iter().chain(RENUMBERED.map(|pair| pair.0));
    candidates.find(|&error| S::of(error) == status).and_then(meaning).unwrap_or(name)
}

pub fn cudaGetErrorName(error: cudaError_t) -> Ptr<u8> {
    crate::unnoticed::tell_checker();
    error.name().unwrap_or(UNRECOGNIZED).into()
}

pub fn cudaGetErrorString(error: cudaError_t) -> Ptr<u8> {
    crate::unnoticed::tell_checker();
    error.name().map_or(UNRECOGNIZED, |name| description(error, error.0, name)).into()
}

pub fn cuGetErrorName(error: CUresult, text: Ptr<Ptr<u8>>) -> Result {
    text.set(Ptr::default())?;
    text.set(error.name().ok_or(hipErrorInvalidValue)?.into())
}

pub fn cuGetErrorString(error: CUresult, text: Ptr<Ptr<u8>>) -> Result {
    text.set(Ptr::default())?;
    text.set(description(error, error.0, error.name().ok_or(hipErrorInvalidValue)?).into())
}

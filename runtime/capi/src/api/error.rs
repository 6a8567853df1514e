//! The last error, and errors as text.

use crate::thread;
use crate::unnoticed::{noticed, tell_checker};
use rosehip_abi::*;
use rosehip_core::Result;
use std::ffi::CStr;

pub fn hipGetLastError() -> hipError_t {
    thread::with(|state| {
        state.last_status.take();
        noticed(state.last_error.take())
    })
}

pub fn hipPeekAtLastError() -> hipError_t {
    thread::with(|state| noticed(state.last_error.get()))
}

pub fn hipExtGetLastError() -> hipError_t {
    thread::with(|state| noticed(state.last_status.take()))
}

/// `hipPeekAtLastError` by HIP 6's rule, for `libamdhip64.so.6`.
#[unsafe(no_mangle)]
extern "C" fn rosehipPeekAtLastStatus() -> hipError_t {
    thread::with(|state| noticed(state.last_status.get()))
}

pub fn hipGetErrorName(error: hipError_t) -> Ptr<u8> {
    tell_checker();
    error.name().unwrap_or(c"hipErrorUnknown").into()
}

pub fn hipGetErrorString(error: hipError_t) -> Ptr<u8> {
    tell_checker();
    meaning(error).or(error.name()).unwrap_or(c"unknown error").into()
}

pub fn hipDrvGetErrorName(error: hipError_t, text: Ptr<Ptr<u8>>) -> Result {
    text.set(error.name().ok_or(hipErrorInvalidValue)?.into())
}

pub fn hipDrvGetErrorString(error: hipError_t, text: Ptr<Ptr<u8>>) -> Result {
    text.set(meaning(error).or(error.name()).ok_or(hipErrorInvalidValue)?.into())
}

/// The errors that the runtime returns have a description. The others go by their names.
pub fn meaning(error: hipError_t) -> Option<&'static CStr> {
    Some(match error {
        hipSuccess => c"no error",
        hipErrorInvalidValue => c"invalid argument",
        hipErrorOutOfMemory => c"out of memory",
        hipErrorNotInitialized => c"initialization error",
        hipErrorInvalidConfiguration => c"invalid configuration argument",
        hipErrorInvalidPitchValue => c"invalid pitch argument",
        hipErrorInvalidSymbol => c"invalid device symbol",
        hipErrorInvalidDevicePointer => c"invalid device pointer",
        hipErrorInvalidMemcpyDirection => c"invalid copy direction",
        hipErrorMissingConfiguration => c"the launch has no configuration",
        hipErrorInvalidDeviceFunction => c"invalid device function",
        hipErrorNoDevice => c"no device was found; `rosehip doctor` says why",
        hipErrorInvalidDevice => c"invalid device ordinal",
        hipErrorInvalidImage => c"the code object is damaged, or its kernel cannot be built",
        hipErrorInvalidContext => c"invalid device context",
        hipErrorNoBinaryForGpu => c"the code object holds no code for this device",
        hipErrorAlreadyMapped => c"the resource is already mapped",
        hipErrorNotMapped => c"the resource is not mapped",
        hipErrorInvalidGraphicsContext => c"the thread has no current OpenGL context",
        hipErrorUnsupportedLimit => c"the device has no such limit",
        hipErrorContextAlreadyInUse => c"the context is already in use",
        hipErrorFileNotFound => c"file not found",
        hipErrorSharedObjectSymbolNotFound => c"device code uses a symbol that is not defined",
        hipErrorOperatingSystem => c"a call to the operating system failed",
        hipErrorInvalidHandle => c"invalid resource handle",
        hipErrorIllegalState => c"the object is not in a state that allows this",
        hipErrorNotFound => c"named symbol not found",
        hipErrorNotReady => c"device not ready",
        hipErrorLaunchOutOfResources => c"the launch needs more resources than the device has",
        hipErrorPeerAccessAlreadyEnabled => c"peer access is already enabled",
        hipErrorPeerAccessNotEnabled => c"peer access is not enabled",
        hipErrorContextIsDestroyed => c"the stream or its context was destroyed",
        hipErrorAssert => c"device-side assert triggered",
        hipErrorHostMemoryAlreadyRegistered => c"part of the memory is already registered",
        hipErrorHostMemoryNotRegistered => c"the memory is not registered",
        hipErrorLaunchFailure => c"a kernel or the device failed",
        hipErrorCooperativeLaunchTooLarge => c"the cooperative launch has more blocks than can run at once",
        hipErrorNotSupported => c"operation not supported",
        hipErrorStreamCaptureUnsupported => c"the call is not allowed during stream capture",
        hipErrorStreamCaptureInvalidated => c"an earlier error spoiled the stream capture",
        hipErrorStreamCaptureMerge => c"the call would merge two stream captures",
        hipErrorStreamCaptureUnmatched => c"the stream capture began on another stream",
        hipErrorStreamCaptureUnjoined => c"the stream capture has work that was not joined",
        hipErrorStreamCaptureImplicit => c"the null stream would depend on a capturing stream",
        hipErrorCapturedEvent => c"the event was last recorded in a capturing stream",
        hipErrorStreamCaptureWrongThread => c"the stream capture began on another thread",
        hipErrorGraphExecUpdateFailure => c"the graph differs too much to update the executable one",
        hipErrorUnknown => c"unknown error",
        _ => return None,
    })
}

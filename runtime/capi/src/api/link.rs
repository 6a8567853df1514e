//! Linking at run time. That takes the compiler, so `libhiprtc` does it, and is loaded at the first such call.

use crate::find::typed;
use libloading::Library;
use rosehip_abi::*;
use rosehip_core::settings;
use rosehip_core::{Result, valid};
use std::ffi::CStr;
use std::sync::LazyLock;

type Options = Ptr<hipJitOption>;
type Values = Ptr<usize>;

/// Our run path leads the loader to the copy beside this library.
static RTC: LazyLock<Option<Library>> = LazyLock::new(|| {
    // SAFETY: the library is ours, and has no initialisers.
    let library = unsafe { Library::new("libhiprtc.so.7") };
    library.inspect_err(|error| settings::log(format_args!("cannot link at run time: {error}"))).ok()
});

fn find<F: Copy>(name: &CStr) -> Result<F> {
    let library = RTC.as_ref().ok_or(hipErrorSharedObjectInitFailed)?;
    // SAFETY: each caller gives the type that hiprtc.h declares, and the library is never unloaded.
    unsafe { library.get::<F>(name.to_bytes_with_nul()) }
        .map(|function| *function)
        .or(Err(hipErrorSharedObjectInitFailed))
}

/// Calls a function of hiprtc's with these arguments. `$failure` is what its failure becomes.
macro_rules! forward {
    ($name:literal($($argument:ident: $type:ty),*), $failure:expr) => {
        rosehip_core::ensure(find::<extern "C" fn($($type),*) -> i32>($name)?($($argument),*) == 0, $failure)
    };
}

/// Gives the options that are outputs the values of a run that had nothing to say. The others tune NVIDIA's compiler.
pub(super) fn clear_outputs(count: u32, options: Options, values: Values) -> Result {
    let options = options.to_vec(count as usize)?;
    let value =
        |wanted| options.iter().position(|&option| option == wanted).map(|index| values.element(index));
    let logs = [
        (hipJitOptionInfoLogBuffer, hipJitOptionInfoLogBufferSizeBytes),
        (hipJitOptionErrorLogBuffer, hipJitOptionErrorLogBufferSizeBytes),
    ];
    for (buffer, size) in logs.into_iter().filter_map(|(buffer, size)| value(buffer).zip(value(size))) {
        // A size is an `unsigned` in the place of a pointer.
        if size.get()? as u32 > 0 {
            typed(buffer.get()?).set_optional(0_u8);
        }
    }
    Ok(())
}

pub fn hipLinkCreate(count: u32, options: Options, values: Values, state: Ptr<hipLinkState_t>) -> Result {
    state.required().and(clear_outputs(count, options, values))?;
    forward!(c"hiprtcLinkCreate"(count: u32, options: Options, values: Values, state: Ptr<hipLinkState_t>), hipErrorInvalidValue)
}

pub fn hipLinkAddData(
    state: hipLinkState_t,
    kind: hipJitInputType,
    data: usize,
    size: usize,
    name: Ptr<u8>,
    count: u32,
    options: Options,
    values: Values,
) -> Result {
    valid(data != 0 && size > 0)?;
    forward!(
        c"hiprtcLinkAddData"(state: hipLinkState_t, kind: hipJitInputType, data: usize, size: usize, name: Ptr<u8>,
            count: u32, options: Options, values: Values),
        hipErrorInvalidImage
    )
}

pub fn hipLinkAddFile(
    state: hipLinkState_t,
    kind: hipJitInputType,
    name: Ptr<u8>,
    count: u32,
    options: Options,
    values: Values,
) -> Result {
    let contents = std::fs::read(super::module::path(&name)?).or(Err(hipErrorFileNotFound))?;
    hipLinkAddData(state, kind, contents.as_ptr() as usize, contents.len(), name, count, options, values)
}

pub fn hipLinkComplete(state: hipLinkState_t, code: Ptr<usize>, size: Ptr<usize>) -> Result {
    let mut declined = 0_usize;
    let size = if size.is_null() { typed(&raw mut declined as usize) } else { size };
    code.required()?;
    forward!(c"hiprtcLinkComplete"(state: hipLinkState_t, code: Ptr<usize>, size: Ptr<usize>), hipErrorInvalidImage)
}

pub fn hipLinkDestroy(state: hipLinkState_t) -> Result {
    forward!(c"hiprtcLinkDestroy"(state: hipLinkState_t), hipErrorInvalidHandle)
}

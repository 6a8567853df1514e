//! The entry points of `nvrtc.h`. A program is hiprtc's, in CUDA's dialect, and the results have hiprtc's numbers.
//!
//! "PTX" and "CUBIN" are the same portable code object, as text and as bytes.

use std::ffi::{OsString, c_char, c_int};

use rosehip_abi::cuda::{self, nvrtcResult};
use rosehip_architecture::Architecture;

use crate::boundary::{Error, Handle, In, Out, Result, Text, entry};
use crate::compile::Dialect;
use crate::{PROGRAMS, Program};

/// The compute capabilities that NVIDIA's cards have had, times ten.
const CAPABILITIES: [u32; 16] = [50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90, 100, 120];

/// NVRTC's own options that change nothing here. The others are nvcc's.
#[rustfmt::skip]
const IGNORED: &[&str] = &[
    "brief-diag", "brief-diagnostics", "builtin-initializer-list", "builtin-move-forward", "device-float128",
    "device-int128", "diag-error", "display-error-number", "dopt", "err-no", "ewp", "extensible-whole-program",
    "frandom-seed", "minimal", "no-cache", "no-display-error-number", "no-err-no", "no-source-include", "Ofast-compile",
    "Ofc", "pch", "pch-dir", "pch-messages", "pch-verbose", "split-compile", "version-ident", "dQ",
];

/// One of NVRTC's options as nvcc takes it.
pub fn for_nvcc(option: OsString) -> Option<OsString> {
    let text = option.to_string_lossy();
    match text.trim_start_matches('-').split('=').next().unwrap_or_default() {
        name if text.starts_with('-') && IGNORED.contains(&name) => None,
        "default-device" | "device-as-default-execution-space" => Some("-D__ROSEHIP_DEFAULT_DEVICE__".into()),
        "dlto" | "dlink-time-opt" | "gen-opt-lto" => Some("-rdc=true".into()),
        _ => Some(option),
    }
}

/// Programs such as Jitify learn from the log which header to supply, so a missing one is told in NVRTC's words.
pub fn reword(log: &str) -> String {
    let missing_header = |line: &str| {
        let (place, fault) = line.split_once(" error: '")?;
        let (header, _) = fault.split_once("' file not found")?;
        let mut parts = place.rsplitn(4, ':').skip(2);
        let (number, file) = parts.next().zip(parts.next())?;
        Some(format!("{file}({number}): catastrophic error: cannot open source file \"{header}\"\n"))
    };
    log.split_inclusive('\n').map(|line| missing_header(line).unwrap_or_else(|| line.into())).collect()
}

/// Defines entry points under the symbols that the header gives them.
macro_rules! entry_points {
    ($($name:ident($($parameter:ident: $type:ty),*) => $body:expr;)*) => {$(
        #[unsafe(export_name = concat!("rosehip_", stringify!($name)))]
        extern "C" fn $name($($parameter: $type),*) -> c_int {
            $body
        }
    )*};
}

/// Defines the two calls that give the size of something and a copy of it.
macro_rules! outputs {
    ($($size_of:ident $copy:ident: |$program:ident| $bytes:expr;)*) => {
        entry_points! {$(
            $size_of(handle: Handle, size: Out<usize>) =>
                entry(|| PROGRAMS.with(handle, |$program| size.set($bytes.len())));
            $copy(handle: Handle, to: Out<u8>) => entry(|| PROGRAMS.with(handle, |$program| to.fill(&$bytes)));
        )*}
    };
}

fn code(program: &Program) -> Result<&[u8]> {
    Ok(&program.output.as_ref().ok_or(Error::InvalidProgram)?.code)
}

/// Programs search PTX for the symbols of its variables, so comments after the code object declare them as PTX would.
fn text(program: &Program) -> Result<Vec<u8>> {
    let variables = program.output.iter().flat_map(|output| &output.variables);
    let declare =
        |(name, size): &(String, u64)| format!("// .global .align 1 .b8 {}[{size}];\n", name.escape_debug());
    let comments: String = variables.map(declare).collect();
    Ok([&rosehip_bundle::to_text(code(program)?), comments.as_bytes(), b"\0"].concat())
}

fn capabilities() -> Vec<c_int> {
    let implemented = CAPABILITIES.into_iter().filter(|&number| Architecture::from_number(number).is_some());
    implemented.map(|number| number as c_int).collect()
}

outputs! {
    nvrtcGetProgramLogSize nvrtcGetProgramLog: |program| [program.log.as_bytes(), b"\0"].concat();
    nvrtcGetPTXSize nvrtcGetPTX: |program| text(program)?;
    nvrtcGetCUBINSize nvrtcGetCUBIN: |program| code(program)?;
    nvrtcGetLTOIRSize nvrtcGetLTOIR: |program| code(program)?;
}

entry_points! {
    nvrtcVersion(major: Out<c_int>, minor: Out<c_int>) =>
        entry(|| major.set(cuda::VERSION as c_int / 1000).and(minor.set(cuda::VERSION as c_int % 1000 / 10)));
    nvrtcGetNumSupportedArchs(count: Out<c_int>) => entry(|| count.set(capabilities().len() as c_int));
    nvrtcGetSupportedArchs(list: Out<c_int>) => entry(|| list.fill(&capabilities()));
    nvrtcCreateProgram(program: Out<Handle>, source: Text, name: Text, count: c_int, headers: In<Text>, names: In<Text>) =>
        entry(|| crate::create(Dialect::Cuda, program, source, name, count, headers, names));
    nvrtcDestroyProgram(program: In<Handle>) => crate::hiprtcDestroyProgram(program);
    nvrtcAddNameExpression(program: Handle, expression: Text) => crate::hiprtcAddNameExpression(program, expression);
    nvrtcCompileProgram(program: Handle, count: c_int, options: In<Text>) =>
        crate::hiprtcCompileProgram(program, count, options);
    nvrtcGetLoweredName(program: Handle, expression: Text, name: Out<*const c_char>) =>
        crate::hiprtcGetLoweredName(program, expression, name);

    // NVRTC has no result for "not supported".
    nvrtcGetOptiXIR() => Error::Internal as c_int;
    nvrtcGetOptiXIRSize() => Error::Internal as c_int;
    nvrtcGetPCHCreateStatus() => cuda::NVRTC_ERROR_NO_PCH_CREATE_ATTEMPTED.0 as c_int;
    nvrtcGetPCHHeapSize() => Error::Internal as c_int;
    nvrtcGetPCHHeapSizeRequired() => Error::Internal as c_int;
    nvrtcSetFlowCallback() => Error::Internal as c_int;
    nvrtcSetPCHHeapSize() => Error::Internal as c_int;
}

#[unsafe(no_mangle)]
extern "C" fn rosehip_nvrtcGetErrorString(result: nvrtcResult) -> *const c_char {
    result.name().unwrap_or(c"NVRTC_ERROR unknown").as_ptr()
}

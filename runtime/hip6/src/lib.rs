//! `libamdhip64.so.6`. It has HIP 6's soname and symbol versions, and depends on `libamdhip64.so.7`, where the
//! dynamic linker finds every function that is not defined here.

#![allow(non_snake_case)]

use std::ffi::CStr;
use std::sync::LazyLock;

use half::f16;
use rosehip_abi::*;

const RUNTIME: &CStr = c"libamdhip64.so.7";
const COMPILER: &CStr = c"libhiprtc.so.7";
const HIPRTC_ERROR_INVALID_INPUT: u32 = 3;
const HIPRTC_ERROR_INTERNAL_ERROR: u32 = 11;

/// A function of one of the libraries beside this one, or 0.
fn look_up(library: &CStr, name: &CStr) -> usize {
    // SAFETY: both strings are terminated, and the library is ours and is never closed.
    unsafe {
        let handle = libc::dlopen(library.as_ptr(), libc::RTLD_NOW);
        if handle.is_null() { 0 } else { libc::dlsym(handle, name.as_ptr()) as usize }
    }
}

/// Calls a function of `$library`, whose arguments and result have the types that it is given here.
macro_rules! forward {
    ($library:ident, $name:ident($($argument:expr),*) or $absent:expr) => {{
        static ADDRESS: LazyLock<usize> = LazyLock::new(|| {
            look_up($library, CStr::from_bytes_until_nul(concat!(stringify!($name), "\0").as_bytes()).unwrap_or_default())
        });
        // SAFETY: each use passes what the function's prototype declares. Null becomes `None`.
        let function = unsafe { std::mem::transmute::<usize, Option<extern "C" fn($(forward!(@any $argument)),*) -> _>>(*ADDRESS) };
        function.map_or_else(|| $absent, |function| function($($argument),*))
    }};
    (@any $argument:expr) => { _ };
    ($name:ident $arguments:tt) => { forward!(RUNTIME, $name $arguments or hipErrorNotInitialized) };
}

/// Exports functions at their symbol versions, and lists them for `hipGetProcAddress`.
macro_rules! export {
    ($list:ident: $($version:literal fn $name:ident($($parameter:ident: $ty:ty),*) -> $result:ty $body:block)*) => {
        $(
            #[unsafe(no_mangle)]
            extern "C" fn $name($($parameter: $ty),*) -> $result $body
            std::arch::global_asm!(concat!(".symver ", stringify!($name), ",", stringify!($name), "@@hip_", $version));
        )*

        fn $list(name: &[u8]) -> Option<usize> {
            [$((stringify!($name), $name as *const ())),*].into_iter().find(|entry| entry.0.as_bytes() == name).map(|entry| entry.1 as usize)
        }
    };
}

/// HIP 6's `HIP_MEMSET_NODE_PARAMS`.
#[repr(C)]
#[derive(Clone, Copy)]
struct OldMemset {
    dst: usize,
    pitch: usize,
    value: u32,
    elementSize: u32,
    width: usize,
    height: usize,
}

fn new_memset(old: Ptr<OldMemset>) -> Option<hipMemsetParams> {
    let OldMemset { dst, pitch, value, elementSize, width, height } = old.get().ok()?;
    Some(hipMemsetParams { dst, pitch, value, elementSize, width, height })
}

/// HIP 6's `hipLaunchAttributeValue`, which is the first half of HIP 7's.
type OldAttribute = [u64; 4];

export! { changed_function:
    "4.2" fn hipGetLastError() -> hipError_t {
        forward!(hipExtGetLastError())
    }

    "4.2" fn hipPeekAtLastError() -> hipError_t {
        forward!(rosehipPeekAtLastStatus())
    }

    "5.6" fn hipDrvGraphAddMemsetNode(
        node: usize, graph: usize, after: usize, count: usize, old: Ptr<OldMemset>, context: usize
    ) -> hipError_t {
        let new = new_memset(old);
        forward!(hipDrvGraphAddMemsetNode(node, graph, after, count, new.as_ref(), context))
    }

    "6.2" fn hipDrvGraphExecMemsetNodeSetParams(graph: usize, node: usize, old: Ptr<OldMemset>, context: usize) -> hipError_t {
        let new = new_memset(old);
        forward!(hipDrvGraphExecMemsetNodeSetParams(graph, node, new.as_ref(), context))
    }

    "5.0" fn hipGraphKernelNodeSetAttribute(node: usize, attribute: u32, old: Ptr<OldAttribute>) -> hipError_t {
        let new = old.get().ok().map(|old| [old, OldAttribute::default()]);
        forward!(hipGraphKernelNodeSetAttribute(node, attribute, new.as_ref()))
    }

    "5.0" fn hipGraphKernelNodeGetAttribute(node: usize, attribute: u32, old: Ptr<OldAttribute>) -> hipError_t {
        let mut new = (!old.is_null()).then_some([OldAttribute::default(); 2]);
        let status = forward!(hipGraphKernelNodeGetAttribute(node, attribute, new.as_mut()));
        if let Some([value, _]) = new.filter(|_| status == hipSuccess) {
            old.set_optional(value);
        }
        status
    }

    "6.1" fn hipGetProcAddress(name: Ptr<u8>, out: Ptr<usize>, version: i32, flags: u64, found: Ptr<u32>) -> hipError_t {
        let own = name.c_str().ok().and_then(|name| changed_function(name.to_bytes()).or(compiler_function(name.to_bytes())));
        // Asking for a function that is there gives the runtime's own checks and statuses.
        let asked = if own.is_some() { c"hipInit".into() } else { name };
        let status = forward!(hipGetProcAddress(asked, out, version, flags, found));
        if let Some(own) = own.filter(|_| status == hipSuccess) {
            out.set_optional(own);
        }
        status
    }

    "4.2" fn hiprtcCompileProgram(program: usize, count: i32, options: Ptr<Ptr<u8>>) -> u32 {
        let given = usize::try_from(count).ok().and_then(|count| options.to_vec(count).ok());
        let Some(mut options) = given else { return HIPRTC_ERROR_INVALID_INPUT };
        options.extend([c"-include", c"hip/detail/rtc_hip6.h"].map(Ptr::from));
        forward!(COMPILER, hiprtcCompileProgram(program, options.len() as i32, options.as_ptr()) or HIPRTC_ERROR_INTERNAL_ERROR)
    }

    "4.2" fn __gnu_h2f_ieee(bits: u16) -> f32 {
        f16::from_bits(bits).to_f32()
    }

    "4.2" fn __gnu_f2h_ieee(value: f32) -> u16 {
        f16::from_f32(value).to_bits()
    }
}

/// HIP 6 has the compiler's functions in the runtime too. Each argument and result is an integer or a pointer.
macro_rules! compiler_functions {
    ($($version:literal $name:ident($($parameter:ident)*);)*) => {
        export! { compiler_function: $(
            $version fn $name($($parameter: usize),*) -> usize {
                forward!(COMPILER, $name($($parameter),*) or absent(stringify!($name)))
            }
        )*}
    };
}

/// What a compiler function returns when `libhiprtc` was not installed.
fn absent(name: &str) -> usize {
    match name {
        "hiprtcGetErrorString" => c"libhiprtc.so.7 is not installed".as_ptr() as usize,
        _ => HIPRTC_ERROR_INTERNAL_ERROR as usize,
    }
}

compiler_functions! {
    "4.2" hiprtcAddNameExpression(program name);
    "4.2" hiprtcCreateProgram(program source name count headers names);
    "4.2" hiprtcDestroyProgram(program);
    "5.3" hiprtcGetBitcode(program bitcode);
    "5.3" hiprtcGetBitcodeSize(program size);
    "4.2" hiprtcGetCode(program code);
    "4.2" hiprtcGetCodeSize(program size);
    "4.2" hiprtcGetErrorString(status);
    "4.2" hiprtcGetLoweredName(program name lowered);
    "4.2" hiprtcGetProgramLog(program log);
    "4.2" hiprtcGetProgramLogSize(program size);
    "4.2" hiprtcLinkAddData(state kind image size name count options values);
    "4.2" hiprtcLinkAddFile(state kind path count options values);
    "4.2" hiprtcLinkComplete(state image size);
    "4.2" hiprtcLinkCreate(count options values state);
    "4.2" hiprtcLinkDestroy(state);
    "4.2" hiprtcVersion(major minor);
}

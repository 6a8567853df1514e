//! Loads LLVM's library, and turns its C functions into methods.

use std::ffi::{CStr, c_char, c_int};
use std::path::Path;
use std::sync::OnceLock;

use libloading::Library;

const NAME: &str = "libLLVM.so.22.1";

/// They hold for the whole process.
const OPTIONS: [&CStr; 11] = [
    c"hipcc",
    c"-enable-memcpyopt-without-libcalls",
    c"-disable-vector-combine",
    // A loop is often cheaper than the closed form of its result, which may need integers of 65 bits.
    c"-replexitval=never",
    // A GPU counts in 32 bits, and a CPU's driver widens counters again.
    c"-indvars-widen-indvars=false",
    // Threading an edge past the block where a warp's lanes rejoin would keep them apart, whatever the target.
    c"-simplifycfg-max-small-block-size=-1",
    // NVPTX multiplies it by 11, since a call is dear on a GPU.
    c"-inline-threshold=250",
    // Whether these pay depends on the device, so they are left to the kernel compiler and the driver.
    c"-unroll-runtime=false",
    c"-unroll-allow-partial=false",
    c"-expand-div-rem-bits=64",
    c"-expand-fp-convert-bits=64",
];

static LIBRARY: OnceLock<Result<Library, String>> = OnceLock::new();

/// Loads the library that belongs to the LLVM programs in the folder `programs`, or else the system's.
pub fn load(programs: Option<&Path>) -> Result<(), String> {
    let open = || {
        let beside = programs.map(|folder| folder.join("../lib").join(NAME)).filter(|file| file.exists());
        // SAFETY: LLVM's initialisers touch only its own state. The functions have these types in its C headers.
        unsafe {
            let library = Library::new(beside.unwrap_or(NAME.into()))?;
            for part in ["TargetInfo", "Target", "TargetMC"] {
                for target in ["NVPTX", "SPIRV"] {
                    library.get::<extern "C" fn()>(format!("LLVMInitialize{target}{part}").as_bytes())?();
                }
            }
            type Parse = unsafe extern "C" fn(c_int, *const *const c_char, *const c_char);
            let options = OPTIONS.map(CStr::as_ptr);
            library.get::<Parse>(b"LLVMParseCommandLineOptions")?(
                options.len() as c_int,
                options.as_ptr(),
                c"".as_ptr(),
            );
            Ok(library)
        }
    };
    let explain = |error: libloading::Error| format!("error: cannot load LLVM 22's library: {error}\n");
    LIBRARY.get_or_init(|| open().map_err(explain)).as_ref().map(drop).map_err(String::clone)
}

/// # Safety
/// `F` is the type of the function `name`.
pub(super) unsafe fn function<F: Copy>(name: &str) -> F {
    let library = LIBRARY.get().and_then(|library| library.as_ref().ok()).expect("LLVM is loaded first");
    // SAFETY: the caller gives the type, and the library is never unloaded.
    *unsafe { library.get(name.as_bytes()) }.expect("LLVM 22 has this function")
}

/// How a type is passed to and from C.
pub(super) trait Passed {
    type Raw;
    fn raw(self) -> Self::Raw;
    fn from_raw(raw: Self::Raw) -> Self;
}

impl Passed for bool {
    type Raw = c_int;
    fn raw(self) -> c_int {
        self.into()
    }
    fn from_raw(raw: c_int) -> Self {
        raw != 0
    }
}

/// A type that C takes as it is.
pub(super) trait Plain {}

impl Plain for () {}
impl Plain for u32 {}
impl Plain for i64 {}
impl Plain for u64 {}
impl Plain for usize {}
impl<T> Plain for *const T {}
impl<T> Plain for *mut T {}

impl<T: Plain> Plain for Option<T> {}

impl<T: Plain> Passed for T {
    type Raw = T;
    fn raw(self) -> T {
        self
    }
    fn from_raw(raw: T) -> T {
        raw
    }
}

/// Calls a C function, whose type follows from the annotations: `call!(LLVMTypeOf(value => Value) -> Type)`.
macro_rules! call {
    ($symbol:ident($($argument:expr => $ty:ty),*) $(-> $result:ty)?) => {{
        use $crate::api::library::{Passed, function};
        #[allow(unused_parens)]
        type Result = ($($result)?);
        type Function = unsafe extern "C" fn($(<$ty as Passed>::Raw),*) -> <Result as Passed>::Raw;
        static FUNCTION: std::sync::OnceLock<Function> = std::sync::OnceLock::new();
        // SAFETY: each use of this macro copies the function's type from LLVM's C headers.
        let function = *FUNCTION.get_or_init(|| unsafe { function(stringify!($symbol)) });
        // SAFETY: handles stay within the job that owns their context, and callers ask a value only what its
        // kind can answer.
        <Result as Passed>::from_raw(unsafe { function($(<$ty as Passed>::raw($argument)),*) })
    }};
}

/// Methods that each call the C function which takes the handle first.
macro_rules! methods {
    ($handle:ty: $($visibility:vis fn $name:ident($($parameter:ident: $ty:ty),*) $(-> $result:ty)? = $symbol:ident;)*) => {
        impl $handle {$(
            $visibility fn $name(self, $($parameter: $ty),*) $(-> $result)? {
                call!($symbol(self => $handle $(, $parameter => $ty)*) $(-> $result)?)
            }
        )*}
    };
}

/// Pointers to LLVM's objects.
macro_rules! handles {
    ($($visibility:vis $name:ident),*) => {$(
        #[repr(transparent)]
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        $visibility struct $name(std::ptr::NonNull<std::ffi::c_void>);
        impl $crate::api::library::Plain for $name {}
    )*};
}

/// One of C's enumerations, with the values that we ask for.
macro_rules! enumeration {
    ($name:ident: $($variant:ident = $number:literal),* $(,)?) => {
        #[repr(transparent)]
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub struct $name(u32);
        #[allow(non_upper_case_globals)]
        impl $name { $(pub const $variant: Self = Self($number);)* }
        impl $crate::api::library::Plain for $name {}
    };
}

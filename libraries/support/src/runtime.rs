//! The calls of `libamdhip64.so.7` that the libraries make.

#![allow(non_snake_case)]

use libloading::Library;
use parking_lot::Mutex;
use rosehip_abi::*;
use std::collections::BTreeMap;
use std::ffi::{CString, c_char};
use std::os::unix::ffi::OsStringExt;
use std::sync::LazyLock;

pub type Result<T = ()> = std::result::Result<T, hipError_t>;

macro_rules! functions {
    ($($name:ident($($parameter:ty),*);)*) => {
        pub(crate) struct Runtime {
            $(pub $name: extern "C" fn($($parameter),*) -> hipError_t,)*
            _library: Library,
        }

        fn load() -> std::result::Result<Runtime, libloading::Error> {
            // SAFETY: the library is ours, and the API table gives its functions these types. They are kept with it.
            unsafe {
                let library = Library::new("libamdhip64.so.7")?;
                Ok(Runtime { $($name: *library.get(stringify!($name).as_bytes())?,)* _library: library })
            }
        }
    };
}

functions! {
    hipFree(usize);
    hipFreeAsync(usize, usize);
    hipMalloc(&mut usize, usize);
    hipMallocAsync(&mut usize, usize, usize);
    hipMemcpy2DAsync(usize, usize, usize, usize, usize, usize, hipMemcpyKind, usize);
    hipModuleGetFunction(&mut usize, usize, *const c_char);
    hipModuleLaunchKernel(usize, u32, u32, u32, u32, u32, u32, u32, usize, &usize, usize);
    hipModuleLoad(&mut usize, *const c_char);
    hipStreamCreateWithFlags(&mut usize, u32);
    hipStreamDestroy(usize);
    hipStreamGetDevice(usize, &mut i32);
    hipStreamSynchronize(usize);
    rosehipStreamGetEngines(usize, &mut i32, &mut i32);
    rosehipStreamRunEngine(usize, extern "C" fn(usize, u64, u64, usize) -> i32, extern "C" fn(usize), usize, u64, u64);
}

/// Calls one of those functions.
macro_rules! call {
    ($name:ident($($argument:expr),*)) => {
        $crate::runtime::runtime().and_then(|runtime| match (runtime.$name)($($argument),*) {
            status if status == rosehip_abi::hipSuccess => Ok(()),
            status => Err(status),
        })
    };
}
pub(crate) use call;

pub(crate) fn runtime() -> Result<&'static Runtime> {
    static RUNTIME: LazyLock<Option<Runtime>> = LazyLock::new(|| load().ok());
    RUNTIME.as_ref().ok_or(hipErrorSharedObjectInitFailed)
}

/// A stream's handle. Zero is the null stream of the current device.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Stream(pub usize);

/// Rows of bytes, a pitch apart, in the host's or a device's memory.
#[derive(Clone, Copy)]
pub struct Rows {
    pub address: usize,
    pub pitch: usize,
}

impl Stream {
    /// Fails if there is no device, or no such stream.
    pub fn device(self) -> Result<i32> {
        let mut device = 0;
        call!(hipStreamGetDevice(self.0, &mut device)).map(|()| device)
    }

    pub fn synchronize(self) -> Result {
        call!(hipStreamSynchronize(self.0))
    }

    pub fn copy_rows(self, to: Rows, from: Rows, width: usize, height: usize) -> Result {
        call!(hipMemcpy2DAsync(
            to.address,
            to.pitch,
            from.address,
            from.pitch,
            width,
            height,
            hipMemcpyDefault,
            self.0
        ))
    }

    /// Copies, and waits for the stream.
    pub fn copy_now(self, to: usize, from: usize, size: usize) -> Result {
        let [to, from] = [to, from].map(|address| Rows { address, pitch: size });
        self.copy_rows(to, from, size, 1).and_then(|()| self.synchronize())
    }
}

/// Memory of a device.
pub struct Memory {
    pub address: usize,
    /// The stream in whose order it is allocated and freed, if there is one.
    stream: Option<Stream>,
}

impl Memory {
    pub fn new(size: usize) -> Result<Self> {
        let mut address = 0;
        call!(hipMalloc(&mut address, size)).map(|()| Self { address, stream: None })
    }

    /// For the work that is queued on `stream` until this is dropped.
    pub fn scratch(stream: Stream, size: usize) -> Result<Self> {
        let mut address = 0;
        call!(hipMallocAsync(&mut address, size, stream.0)).map(|()| Self { address, stream: Some(stream) })
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        let _gone_with_its_device = match self.stream {
            Some(stream) => call!(hipFreeAsync(self.address, stream.0)),
            None => call!(hipFree(self.address)),
        };
    }
}

/// Of each block, as in `kernels/grid.h`.
pub const THREADS: i64 = 256;
/// The most blocks of a launch. Beyond that, each does several blocks' work.
const MAX_BLOCKS: i64 = 1 << 20;

/// How many pieces of `size` cover `count`.
pub fn pieces(count: i64, size: i64) -> i64 {
    (count as u64).div_ceil(size as u64) as i64
}

/// The product of sizes, which must not overflow.
pub fn volume(sizes: impl IntoIterator<Item = i64>) -> Result<i64> {
    sizes.into_iter().try_fold(1, i64::checked_mul).ok_or(hipErrorInvalidValue)
}

/// Whether the host would give this much memory. It is asked before work whose vectors would end the program if refused.
pub fn ensure_host_room(bytes: usize) -> Result {
    std::hint::black_box(&mut Vec::<u8>::new()).try_reserve_exact(bytes).or(Err(hipErrorOutOfMemory))
}

/// A library's code object, which is loaded at its first launch.
pub struct Kernels {
    /// In the folder `rosehip`, beside the library.
    file: &'static str,
    /// The module, and its kernels by name.
    loaded: Mutex<(usize, BTreeMap<String, usize>)>,
}

impl Kernels {
    pub const fn new(file: &'static str) -> Self {
        Self { file, loaded: Mutex::new((0, BTreeMap::new())) }
    }

    fn function(&self, name: &str) -> Result<usize> {
        let (module, functions) = &mut *self.loaded.lock();
        if let Some(&function) = functions.get(name) {
            return Ok(function);
        }
        let terminated = |text: Vec<u8>| CString::new(text).or(Err(hipErrorInvalidValue));
        if *module == 0 {
            let library =
                rosehip_host::os::file_mapped_at(load as *const () as usize).ok_or(hipErrorFileNotFound)?;
            let path =
                terminated(library.with_file_name("rosehip").join(self.file).into_os_string().into_vec())?;
            call!(hipModuleLoad(module, path.as_ptr()))?;
        }
        let (mut function, symbol) = (0, terminated(name.into())?);
        call!(hipModuleGetFunction(&mut function, *module, symbol.as_ptr()))?;
        functions.insert(name.into(), function);
        Ok(function)
    }

    /// Launches a kernel that has work for `threads`, and whose one parameter is laid out as `parameter` is.
    pub fn launch<T>(&self, name: &str, stream: Stream, threads: i64, parameter: &T) -> Result {
        let blocks = pieces(threads, THREADS).clamp(1, MAX_BLOCKS) as u32;
        let (function, address) = (self.function(name)?, std::ptr::from_ref(parameter) as usize);
        call!(hipModuleLaunchKernel(function, blocks, 1, 1, THREADS as u32, 1, 1, 0, stream.0, &address, 0))
    }
}

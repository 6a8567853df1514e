//! Turns PTX into machine code, on any number of threads.
//!
//! The driver's compiler is a library of its own, with the interface of NVIDIA's PTX Compiler API. That needs no
//! context, so kernels are built while one starts. Where it does not serve, the driver's linker does.

use std::ffi::{CStr, CString, c_char, c_void};
use std::path::PathBuf;
use std::ptr::NonNull;
use std::sync::OnceLock;
use std::{mem, ptr, slice};

use rosehip_hal::{Error, Result};
use rosehip_host::os;
use rosehip_ir::Code;
use rosehip_loader::Library;

use crate::context::Primary;
use crate::sys::*;

pub struct Compiler {
    library: PathBuf,
    /// `None` if the library lacks them.
    functions: OnceLock<Option<Functions>>,
}

/// Each returns 0 for success.
#[derive(Clone, Copy)]
struct Functions {
    create: unsafe extern "C" fn(&mut Handle, usize, *const c_char) -> i32,
    compile: unsafe extern "C" fn(Handle, i32, *const *const c_char) -> i32,
    program_size: unsafe extern "C" fn(Handle, &mut usize) -> i32,
    program: unsafe extern "C" fn(Handle, *mut u8) -> i32,
    destroy: unsafe extern "C" fn(&mut Handle) -> i32,
}

pub fn text_of(code: &Code) -> Result<CString> {
    let Code::Ptx(text) = code else { return Err(Error::Unsupported("any code but PTX")) };
    CString::new(text.as_str()).or(Err(Error::Invalid("a zero byte in PTX")))
}

impl Compiler {
    /// The library is opened for the first build.
    pub fn new(library: PathBuf) -> Self {
        Self { library, functions: OnceLock::new() }
    }

    fn functions(&self) -> Option<Functions> {
        // Opening waits for the dynamic loader's lock, whose holder may come here too. So it is done outside the cell.
        let opened = self.functions.get().copied().unwrap_or_else(|| self.open());
        *self.functions.get_or_init(|| opened)
    }

    #[allow(clippy::missing_transmute_annotations)]
    fn open(&self) -> Option<Functions> {
        // SAFETY: the library is part of NVIDIA's driver, and is never closed. Its functions have these types.
        unsafe {
            let library = Library::open_driver(&self.library).ok()?;
            let find = |name| library.symbol(name).map(NonNull::<c_void>::as_ptr);
            Some(Functions {
                create: mem::transmute(find(c"nvPTXCompilerCreate")?),
                compile: mem::transmute(find(c"nvPTXCompilerCompile")?),
                program_size: mem::transmute(find(c"nvPTXCompilerGetCompiledProgramSize")?),
                program: mem::transmute(find(c"nvPTXCompilerGetCompiledProgram")?),
                destroy: mem::transmute(find(c"nvPTXCompilerDestroy")?),
            })
        }
    }

    /// For a card of this compute capability. After `None`, [`link`] either succeeds or says why not.
    pub fn compile(&self, text: &CStr, capability: u32) -> Option<Vec<u8>> {
        let option = CString::new(format!("--gpu-name=sm_{capability}")).ok()?;
        // SAFETY: the handle is live between its two calls, and the buffer has the size that was asked for.
        let compile = || unsafe {
            let (Functions { create, compile, program_size, program, destroy }, mut handle) =
                (self.functions()?, Handle::default());
            if create(&mut handle, text.count_bytes(), text.as_ptr()) != 0 {
                return None;
            }
            let mut size = 0;
            let is_built = compile(handle, 1, &option.as_ptr()) == 0 && program_size(handle, &mut size) == 0;
            let mut binary = vec![0; size];
            let is_copied = is_built && program(handle, binary.as_mut_ptr()) == 0;
            destroy(&mut handle);
            is_copied.then_some(binary)
        };
        os::on_big_stack(compile).ok()?
    }
}

/// Builds through the driver's linker, in a context.
pub fn link(primary: &Primary, text: &CStr) -> Result<Vec<u8>> {
    let mut log = vec![0_u8; 8192];
    let (options, mut values) =
        ([JIT_ERROR_LOG, JIT_ERROR_LOG_SIZE], [log.as_mut_ptr() as usize, log.len() - 1]);
    // SAFETY: the options and the log outlive the link state, and the binary is copied before that ends.
    let binary = primary.enter(|api| unsafe {
        let mut link = Handle::default();
        call!(api, cuLinkCreate_v2(2, options.as_ptr(), values.as_mut_ptr(), &mut link))?;
        let (source, length, name) = (text.as_ptr(), text.count_bytes() + 1, c"kernel".as_ptr());
        let (mut start, mut size) = (ptr::null(), 0);
        let binary = call!(
            api,
            cuLinkAddData_v2(link, JIT_INPUT_PTX, source, length, name, 0, ptr::null(), ptr::null_mut())
        )
        .and_then(|()| call!(api, cuLinkComplete(link, &mut start, &mut size)))
        .map(|()| slice::from_raw_parts(start, size).to_vec());
        call!(api, cuLinkDestroy(link)).and(binary)
    });
    binary.map_err(|error| {
        error.in_build(&CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy())
    })
}

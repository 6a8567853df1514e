//! The calls that the program's host code is in.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::mem::MaybeUninit;

use crate::report::{Actor, Frame, Step};

/// Enough for our own calls and several of the program's.
const DEPTH: usize = 40;

/// Return addresses, from the innermost.
#[derive(Clone, Default)]
pub struct Stack(Box<[usize]>);

/// The start of the C library's `link_map`.
#[repr(C)]
struct LoadedFile {
    bias: usize,
    name: *const c_char,
}

/// The file that holds some code, and how far it was moved when it was loaded.
fn file_at(address: usize) -> Option<(String, usize)> {
    const RTLD_DL_LINKMAP: c_int = 2;
    let (mut info, mut file) = (MaybeUninit::uninit(), std::ptr::null_mut());
    // SAFETY: both outputs are writable. On success the second is the loader's record, whose name is a C string.
    let (name, bias) = unsafe {
        let found =
            libc::dladdr1(address as *const c_void, info.as_mut_ptr(), &mut file, RTLD_DL_LINKMAP) != 0;
        let file = file.cast::<LoadedFile>().as_ref().filter(|_| found)?;
        (CStr::from_ptr(file.name).to_string_lossy(), file.bias)
    };
    let path = if name.is_empty() { std::env::current_exe() } else { std::path::absolute(&*name) };
    Some((path.ok()?.to_string_lossy().into(), bias))
}

impl Stack {
    pub fn here() -> Self {
        let mut addresses = [std::ptr::null_mut(); DEPTH];
        // SAFETY: the array has room for that many.
        let count = unsafe { libc::backtrace(addresses.as_mut_ptr(), DEPTH as c_int) };
        Self(addresses[..count.max(0) as usize].iter().map(|address| address.addr()).collect())
    }

    /// For the handler of a signal that the instruction at `address` has raised.
    pub fn of_fault(address: usize) -> Self {
        let callers = Self::here().0.into_iter().skip_while(|&other| other != address).skip(1);
        Self([address + 1].into_iter().chain(callers).collect())
    }

    /// The program's own calls, with ours left out.
    pub fn frames(&self) -> impl Iterator<Item = Frame> {
        let ours = file_at(file_at as *const () as usize).map(|file| file.0);
        self.0.iter().filter_map(move |&address| {
            let (module, bias) = file_at(address - 1).filter(|file| Some(&file.0) != ours.as_ref())?;
            Some(Frame { module, address: (address - 1 - bias) as u64 })
        })
    }

    /// What tells the program's calls from others, in any process.
    pub fn identity(&self) -> Vec<(String, u64)> {
        self.frames().map(|frame| (frame.module, frame.address)).collect()
    }

    pub fn addresses(&self) -> &[usize] {
        &self.0
    }

    pub fn step(&self, action: &str) -> Step {
        Step { action: action.into(), actor: Actor::Host(self.frames().collect()) }
    }
}

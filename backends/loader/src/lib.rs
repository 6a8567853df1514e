//! Opens a driver so that it and the host program cannot harm each other.
//!
//! A driver is not opened itself, but as the dependency of a *shim*: a library of symbols alone, written in memory
//! and opened with `RTLD_DEEPBIND`. The driver and its own dependencies then look names up in the shim first,
//! among themselves second, and in the host last. So:
//!
//! - nothing that the host exports captures a driver's symbol;
//! - the shim leads the C and C++ runtimes' names to wherever the host has them, which plain `RTLD_DEEPBIND` would
//!   not: another `malloc`, a sanitizer's interceptors, and variables that the executable holds a copy of;
//! - the shim replaces the calls by which a driver would change the process (see `hooks`).
//!
//! Drivers are never closed and never torn down, so they work until the process is gone.

mod elf;
mod hooks;
mod lending;
mod paging;
mod settings;
mod shim;

use std::ffi::{CStr, CString, c_int, c_void};
use std::fs::File;
use std::io::Write;
use std::os::fd::{AsRawFd, FromRawFd, IntoRawFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::NonNull;
use std::sync::LazyLock;
use std::{env, process};

use elf::{Object, folder_of};
pub use hooks::pocl_stack_size;
pub use lending::Lender;
pub use paging::let_drivers_page;

/// A library that stays open for the life of the process.
#[derive(Clone, Copy)]
pub struct Library(NonNull<c_void>);

impl Library {
    /// Opens a driver, by path or by soname. The error is the dynamic loader's message.
    ///
    /// # Safety
    /// This runs the library's constructors.
    pub unsafe fn open_driver(name: &Path) -> Result<Self, String> {
        let name = CString::new(name.as_os_str().as_bytes()).map_err(|error| error.to_string())?;
        // SAFETY: passed on to the caller.
        let library = unsafe {
            if env::var_os("ROSEHIP_ISOLATE_DRIVERS").is_none_or(|value| value != "0") {
                preload_isolated(&name, libc::RTLD_LAZY, None);
            }
            Self::open(&name, libc::RTLD_LAZY)
                .ok_or_else(|| CStr::from_ptr(libc::dlerror()).to_string_lossy().into_owned())?
        };
        let is_bare_pocl =
            |object: Object| is_pocl(object.name()) && !hooks::is_isolated(object.span().start);
        if Object::of(library).is_some_and(is_bare_pocl) {
            settings::set_for_whole_process();
        }
        Ok(library)
    }

    /// The address of a symbol of this library or of its dependencies.
    pub fn symbol(self, name: &CStr) -> Option<NonNull<c_void>> {
        // SAFETY: the handle is open and the name is a C string.
        NonNull::new(unsafe { libc::dlsym(self.0.as_ptr(), name.as_ptr()) })
    }

    unsafe fn open(name: &CStr, flags: c_int) -> Option<Self> {
        // SAFETY: the name is a C string, and the caller answers for the constructors.
        NonNull::new(unsafe { REAL_DLOPEN(name.as_ptr(), flags) }).map(Self)
    }

    /// The library of this name, if the process has it open already.
    fn loaded(name: &CStr) -> Option<Self> {
        // SAFETY: `RTLD_NOLOAD` runs no code.
        unsafe { Self::open(name, libc::RTLD_LAZY | libc::RTLD_NOLOAD) }
    }
}

type Dlopen = unsafe extern "C" fn(*const libc::c_char, c_int) -> *mut c_void;

/// The C library's own `dlopen`: a sanitizer's refuses `RTLD_DEEPBIND`, not knowing that the shim makes it safe.
static REAL_DLOPEN: LazyLock<Dlopen> = LazyLock::new(|| {
    // SAFETY: the C library is open already, and its `dlopen` has this type.
    unsafe {
        let libc = NonNull::new(libc::dlopen(c"libc.so.6".as_ptr(), libc::RTLD_LAZY)).map(Library);
        match libc.and_then(|libc| libc.symbol(c"dlopen")) {
            Some(address) => std::mem::transmute::<NonNull<c_void>, Dlopen>(address),
            None => libc::dlopen,
        }
    }
});

const CXX_RUNTIME: &CStr = c"libstdc++.so.6";

fn file_name(library: &CStr) -> &[u8] {
    library.to_bytes().rsplit(|&byte| byte == b'/').next().unwrap_or_default()
}

/// The library is PoCL, or one of its plug-ins.
fn is_pocl(library: &CStr) -> bool {
    file_name(library).starts_with(b"libpocl")
}

/// Loads `name` under a shim, so that a plain `dlopen` finds it open. On any failure that `dlopen` goes its usual
/// way, and reports the cause.
unsafe fn preload_isolated(name: &CStr, binding: c_int, opener: Option<Object>) {
    if Library::loaded(name).is_some() {
        return;
    }
    // SAFETY: the name is a C string.
    let descriptor = unsafe { libc::memfd_create(c"rosehip-driver-shim".as_ptr(), libc::MFD_CLOEXEC) };
    if descriptor < 0 {
        return;
    }
    // SAFETY: the descriptor is new, so nothing else owns it.
    let mut file = unsafe { File::from_raw_fd(descriptor) };
    let mut symbols = hooks::symbols();
    symbols.extend(lending::symbols().into_iter().filter(|_| is_pocl(name)));
    symbols.extend(host_replacements());
    let before = Object::all();
    // Two versions of a driver have the same sonames, which the loader matches to whichever came first. So a
    // driver's plug-in is given its opener, and the plug-ins beside it, by path.
    let is_beside = |object: &&Object| {
        opener.is_some()
            && hooks::is_isolated(object.span().start)
            && folder_of(object.name()) == folder_of(name)
    };
    let relatives = opener.iter().chain(before.iter().filter(is_beside)).map(Object::name);
    let needed = [vec![name], relatives.collect()].concat();
    let search = opener.as_ref().and_then(Object::search_path);
    if !shim::write(&needed, search.as_ref(), &symbols).is_ok_and(|shim| file.write_all(&shim).is_ok()) {
        return;
    }

    // A debugger opens this path too, so it must not say `self`.
    let Ok(path) = CString::new(format!("/proc/{}/fd/{}", process::id(), file.as_raw_fd())) else { return };
    // SAFETY: the caller answers for the constructors.
    let Some(shim) = hooks::while_loading(|| unsafe { Library::open(&path, binding | libc::RTLD_DEEPBIND) })
    else {
        return;
    };
    // The loader knows the shim by its path, so no later shim may get the same descriptor.
    let _ = file.into_raw_fd();

    let mut pending = vec![name.to_owned()];
    let mut seen: Vec<_> = before.iter().map(Object::id).collect();
    while let Some(name) = pending.pop() {
        let Some(object) = Library::loaded(&name).and_then(Object::of) else { continue };
        // The host may come to share the C++ runtime, which has nothing to tear down anyway.
        if !seen.contains(&object.id()) && name.as_c_str() != CXX_RUNTIME {
            seen.push(object.id());
            pending.extend(object.needed().map(CStr::to_owned));
            object.disable_destructors();
            hooks::adopt(object.span());
        }
    }
    hooks::release_stream_flushes(shim);
}

/// The names of the C and C++ runtimes that the host has elsewhere, with the address that it uses.
fn host_replacements() -> Vec<(&'static CStr, usize)> {
    static REPLACEMENTS: LazyLock<Vec<(&CStr, usize)>> = LazyLock::new(|| {
        let mut found = Vec::new();
        for (runtime, is_cxx) in [(c"libc.so.6", false), (CXX_RUNTIME, true)] {
            let Some(object) = Library::loaded(runtime).and_then(Object::of) else { continue };
            for (name, is_function) in object.exports() {
                // Of C++'s functions, only `new` and `delete` may be replaced.
                if is_cxx && is_function && !matches!(name.to_bytes(), [b'_', b'Z', b'n' | b'd', ..]) {
                    continue;
                }
                // SAFETY: the name is a C string.
                let address = unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) } as usize;
                if address != 0 && !object.span().contains(&address) {
                    found.push((name, address));
                }
            }
        }
        found
    });
    REPLACEMENTS.clone()
}

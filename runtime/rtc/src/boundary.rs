//! What crosses the C boundary: results, pointers and handles.
//!
//! The pointer types are made only by a C caller, who promises that each is null or valid.

use std::collections::BTreeMap;
use std::ffi::{CStr, OsStr, OsString, c_char, c_int};
use std::os::unix::ffi::OsStrExt;
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use rosehip_hipcc::Toolchain;

#[derive(Clone, Copy, Debug)]
pub enum Error {
    ProgramCreationFailure = 2,
    InvalidInput = 3,
    InvalidProgram = 4,
    InvalidOption = 5,
    Compilation = 6,
    NoNameExpressionsAfterCompilation = 8,
    NoLoweredNamesBeforeCompilation = 9,
    NameExpressionNotValid = 10,
    Internal = 11,
    Linking = 100,
}

pub type Result<T = ()> = std::result::Result<T, Error>;

pub fn result_name(result: c_int) -> &'static CStr {
    match result {
        0 => c"HIPRTC_SUCCESS",
        1 => c"HIPRTC_ERROR_OUT_OF_MEMORY",
        2 => c"HIPRTC_ERROR_PROGRAM_CREATION_FAILURE",
        3 => c"HIPRTC_ERROR_INVALID_INPUT",
        4 => c"HIPRTC_ERROR_INVALID_PROGRAM",
        5 => c"HIPRTC_ERROR_INVALID_OPTION",
        6 => c"HIPRTC_ERROR_COMPILATION",
        7 => c"HIPRTC_ERROR_BUILTIN_OPERATION_FAILURE",
        8 => c"HIPRTC_ERROR_NO_NAME_EXPRESSIONS_AFTER_COMPILATION",
        9 => c"HIPRTC_ERROR_NO_LOWERED_NAMES_BEFORE_COMPILATION",
        10 => c"HIPRTC_ERROR_NAME_EXPRESSION_NOT_VALID",
        11 => c"HIPRTC_ERROR_INTERNAL_ERROR",
        100 => c"HIPRTC_ERROR_LINKING",
        _ => c"Invalid HIPRTC error code",
    }
}

/// Runs the body of an entry point. No panic gets past it.
pub fn entry(body: impl FnOnce() -> Result) -> c_int {
    let result = panic::catch_unwind(AssertUnwindSafe(body)).unwrap_or(Err(Error::Internal));
    result.map_or_else(|error| error as c_int, |()| 0)
}

/// Where a result goes.
#[repr(transparent)]
pub struct Out<T>(*mut T);

// SAFETY: it is only an address. The caller keeps what it points to for as long as the header asks.
unsafe impl<T> Send for Out<T> {}

impl<T: Copy> Out<T> {
    pub fn set(&self, value: T) -> Result {
        self.fill(&[value])
    }

    pub fn fill(&self, values: &[T]) -> Result {
        if self.0.is_null() && !values.is_empty() {
            return Err(Error::InvalidInput);
        }
        // SAFETY: the caller has made room for as many values as we said there are.
        unsafe { self.0.copy_from_nonoverlapping(values.as_ptr(), values.len()) };
        Ok(())
    }

    /// A pointer that the caller passed among untyped values.
    pub fn from_address(address: usize) -> Self {
        Self(std::ptr::with_exposed_provenance_mut(address))
    }
}

/// An array.
#[repr(transparent)]
pub struct In<T>(*const T);

impl<T> In<T> {
    pub fn slice(&self, length: usize) -> Result<&[T]> {
        match length {
            0 => Ok(&[]),
            _ if self.0.is_null() => Err(Error::InvalidInput),
            // SAFETY: the caller passed this many elements.
            _ => Ok(unsafe { std::slice::from_raw_parts(self.0, length) }),
        }
    }
}

impl In<Text> {
    pub fn texts(&self, count: c_int) -> Result<Vec<OsString>> {
        self.slice(count.try_into().or(Err(Error::InvalidInput))?)?.iter().map(Text::get).collect()
    }
}

/// A string.
#[repr(transparent)]
pub struct Text(*const c_char);

impl Text {
    pub fn get(&self) -> Result<OsString> {
        if self.0.is_null() {
            return Err(Error::InvalidInput);
        }
        // SAFETY: the caller passed a string that ends with a NUL.
        Ok(OsStr::from_bytes(unsafe { CStr::from_ptr(self.0) }.to_bytes()).into())
    }
}

/// A number that is never given out twice, so that a stale handle is an error.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[repr(transparent)]
pub struct Handle(usize);

impl Handle {
    pub const NULL: Self = Self(0);
}

pub struct Table<T> {
    objects: Mutex<BTreeMap<Handle, Arc<Mutex<T>>>>,
    unknown: Error,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<T> Table<T> {
    /// `unknown` is the result for a handle that is not in the table.
    pub const fn new(unknown: Error) -> Self {
        Self { objects: Mutex::new(BTreeMap::new()), unknown }
    }

    pub fn insert(&self, object: T) -> Handle {
        static NEXT: AtomicUsize = AtomicUsize::new(1);
        let handle = Handle(NEXT.fetch_add(1, Ordering::Relaxed));
        lock(&self.objects).insert(handle, Arc::new(Mutex::new(object)));
        handle
    }

    pub fn remove(&self, handle: Handle) -> Result {
        lock(&self.objects).remove(&handle).map(drop).ok_or(self.unknown)
    }

    /// Other objects stay usable while `action` runs.
    pub fn with(&self, handle: Handle, action: impl FnOnce(&mut T) -> Result) -> Result {
        let object = lock(&self.objects).get(&handle).cloned().ok_or(self.unknown)?;
        action(&mut lock(&object))
    }
}

/// This library's own file.
pub static LIBRARY: LazyLock<PathBuf> =
    LazyLock::new(|| rosehip_host::os::file_mapped_at(result_name as *const () as usize).unwrap_or_default());

/// The tree that this library is installed in.
pub fn toolchain() -> Toolchain {
    Toolchain { root: LIBRARY.ancestors().nth(2).unwrap_or(Path::new("/")).into(), verbose: false }
}

//! What the libraries share. Each is a client of the runtime's C interface, like any program, with kernels that hipcc
//! has compiled into a code object beside it.

pub mod engine;
pub mod matrix;
pub mod runtime;

use parking_lot::Mutex;
use rosehip_abi::Ptr;
use std::collections::BTreeMap;
use std::ffi::CStr;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Cuda,
    Hip,
    Rocm,
}

/// What the name of an entry point says.
#[derive(Clone, Copy)]
pub struct Call {
    pub dialect: Dialect,
    /// The place of the name on its line of the table.
    pub precision: usize,
    /// It ends in `_64`.
    pub is_wide: bool,
}

/// A value of an enum, with its number and its name in each dialect.
pub type Value<T> = (T, [Option<i32>; 3], [&'static CStr; 3]);

/// An enum of a table.
pub trait Enum: Copy + PartialEq + 'static {
    const VALUES: &[Value<Self>];

    fn read(call: Call, number: i32) -> Option<Self> {
        Self::VALUES.iter().find(|value| value.1[call.dialect as usize] == Some(number)).map(|value| value.0)
    }

    fn number(self, dialect: Dialect) -> Option<i32> {
        Self::VALUES.iter().find(|value| value.0 == self)?.1[dialect as usize]
    }

    fn name(self, dialect: Dialect) -> &'static CStr {
        Self::VALUES.iter().find(|value| value.0 == self).map_or(c"", |value| value.2[dialect as usize])
    }
}

/// A handle or other value that is checked on its way in. `Raw` is what C passes.
pub trait Argument<Raw>: Sized {
    type Error;

    fn read(call: Call, raw: Raw) -> Result<Self, Self::Error>;
}

/// Runs the body of an entry point. A panic becomes `on_panic`.
pub fn guarded<T, E>(on_panic: E, body: &dyn Fn() -> Result<T, E>) -> Result<T, E> {
    catch_unwind(AssertUnwindSafe(body)).unwrap_or(Err(on_panic))
}

/// A pointer to the host's memory that the caller passed.
pub fn typed<T: Copy>(address: usize) -> Ptr<T> {
    // SAFETY: the library's contract makes it null, or valid for that type during the call.
    unsafe { Ptr::at(address) }
}

/// The live objects of one kind. A handle is never given out twice, so a stale one finds nothing. It is odd, which
/// tells it from the address of a struct.
pub struct Handles<T>(Mutex<BTreeMap<usize, Arc<Mutex<T>>>>);

pub type Shared<T> = Arc<Mutex<T>>;

impl<T> Default for Handles<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> Handles<T> {
    pub const fn new() -> Self {
        Self(Mutex::new(BTreeMap::new()))
    }

    pub fn insert(&self, object: T) -> usize {
        static NEXT: AtomicUsize = AtomicUsize::new(1);
        let handle = NEXT.fetch_add(2, Ordering::Relaxed);
        self.0.lock().insert(handle, Arc::new(Mutex::new(object)));
        handle
    }

    pub fn get(&self, handle: usize) -> Option<Shared<T>> {
        self.0.lock().get(&handle).cloned()
    }

    pub fn remove(&self, handle: usize) -> Option<Shared<T>> {
        self.0.lock().remove(&handle)
    }
}

/// Defines functions that fail with a value of the crate's `Status` unless a condition holds, and the statuses for the
/// runtime's errors: a bad value, no memory, no device, no support, and any other.
#[macro_export]
macro_rules! statuses {
    ($($(#[$doc:meta])* $check:ident: $failure:ident;)* [$value:ident, $memory:ident, $device:ident, $support:ident, $other:ident]) => {
        $($(#[$doc])* fn $check(condition: bool) -> Result {
            if condition { Ok(()) } else { Err(Status::$failure) }
        })*

        impl From<rosehip_abi::hipError_t> for Status {
            fn from(error: rosehip_abi::hipError_t) -> Self {
                match error {
                    rosehip_abi::hipErrorInvalidValue => Self::$value,
                    rosehip_abi::hipErrorOutOfMemory => Self::$memory,
                    rosehip_abi::hipErrorNoDevice => Self::$device,
                    rosehip_abi::hipErrorNotSupported => Self::$support,
                    _ => Self::$other,
                }
            }
        }
    };
}

//! A pointer that a C caller passed.

use crate::{hipError_t, hipErrorInvalidValue};
use std::ffi::CStr;

/// Null, or a pointer that HIP's contract makes valid for the call that received it. Do not keep one longer.
///
/// Only C and the `unsafe` constructor make one that is not null, which is what lets the methods be safe.
/// They fail with `hipErrorInvalidValue` on null, and need no alignment.
#[repr(transparent)]
pub struct Ptr<T>(*mut T);

// SAFETY: it is only an address, which is valid on any thread while the call lasts.
unsafe impl<T> Send for Ptr<T> {}
// SAFETY: likewise.
unsafe impl<T> Sync for Ptr<T> {}

impl<T> Clone for Ptr<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Ptr<T> {}

impl<T> std::fmt::Debug for Ptr<T> {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.0.fmt(out)
    }
}

impl<T> Default for Ptr<T> {
    fn default() -> Self {
        Self(std::ptr::null_mut())
    }
}

impl<T: Copy> Ptr<T> {
    /// # Safety
    /// `address` is 0, or valid for each access that is made through the result.
    pub unsafe fn at(address: usize) -> Self {
        Self(address as *mut T)
    }

    pub fn address(self) -> usize {
        self.0 as usize
    }

    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    /// Itself, unless it is null.
    pub fn required(self) -> Result<Self, hipError_t> {
        if self.is_null() { Err(hipErrorInvalidValue) } else { Ok(self) }
    }

    /// Element `index` of the array that the caller passed.
    pub fn element(self, index: usize) -> Self {
        if self.is_null() { self } else { Self(self.0.wrapping_add(index)) }
    }

    pub fn get(self) -> Result<T, hipError_t> {
        // SAFETY: by the type's invariant.
        self.required().map(|this| unsafe { this.0.read_unaligned() })
    }

    pub fn set(self, value: T) -> Result<(), hipError_t> {
        // SAFETY: by the type's invariant.
        self.required().map(|this| unsafe { this.0.write_unaligned(value) })
    }

    /// Stores an output that the caller may decline by passing null.
    pub fn set_optional(self, value: T) {
        let _declined = self.set(value);
    }

    /// The first `count` elements of the array that the caller passed.
    pub fn to_vec(self, count: usize) -> Result<Vec<T>, hipError_t> {
        (0..count).map(|index| self.element(index).get()).collect()
    }

    pub fn set_all(self, values: impl IntoIterator<Item = T>) -> Result<(), hipError_t> {
        values.into_iter().enumerate().try_for_each(|(index, value)| self.element(index).set(value))
    }
}

impl Ptr<u8> {
    /// Fills `bytes` from the object that the caller passed, which is at least that large.
    pub fn copy_to(self, bytes: &mut [u8]) -> Result<(), hipError_t> {
        // SAFETY: by the type's invariant. A slice that is borrowed mutably is not the caller's object.
        self.required().map(|this| unsafe { this.0.copy_to_nonoverlapping(bytes.as_mut_ptr(), bytes.len()) })
    }

    /// The NUL-terminated string that the caller passed.
    pub fn c_str(&self) -> Result<&CStr, hipError_t> {
        // SAFETY: by the type's invariant.
        self.required().map(|this| unsafe { CStr::from_ptr(this.0.cast()) })
    }
}

impl From<&'static CStr> for Ptr<u8> {
    fn from(text: &'static CStr) -> Self {
        Self(text.as_ptr().cast_mut().cast())
    }
}

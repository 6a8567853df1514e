//! Host memory that safe code can name, copy and hand to a queue.

use std::marker::PhantomData;
use std::ptr;

/// A pointer from the user's program, whose extent a later step of the same request works out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HostPointer(usize);

impl HostPointer {
    /// # Safety
    /// Every range made from it must meet the terms of [`HostRange::new`] for as long as it is used.
    pub unsafe fn new(pointer: *const u8) -> Self {
        Self(pointer.expose_provenance())
    }

    pub fn address(self) -> u64 {
        self.0 as u64
    }

    pub fn offset(self, bytes: usize) -> Self {
        Self(self.0.wrapping_add(bytes))
    }

    pub fn range(self, len: usize) -> HostRange<'static> {
        HostRange { start: self.0, len, memory: PhantomData }
    }
}

/// Bytes of host memory that a device or the user's program may also touch, so never lent out as a slice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HostRange<'a> {
    start: usize,
    len: usize,
    memory: PhantomData<&'a ()>,
}

impl<'a> From<&'a mut [u8]> for HostRange<'a> {
    fn from(bytes: &'a mut [u8]) -> Self {
        // SAFETY: the borrow lasts as long as the range.
        unsafe { Self::new(bytes.as_mut_ptr(), bytes.len()) }
    }
}

impl HostRange<'_> {
    /// # Safety
    /// The bytes must stay readable while the range is used, and writable too if it is written.
    pub unsafe fn new(start: *mut u8, len: usize) -> Self {
        Self { start: start.expose_provenance(), len, memory: PhantomData }
    }

    pub fn as_ptr(self) -> *mut u8 {
        ptr::with_exposed_provenance_mut(self.start)
    }

    pub fn address(self) -> u64 {
        self.start as u64
    }

    pub fn len(self) -> usize {
        self.len
    }

    pub fn is_empty(self) -> bool {
        self.len == 0
    }

    /// The `len` bytes at `offset`, if they lie inside.
    #[inline]
    pub fn get(self, offset: usize, len: usize) -> Option<Self> {
        (offset.checked_add(len)? <= self.len).then(|| Self { start: self.start + offset, len, ..self })
    }

    /// Copies all of `from`, which may overlap this range, to its start.
    ///
    /// # Panics
    /// If `from` is the longer.
    #[inline]
    pub fn copy_from(self, from: HostRange<'_>) {
        assert!(from.len <= self.len, "a copy past the end of a host range");
        // SAFETY: both ranges are valid for `from.len` bytes.
        unsafe { ptr::copy(from.as_ptr(), self.as_ptr(), from.len) }
    }

    /// Copies `bytes` to the start, and panics as [`Self::copy_from`] does.
    pub fn write(self, bytes: &[u8]) {
        // SAFETY: the slice is only read, while it is borrowed.
        self.copy_from(unsafe { HostRange::new(bytes.as_ptr().cast_mut(), bytes.len()) });
    }

    /// Copies the whole range to the start of `bytes`, and panics as [`Self::copy_from`] does.
    pub fn read(self, bytes: &mut [u8]) {
        HostRange::from(bytes).copy_from(self);
    }

    pub fn to_vec(self) -> Vec<u8> {
        let mut bytes = vec![0; self.len];
        self.read(&mut bytes);
        bytes
    }

    /// Repeats `pattern` to the end of the range.
    pub fn fill(self, pattern: &[u8]) {
        /// A source of about this size stays in the first-level cache.
        const CHUNK: usize = 8192;
        let Some(&first) = pattern.first() else { return };
        if pattern.iter().all(|&byte| byte == first) {
            // SAFETY: the range is valid for `len` bytes.
            return unsafe { self.as_ptr().write_bytes(first, self.len) };
        }
        let mut done = pattern.len().min(self.len);
        self.write(&pattern[..done]);
        let chunk = CHUNK.next_multiple_of(pattern.len());
        while done < self.len {
            let len = done.min(chunk).min(self.len - done);
            Self { start: self.start + done, len, ..self }.copy_from(Self { len, ..self });
            done += len;
        }
    }
}

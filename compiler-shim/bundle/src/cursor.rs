//! Reads a header field by field, touching no byte beyond the field.

use crate::{Error, Result};

pub(crate) const CUT_SHORT: Error = Error::Damaged("it is cut short");

pub(crate) struct Cursor<'source, 'a> {
    prefix: &'source mut dyn FnMut(usize) -> Option<&'a [u8]>,
    pub position: usize,
}

impl<'source, 'a> Cursor<'source, 'a> {
    pub fn new(prefix: &'source mut dyn FnMut(usize) -> Option<&'a [u8]>) -> Self {
        Self { prefix, position: 0 }
    }

    pub fn bytes(&mut self, count: usize) -> Result<&'a [u8]> {
        let field = self.position..self.position + count;
        self.position = field.end;
        (self.prefix)(field.end).and_then(|bytes| bytes.get(field)).ok_or(CUT_SHORT)
    }

    /// A little-endian number of `width` bytes.
    pub fn number(&mut self, width: usize) -> Result<u64> {
        Ok(self.bytes(width)?.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte)))
    }
}

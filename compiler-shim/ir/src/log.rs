//! The buffer in which kernels leave `printf` output and faults for the host.
//!
//! It starts with a [`Header`]. Records follow, each a multiple of eight bytes: its size (`u32`), its number
//! of arguments (`u16`), its kind (`u16`), a `u64` for each argument, then NUL-terminated strings: the format,
//! and one for each `%s` in order.

/// The size of [`Header`], after which the records start.
pub const HEADER_SIZE: usize = 32;

/// The largest width or precision of a conversion. Larger ones are cut to it.
pub const MAX_FIELD: i64 = 1 << 20;

pub(crate) const USED_OFFSET: i64 = 0;
pub(crate) const CAPACITY_OFFSET: i64 = 8;
pub(crate) const FAULT_OFFSET: i64 = 16;

/// Why a thread stopped early.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Assert = 1,
    /// `abort()` or a trap.
    Abort = 2,
    StackOverflow = 3,
    /// A call through a pointer that is no function of that type.
    BadCall = 4,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    /// Bytes of records that kernels asked for. Records past `capacity` were dropped.
    pub used: u64,
    /// Bytes available after the header.
    pub capacity: u64,
    pub fault: Option<Fault>,
}

impl Header {
    /// The header of an empty log in a buffer of `buffer_size` bytes.
    pub fn empty(buffer_size: usize) -> [u8; HEADER_SIZE] {
        let mut bytes = [0; HEADER_SIZE];
        bytes[8..16].copy_from_slice(&(buffer_size.saturating_sub(HEADER_SIZE) as u64).to_le_bytes());
        bytes
    }

    pub fn parse(bytes: &[u8; HEADER_SIZE]) -> Self {
        let word = |offset: i64| u64::from_le_bytes(bytes.as_chunks().0[offset as usize / 8]);
        let faults = [Fault::Assert, Fault::Abort, Fault::StackOverflow, Fault::BadCall];
        Self {
            used: word(USED_OFFSET),
            capacity: word(CAPACITY_OFFSET),
            fault: faults.into_iter().find(|&fault| fault as u64 == word(FAULT_OFFSET)),
        }
    }
}

/// The host stream that a record is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Channel {
    Stdout = 0,
    Stderr = 1,
}

/// One `printf` call, or the message of a failed assertion.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record<'a> {
    pub channel: Channel,
    pub format: &'a [u8],
    /// Each argument's bits: integers zero-extended, floats as `f64`, pointers (strings too) as addresses.
    pub arguments: Vec<u64>,
    /// The text of each `%s` argument in order, already cut to its precision. It is empty for a null pointer.
    pub strings: Vec<&'a [u8]>,
}

/// The records in `bytes`, which are the first `min(used, capacity)` after the header.
pub fn records(mut bytes: &[u8]) -> impl Iterator<Item = Record<'_>> {
    std::iter::from_fn(move || {
        let head = u64::from_le_bytes(*bytes.first_chunk()?);
        let (record, rest) = bytes.split_at_checked(head as u32 as usize)?;
        bytes = rest;
        let (arguments, text) = record.get(8..)?.split_at_checked(8 * (head >> 32) as u16 as usize)?;
        let mut strings = text.split(|&byte| byte == 0);
        Some(Record {
            channel: if head >> 48 == Channel::Stderr as u64 { Channel::Stderr } else { Channel::Stdout },
            format: strings.next()?,
            arguments: arguments.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect(),
            strings: strings.collect(),
        })
    })
}

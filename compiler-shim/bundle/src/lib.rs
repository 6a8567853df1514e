//! Clang's offload bundles: the container in which device code travels inside programs and code objects.
//!
//! A caller with a slice uses [`spirv`]. One with a bare pointer first learns the size from [`measure`].

#![forbid(unsafe_code)]

mod compressed;
mod cursor;
mod plain;
mod text;

use std::borrow::Cow;

pub use compressed::compress;
use cursor::Cursor;
pub use plain::{Entry, entries, write};
pub use text::to_text;

/// The id of the entry that holds portable SPIR-V, as clang spells it.
pub const SPIRV_ID: &str = "hip-spirv64-unknown-unknown-unknown-generic";
/// The id of the empty entry with which every bundle starts.
pub const HOST_ID: &str = "host-x86_64-unknown-linux-gnu-";

/// The most entries in a bundle.
pub const MAX_ENTRIES: u64 = 4096;
/// The longest entry id, in bytes.
pub const MAX_ID_LENGTH: u64 = 1024;
/// The largest bundle, in bytes, before or after decompression.
pub const MAX_SIZE: u64 = 1 << 32;

const SPIRV_MAGIC: [u8; 4] = 0x0723_0203_u32.to_le_bytes();
const ELF_MAGIC: [u8; 4] = *b"\x7fELF";

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("not a code object")]
    NotABundle,
    #[error("damaged code object: {0}")]
    Damaged(&'static str),
    #[error("{0} is not supported")]
    Unsupported(&'static str),
    #[error("{what} of the code object exceeds the limit of {limit}")]
    Limit { what: &'static str, limit: u64 },
    /// Sound, but with no SPIR-V in it. It lists the targets that it does hold.
    #[error(
        "the code object has no portable code (it holds: {}); rebuild it with rosehip's hipcc, or with \
         --offload-arch=amdgcnspirv",
        if .0.is_empty() { "nothing".into() } else { .0.join(", ") }
    )]
    Foreign(Vec<String>),
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

enum Format {
    Plain,
    Compressed,
    SpirV,
    Text,
}

fn format(start: &[u8]) -> Result<Format> {
    match start.first_chunk() {
        Some(b"__CL") => Ok(Format::Plain),
        Some(&compressed::MAGIC) => Ok(Format::Compressed),
        Some(&SPIRV_MAGIC) => Ok(Format::SpirV),
        Some(&ELF_MAGIC) => Err(Error::Foreign(vec!["ELF machine code".into()])),
        Some(b"//ro") => Ok(Format::Text),
        Some([b'/', b'/', ..] | b".ver") => Err(Error::Foreign(vec!["PTX".into()])),
        _ => Err(Error::NotABundle),
    }
}

/// The size of a bundle whose length is not known.
///
/// `prefix(n)` gives the bundle's first `n` bytes, or `None` if they cannot be read. It is asked for growing
/// prefixes, never for a byte past the header of a sound bundle.
pub fn measure<'a>(mut prefix: impl FnMut(usize) -> Option<&'a [u8]>) -> Result<usize> {
    match format(prefix(4).unwrap_or_default())? {
        Format::Plain => Ok(plain::table(Cursor::new(&mut prefix))?.size),
        Format::Compressed => compressed::Header::read(Cursor::new(&mut prefix))?
            .total
            .ok_or(Error::Unsupported("a version 1 compressed bundle of unknown length")),
        Format::Text => {
            let mut cursor = Cursor::new(&mut prefix);
            Ok(text::digits(&mut cursor)? + cursor.position)
        }
        Format::SpirV => Err(Error::Unsupported("bare SPIR-V of unknown length")),
    }
}

/// The SPIR-V module in a code object: a plain, compressed or text bundle, or SPIR-V itself.
///
/// Portable SPIR-V is preferred to `amdgcnspirv`. The result has no particular alignment.
pub fn spirv(image: &[u8]) -> Result<Cow<'_, [u8]>> {
    match format(image)? {
        Format::Plain => pick(image).map(Cow::Borrowed),
        Format::SpirV => Ok(image.into()),
        Format::Compressed | Format::Text => Ok(pick(&unpack(image)?)?.to_vec().into()),
    }
}

/// The plain form of a bundle that may be compressed, or text.
pub fn unpack(image: &[u8]) -> Result<Cow<'_, [u8]>> {
    match format(image)? {
        Format::Plain => Ok(image.into()),
        Format::Compressed => Ok(compressed::decompress(image)?.into()),
        Format::Text => Ok(text::from_text(image)?.into()),
        Format::SpirV => Ok(wrap(image).into()),
    }
}

/// A plain bundle that holds one portable module.
pub fn wrap(spirv: &[u8]) -> Vec<u8> {
    write(&[Entry { id: HOST_ID, data: &[] }, Entry { id: SPIRV_ID, data: spirv }])
}

fn pick(bundle: &[u8]) -> Result<&[u8]> {
    let mut entries = entries(bundle)?;
    entries.retain(|entry| !entry.id.starts_with("host-"));
    let is_spirv = |entry: &&Entry| {
        entry.id.split_once('-').is_some_and(|(_kind, target)| target.starts_with("spirv64-"))
    };
    match entries.iter().filter(is_spirv).min_by_key(|entry| entry.id.contains("amdgcnspirv")) {
        Some(entry) => Ok(entry.data),
        None => Err(Error::Foreign(entries.iter().map(|entry| entry.id.into()).collect())),
    }
}

fn within(value: u64, what: &'static str, limit: u64) -> Result<usize> {
    if value <= limit { Ok(value as usize) } else { Err(Error::Limit { what, limit }) }
}

//! The compressed form: a header, then a whole plain bundle under zlib or zstd.

use std::io::Read;

use crate::cursor::{CUT_SHORT, Cursor};
use crate::{Error, MAX_SIZE, Result, within};

pub(crate) const MAGIC: [u8; 4] = *b"CCOB";
const ZLIB: u16 = 0;
const ZSTD: u16 = 1;
const VERSION: u16 = 3;
const HEADER_SIZE: usize = 32;

pub(crate) struct Header {
    method: u16,
    /// The size with this header. Version 1 does not record it.
    pub total: Option<usize>,
    plain_size: usize,
    hash: u64,
    data_offset: usize,
}

impl Header {
    pub fn read(mut cursor: Cursor) -> Result<Self> {
        cursor.bytes(MAGIC.len())?;
        let (version, method) = (cursor.number(2)?, cursor.number(2)? as u16);
        let width = match version {
            1 | 2 => 4,
            3 => 8,
            _ => return Err(Error::Unsupported("this version of compressed bundle")),
        };
        let mut size = || within(cursor.number(width)?, "the size", MAX_SIZE);
        let total = (version > 1).then(&mut size).transpose()?;
        let plain_size = size()?;
        Ok(Self { method, total, plain_size, hash: cursor.number(8)?, data_offset: cursor.position })
    }
}

fn hash(plain: &[u8]) -> u64 {
    u64::from_le_bytes(md5::compute(plain).as_chunks().0[0])
}

/// Memory grows with what the data really yields, not with what the header claims.
pub(crate) fn decompress(image: &[u8]) -> Result<Vec<u8>> {
    let header = Header::read(Cursor::new(&mut |length| image.get(..length)))?;
    let data = image.get(header.data_offset..header.total.unwrap_or(image.len())).ok_or(CUT_SHORT)?;
    let plain = match header.method {
        ZLIB => miniz_oxide::inflate::decompress_to_vec_zlib_with_limit(data, header.plain_size).ok(),
        ZSTD => ruzstd::decoding::StreamingDecoder::new(data).ok().and_then(|decoder| {
            let mut plain = Vec::new();
            decoder.take(header.plain_size as u64).read_to_end(&mut plain).ok().map(|_| plain)
        }),
        _ => return Err(Error::Unsupported("this method of compression")),
    };
    plain
        .filter(|plain| plain.len() == header.plain_size && hash(plain) == header.hash)
        .ok_or(Error::Damaged("its compressed data does not match its header"))
}

/// The compressed form of a plain bundle.
pub fn compress(plain: &[u8]) -> Vec<u8> {
    let data = miniz_oxide::deflate::compress_to_vec_zlib(plain, 6);
    [
        &MAGIC[..],
        &VERSION.to_le_bytes(),
        &ZLIB.to_le_bytes(),
        &(HEADER_SIZE + data.len()).to_le_bytes(),
        &plain.len().to_le_bytes(),
        &hash(plain).to_le_bytes(),
        &data,
    ]
    .concat()
}

//! The plain form: a table of entries, then their contents.

use std::ops::Range;

use crate::cursor::{CUT_SHORT, Cursor};
use crate::{Error, MAX_ENTRIES, MAX_ID_LENGTH, MAX_SIZE, Result, within};

const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const CONTENT_ALIGNMENT: usize = 8;

/// The code for one target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry<'a> {
    pub id: &'a str,
    pub data: &'a [u8],
}

pub(crate) struct Table<'a> {
    rows: Vec<(&'a str, Range<usize>)>,
    pub size: usize,
}

pub(crate) fn table<'a>(mut cursor: Cursor<'_, 'a>) -> Result<Table<'a>> {
    if cursor.bytes(MAGIC.len())? != MAGIC {
        return Err(Error::NotABundle);
    }
    let count = within(cursor.number(8)?, "the number of entries", MAX_ENTRIES)?;
    let mut rows = Vec::new();
    for _ in 0..count {
        let (start, size) = (cursor.number(8)?, cursor.number(8)?);
        let end = within(start.saturating_add(size), "the size", MAX_SIZE)?;
        let id_length = within(cursor.number(8)?, "an entry's id", MAX_ID_LENGTH)?;
        let id = str::from_utf8(cursor.bytes(id_length)?).map_err(|_| Error::Damaged("an id is not text"))?;
        rows.push((id, if size == 0 { 0..0 } else { start as usize..end }));
    }
    let size = rows.iter().map(|(_, range)| range.end).fold(cursor.position, usize::max);
    Ok(Table { rows, size })
}

/// The entries of a plain bundle. Bytes after it are ignored.
pub fn entries(bundle: &[u8]) -> Result<Vec<Entry<'_>>> {
    let rows = table(Cursor::new(&mut |length| bundle.get(..length)))?.rows;
    rows.into_iter().map(|(id, range)| Ok(Entry { id, data: bundle.get(range).ok_or(CUT_SHORT)? })).collect()
}

/// A plain bundle of `entries`.
pub fn write(entries: &[Entry]) -> Vec<u8> {
    let table_size = MAGIC.len() + 8 + entries.iter().map(|entry| 24 + entry.id.len()).sum::<usize>();
    let mut table = [MAGIC, &entries.len().to_le_bytes()].concat();
    let mut bundle = vec![0; table_size];
    for entry in entries {
        if !entry.data.is_empty() {
            bundle.resize(bundle.len().next_multiple_of(CONTENT_ALIGNMENT), 0);
        }
        table.extend([bundle.len(), entry.data.len(), entry.id.len()].map(usize::to_le_bytes).as_flattened());
        table.extend(entry.id.as_bytes());
        bundle.extend(entry.data);
    }
    bundle[..table_size].copy_from_slice(&table);
    bundle
}

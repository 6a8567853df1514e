//! The text form, which stands in for PTX: programs keep that in strings, and end it at the first NUL.
//!
//! It is one line, so that a change of line endings does not harm it: [`MAGIC`], the size of a code object in
//! 16 hexadecimal digits, and then its bytes as two digits each.

use crate::cursor::Cursor;
use crate::{Error, MAX_SIZE, Result, within};

const MAGIC: &[u8] = b"//rosehip portable code, in place of PTX: ";
const DIGITS_OF_SIZE: usize = 16;
const NOT_DIGITS: Error = Error::Damaged("its text is not hexadecimal");

/// A code object as text.
pub fn to_text(image: &[u8]) -> Vec<u8> {
    [MAGIC, format!("{:016x}{}\n", image.len(), hex::encode(image)).as_bytes()].concat()
}

/// Reads the header, and returns how many digits follow it.
pub(crate) fn digits(cursor: &mut Cursor) -> Result<usize> {
    if cursor.bytes(MAGIC.len())? != MAGIC {
        return Err(Error::NotABundle);
    }
    let size: [u8; 8] = hex::FromHex::from_hex(cursor.bytes(DIGITS_OF_SIZE)?).or(Err(NOT_DIGITS))?;
    Ok(2 * within(u64::from_be_bytes(size), "the size", MAX_SIZE)?)
}

pub(crate) fn from_text(text: &[u8]) -> Result<Vec<u8>> {
    let mut prefix = |length| text.get(..length);
    let mut cursor = Cursor::new(&mut prefix);
    let count = digits(&mut cursor)?;
    hex::decode(cursor.bytes(count)?).or(Err(NOT_DIGITS))
}

#[cfg(test)]
mod tests {
    use crate::*;

    #[test]
    fn text_holds_the_module_whatever_follows_it_and_no_cut_one_does() {
        let module: Vec<_> = (0..=255).collect();
        let mut text = to_text(&wrap(&module));
        assert!(text.is_ascii() && !text.contains(&0) && text.pop() == Some(b'\n'));
        assert_eq!(measure(|length| text.get(..length)), Ok(text.len()));
        assert_eq!(spirv(&[&text[..], b"\r\n"].concat()).unwrap(), module);
        assert!((0..text.len()).all(|length| spirv(&text[..length]).is_err()));
        assert_eq!(spirv(b"//\n.version 8.0"), Err(Error::Foreign(vec!["PTX".into()])));
    }
}

//! Formats a kernel's `printf` call with the host's own conversions.

use rosehip_ir::log::{MAX_FIELD, Record};
use std::ffi::{CString, c_char};

/// A conversion's flags, width and precision, with `*` filled in.
#[derive(Default)]
struct Field {
    flags: String,
    width: Option<i64>,
    precision: Option<i64>,
}

enum Value {
    /// With the conversion's letter, one of `diouxX`.
    Integer(u8, i64),
    /// With the conversion's letter, one of `aAeEfFgG`.
    Float(u8, f64),
    Character(u8),
    Pointer(u64),
    Text(CString),
}

#[allow(unsafe_code)]
fn convert(field: &Field, value: &Value, out: &mut Vec<u8>) {
    let mut spec = format!("%{}", field.flags);
    spec.extend(
        field.width.filter(|&width| width != 0).map(|width| width.clamp(-MAX_FIELD, MAX_FIELD).to_string()),
    );
    spec.extend(
        field.precision.filter(|&digits| digits >= 0).map(|digits| format!(".{}", digits.min(MAX_FIELD))),
    );
    spec += &match *value {
        Value::Integer(letter, _) => format!("ll{}\0", letter as char),
        Value::Float(letter, _) => format!("{}\0", letter as char),
        Value::Character(_) => "c\0".into(),
        Value::Pointer(_) => "p\0".into(),
        Value::Text(_) => "s\0".into(),
    };
    let print = |room: &mut [u8]| {
        let (to, size, spec) = (room.as_mut_ptr().cast::<c_char>(), room.len(), spec.as_ptr().cast());
        // SAFETY: the format is one conversion, built above from flags and digits to take this very type.
        let length = unsafe {
            match value {
                Value::Integer(_, integer) => libc::snprintf(to, size, spec, *integer),
                Value::Float(_, float) => libc::snprintf(to, size, spec, *float),
                Value::Character(character) => libc::snprintf(to, size, spec, i32::from(*character)),
                Value::Pointer(address) => libc::snprintf(to, size, spec, *address as *const u8),
                Value::Text(text) => libc::snprintf(to, size, spec, text.as_ptr()),
            }
        };
        length.max(0) as usize
    };
    let (start, guess) = (out.len(), 64);
    out.resize(start + guess, 0);
    let length = print(&mut out[start..]);
    if length >= guess {
        out.resize(start + length + 1, 0);
        print(&mut out[start..]);
    }
    out.truncate(start + length);
}

struct Parser<'a> {
    rest: &'a [u8],
    arguments: std::slice::Iter<'a, u64>,
    strings: std::slice::Iter<'a, &'a [u8]>,
}

impl<'a> Parser<'a> {
    fn take(&mut self, set: &[u8]) -> &'a [u8] {
        let (taken, rest) =
            self.rest.split_at(self.rest.iter().take_while(|byte| set.contains(byte)).count());
        self.rest = rest;
        taken
    }

    fn skip(&mut self, byte: u8) -> bool {
        self.rest.strip_prefix(&[byte]).inspect(|rest| self.rest = rest).is_some()
    }

    fn number(&mut self) -> Option<i64> {
        if self.skip(b'*') {
            return self.arguments.next().map(|&bits| i64::from(bits as i32));
        }
        let digits = self.take(b"0123456789").iter().map(|digit| i64::from(digit - b'0'));
        digits.reduce(|number, digit| (number * 10 + digit).min(MAX_FIELD))
    }

    /// Reads what follows a `%`, unless it is no conversion or has no argument.
    fn conversion(&mut self) -> Option<(Field, Value)> {
        let flags = String::from_utf8_lossy(self.take(b"-+ #0'")).into();
        let width = self.number();
        let precision = self.skip(b'.').then(|| self.number().unwrap_or(0));
        let unused_bits = match self.take(b"hlLqjzt") {
            b"hh" => 56,
            b"h" => 48,
            b"" => 32,
            _ => 0,
        };
        let letter = *self.rest.split_off_first()?;
        let mut argument = || self.arguments.next().copied();
        let value = match letter {
            b'd' | b'i' => Value::Integer(letter, (argument()? as i64) << unused_bits >> unused_bits),
            b'o' | b'u' | b'x' | b'X' => {
                Value::Integer(letter, (argument()? << unused_bits >> unused_bits) as i64)
            }
            _ if b"aAeEfFgG".contains(&letter) => Value::Float(letter, f64::from_bits(argument()?)),
            b'c' => Value::Character(argument()? as u8),
            b'p' => Value::Pointer(argument()?),
            b's' => argument().and_then(|_| CString::new(*self.strings.next()?).ok()).map(Value::Text)?,
            // Nothing can be stored for `%n` by now.
            b'n' => return argument().map(|_| (Field::default(), Value::Text(CString::default()))),
            _ => return None,
        };
        Some((Field { flags, width, precision }, value))
    }
}

/// Appends the text of one call. What is no conversion is copied as it stands.
pub(crate) fn format(record: &Record, out: &mut Vec<u8>) {
    let mut parser =
        Parser { rest: record.format, arguments: record.arguments.iter(), strings: record.strings.iter() };
    while let Some(&byte) = parser.rest.split_off_first() {
        let after = parser.rest;
        if byte != b'%' || parser.skip(b'%') {
            out.push(byte);
        } else if let Some((field, value)) = parser.conversion() {
            convert(&field, &value, out);
        } else {
            out.push(byte);
            parser.rest = after;
        }
    }
}

#[cfg(test)]
mod tests {
    use rosehip_ir::log::{Channel, Record};

    fn format(format: &[u8], arguments: &[u64], strings: &[&[u8]]) -> Vec<u8> {
        let (arguments, strings, mut out) = (arguments.to_vec(), strings.to_vec(), Vec::new());
        super::format(&Record { channel: Channel::Stdout, format, arguments, strings }, &mut out);
        out
    }

    #[test]
    fn conversions_match_c() {
        let minus = |value: i32| u64::from(-value as u32);
        assert_eq!(
            format(b"%d %u %hhd %lld%%", &[minus(1), minus(1), 255, u64::MAX], &[]),
            b"-1 4294967295 -1 -1%"
        );
        assert_eq!(format(b"[%*d][%.*f]", &[minus(4), 7, 2, 1.5f64.to_bits()], &[]), b"[7   ][1.50]");
        assert_eq!(format(b"%5s|%s|%c|%#x", &[8, 0, 65, 255], &[b"abc", b""]), b"  abc||A|0xff");
        assert_eq!(format(b"%100d", &[1], &[]).len(), 100);
        assert_eq!(format(b"%y %d %", &[], &[]), b"%y %d %");
    }

    #[test]
    fn any_format_gives_bounded_text() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let text: Vec<u8> = (0..12).filter_map(|_| random.choice(*b"%%%%*.-09$hlsdfnpc \xff")).collect();
            let arguments: Vec<u64> = (0..3).map(|_| random.u64(..) >> random.u32(48..64)).collect();
            assert!(format(&text, &arguments, &[b"text"]).len() < 4 << 20);
        }
    }
}

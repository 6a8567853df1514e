//! Splits PTX into words and punctuation.

use crate::Result;

/// A word keeps its dots, so an opcode, a number or `%tid.x` is one token.
pub fn split(text: &str) -> Result<Vec<&str>> {
    let mut tokens = Vec::new();
    let mut rest = text.trim_start();
    while let Some(first) = rest.chars().next() {
        let through = |start: usize, end: &str| {
            let found = rest[start..].find(end).map(|at| start + at + end.len());
            found.ok_or_else(|| format!("`{}` is not closed in PTX", &rest[..start]))
        };
        let (length, is_comment) = match first {
            '/' if rest.starts_with("//") => (through(2, "\n").unwrap_or(rest.len()), true),
            '/' if rest.starts_with("/*") => (through(2, "*/")?, true),
            '"' => (through(1, "\"")?, false),
            '<' | '>' if rest[1..].starts_with(first) => (2, false),
            _ => (word_length(rest).max(first.len_utf8()), false),
        };
        tokens.extend((!is_comment).then_some(&rest[..length]));
        rest = rest[length..].trim_start();
    }
    Ok(tokens)
}

fn word_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let is_decimal = bytes[0].is_ascii_digit() && !bytes.get(1).is_some_and(|next| b"xXfFdD".contains(next));
    let mut end = usize::from(bytes[0] == b'%');
    loop {
        end += match bytes[end..] {
            [b':', b':', ..] => 2,
            [b'e' | b'E', b'+' | b'-', ..] if is_decimal => 2,
            [byte, ..] if byte.is_ascii_alphanumeric() || b"_$.".contains(&byte) => 1,
            _ => return end,
        };
    }
}

/// The tokens that are still to be read.
pub struct Cursor<'a>(pub &'a [&'a str]);

impl<'a> Cursor<'a> {
    /// The token `ahead` places on, which is empty past the end.
    pub fn peek(&self, ahead: usize) -> &'a str {
        self.0.get(ahead).copied().unwrap_or_default()
    }

    pub fn take(&mut self) -> &'a str {
        self.0.split_off_first().copied().unwrap_or_default()
    }

    pub fn accept(&mut self, token: &str) -> bool {
        let found = self.peek(0) == token;
        if found {
            self.take();
        }
        found
    }

    pub fn expect(&mut self, token: &str) -> Result<()> {
        if self.accept(token) { Ok(()) } else { Err(self.unexpected(&format!("`{token}`"))) }
    }

    pub fn unexpected(&self, wanted: &str) -> String {
        match self.peek(0) {
            "" => format!("expected {wanted} at the end of the PTX"),
            found => format!("expected {wanted} before `{found}` in PTX"),
        }
    }
}

//! Splits preprocessed C++ into as many tokens as the repairs need.

pub struct Token<'a> {
    pub text: &'a [u8],
    pub start: usize,
    /// The file that it came from, as a line marker spells it, and the line there.
    pub file: &'a [u8],
    pub line: u32,
}

impl Token<'_> {
    pub fn is(&self, text: &str) -> bool {
        self.text == text.as_bytes()
    }

    pub fn is_word(&self) -> bool {
        self.text.iter().all(is_in_word)
    }

    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    pub fn is_any(&self, texts: &[&str]) -> bool {
        texts.iter().any(|text| self.is(text))
    }

    /// How it changes the depth of round, square and curly brackets.
    pub fn nesting(&self) -> i32 {
        match self.text {
            b"(" | b"[" | b"{" => 1,
            b")" | b"]" | b"}" => -1,
            _ => 0,
        }
    }
}

pub fn is_in_word(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

/// Leaves out line markers. A pragma is one token.
pub fn split(source: &[u8]) -> Vec<Token<'_>> {
    let (mut tokens, mut start, mut file, mut line) = (Vec::new(), 0, &b""[..], 1_u32);
    while start < source.len() {
        let text = &source[start..][..length(&source[start..])];
        match (text, line_marker(text)) {
            (_, Some((next, name))) => (line, file) = (next.wrapping_sub(1), name),
            ([byte], _) if byte.is_ascii_whitespace() => {}
            _ => tokens.push(Token { text, start, file, line }),
        }
        line = line.wrapping_add(text.iter().filter(|&&byte| byte == b'\n').count() as u32);
        start += text.len();
    }
    tokens
}

/// The number and the name in `# 12 "file" 3`.
fn line_marker(directive: &[u8]) -> Option<(u32, &[u8])> {
    let mut parts = directive.strip_prefix(b"#")?.split(|&byte| byte == b'"');
    Some((str::from_utf8(parts.next()?).ok()?.trim().parse().ok()?, parts.next()?))
}

/// Of the token, blank or directive that `rest` starts with.
fn length(rest: &[u8]) -> usize {
    let until = |ends: &dyn Fn(&u8) -> bool| rest.iter().position(ends).unwrap_or(rest.len());
    match rest {
        [b'#', ..] => until(&|&byte| byte == b'\n'),
        [quote @ (b'"' | b'\''), inside @ ..] => {
            let mut is_escaped = false;
            let closes = |byte: &u8| {
                let closes = !is_escaped && byte == quote || *byte == b'\n';
                is_escaped = !is_escaped && *byte == b'\\';
                closes
            };
            inside.iter().position(closes).map_or(rest.len(), |at| at + 2)
        }
        [b'0'..=b'9', ..] => until(&|byte| !is_in_word(byte) && !b".'".contains(byte)),
        [first, ..] if is_in_word(first) => {
            let (word, after) = rest.split_at(until(&|byte| !is_in_word(byte)));
            let is_raw = matches!(word, b"R" | b"LR" | b"uR" | b"UR" | b"u8R");
            word.len() + raw_string_length(after).filter(|_| is_raw).unwrap_or(0)
        }
        [b':', b':', ..] | [b'-', b'>', ..] => 2,
        _ => 1,
    }
}

fn raw_string_length(string: &[u8]) -> Option<usize> {
    const LONGEST_DELIMITER: usize = 16;
    let inside = string.strip_prefix(b"\"")?;
    let opening = inside.iter().take(LONGEST_DELIMITER + 1).position(|&byte| byte == b'(')?;
    let closing = [b")", &inside[..opening], b"\""].concat();
    Some(string.windows(closing.len()).position(|window| window == closing)? + closing.len())
}

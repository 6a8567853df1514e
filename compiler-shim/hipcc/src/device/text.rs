//! Picks facts out of LLVM IR as LLVM prints it: one global, declaration or instruction to a line.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

/// Applies `change` to each line. It returns the replacement, or `None` to keep the line.
pub fn map_lines<'a>(module: &'a str, mut change: impl FnMut(&'a str) -> Option<String>) -> String {
    module.lines().flat_map(|line| [change(line).map_or(line.into(), Cow::Owned), "\n".into()]).collect()
}

/// For [`map_lines`]: drops the variables whose only job is to keep symbols from being removed.
pub fn drop_keep_alive(line: &str) -> Option<String> {
    ["@llvm.compiler.used ", "@llvm.used ", "@__hip_cuid_"]
        .iter()
        .any(|mark| line.starts_with(mark))
        .then(String::new)
}

/// Applies `change` to the parts of a line that are no string or quoted name.
pub fn outside_strings(line: &str, change: impl Fn(&str) -> String) -> String {
    let parts = line.split('"').enumerate();
    parts
        .map(|(index, part)| if index % 2 == 0 { change(part) } else { part.into() })
        .collect::<Vec<_>>()
        .join("\"")
}

/// The symbol that `text` starts with, after its `@`. A quoted name keeps its quotes.
fn leading_symbol(text: &str) -> &str {
    let end = match text.strip_prefix('"') {
        Some(rest) => rest.find('"').map(|end| end + 2),
        None => text.find(|c: char| !c.is_ascii_alphanumeric() && !"$._-".contains(c)),
    };
    &text[..end.unwrap_or(text.len())]
}

/// The symbols that a line mentions, outside its strings.
pub fn symbols(line: &str) -> impl Iterator<Item = &str> {
    symbol_starts(line).map(|start| leading_symbol(&line[start..]))
}

fn symbol_starts(line: &str) -> impl Iterator<Item = usize> {
    let mut quoted = false;
    line.match_indices(['@', '"']).filter_map(move |(at, mark)| {
        quoted ^= mark == "\"";
        (mark == "@" && !quoted).then_some(at + 1)
    })
}

/// A line with each symbol of `new_names` replaced.
pub fn rename(line: &str, new_names: &HashMap<&str, &str>) -> String {
    let mut renamed = String::from(line);
    for start in symbol_starts(line).collect::<Vec<_>>().into_iter().rev() {
        let old = leading_symbol(&line[start..]);
        renamed.replace_range(start..start + old.len(), new_names.get(old).unwrap_or(&old));
    }
    renamed
}

/// The name of the global variable that a line declares or defines, and all that follows its `=`.
pub fn variable(line: &str) -> Option<(&str, &str)> {
    let name = leading_symbol(line.strip_prefix('@')?);
    Some((name, line[name.len() + 1..].strip_prefix(" = ")?))
}

/// Whether what follows a variable's `=` puts it in shared memory.
pub fn is_shared(definition: &str) -> bool {
    definition.split(' ').find(|word| word.starts_with("addrspace(")) == Some("addrspace(3)")
}

/// The functions and variables that a module expects from elsewhere. `extern __shared__` is not one.
pub fn undefined_symbols(module: &str) -> HashSet<String> {
    let undefined = |line| match variable(line) {
        Some((name, rest)) => (rest.starts_with("external ") && !is_shared(rest)).then_some(name),
        None => line.strip_prefix("declare ").and_then(|rest| symbols(rest).next()),
    };
    module.lines().filter_map(undefined).map(String::from).collect()
}

/// The bytes that a string of the IR stands for, as text.
pub fn unescape(string: &str) -> String {
    let mut bytes = Vec::new();
    for (index, part) in string.split("\\\\").enumerate() {
        bytes.extend((index > 0).then_some(b'\\'));
        let mut pieces = part.split('\\');
        bytes.extend(pieces.next().unwrap_or_default().bytes());
        for (code, rest) in pieces.filter_map(|piece| piece.split_at_checked(2)) {
            bytes.extend(u8::from_str_radix(code, 16).into_iter().chain(rest.bytes()));
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// A symbol's name as the source spells it.
pub fn demangle(symbol: &str) -> String {
    let parsed = cpp_demangle::Symbol::new(symbol).ok().filter(|_| symbol.starts_with("_Z"));
    parsed.and_then(|parsed| parsed.demangle(&Default::default()).ok()).unwrap_or_else(|| symbol.into())
}

//! What nvcc takes and clang does not. Once clang has refused a CUDA source for one of these reasons, the source is
//! preprocessed, rewritten to what clang takes, and compiled again. Any other source pays nothing.

mod tokens;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use tokens::Token;

use crate::device::CUDA_DIALECT;
use crate::{Failed, Toolchain};

const SHARED_IS_CONSTRUCTED: &str = "initialization is not supported for __shared__ variables";
const OTHER_REFUSALS: [&str; 2] = ["expected expression", "invalid % escape in inline assembly string"];

/// Bytes of the source, and what takes their place.
type Edit = (Range<usize>, Vec<u8>);

fn insert(at: usize, text: &str) -> Edit {
    (at..at, text.into())
}

/// Goes on after `clang` has failed with `error`, and returns the warnings if repairs make it succeed. The command
/// names its source as `-x hip FILE`. `file` is for the repaired source.
pub fn retry(
    toolchain: &Toolchain,
    clang: &Command,
    file: &Path,
    mut error: anyhow::Error,
) -> Result<String> {
    let arguments: Vec<OsString> = clang.get_args().map(OsString::from).collect();
    let messages = |error: &anyhow::Error| error.downcast_ref().map(|Failed { messages }| messages.clone());
    let may_help = |messages: String| {
        OTHER_REFUSALS.iter().chain([&SHARED_IS_CONSTRUCTED]).any(|one| messages.contains(one))
    };
    if !arguments.contains(&CUDA_DIALECT.into()) || !messages(&error).is_some_and(may_help) {
        return Err(error);
    }
    toolchain.capture(Command::new(clang.get_program()).args(&arguments).args(["-E", "-o"]).arg(file))?;
    let source = fs::read(file)?;
    let language =
        arguments.windows(2).rposition(|pair| pair == ["-x", "hip"]).context("no source is named")?;
    let mut again = Command::new(clang.get_program());
    again.args(after_preprocessing(&[&arguments[..language], &arguments[language + 3..]].concat()));
    // Macros no longer excuse what these warn of.
    again.args(["-w", "-x", "hip"]).arg(file);

    // Clang stops after some errors, so it may take several rounds to hear of all.
    let (mut shared_lines, mut tried) = (BTreeSet::new(), source.clone());
    loop {
        shared_lines.extend(messages(&error).unwrap_or_default().lines().filter_map(line_of_shared));
        let repaired = repair(&source, &shared_lines);
        if repaired == tried {
            return Err(error);
        }
        fs::write(file, &repaired)?;
        tried = repaired;
        match toolchain.capture(&mut again) {
            Err(next) => error = next,
            warnings => return warnings,
        }
    }
}

/// Leaves out the options that have had their effect. Clang takes no preprocessed HIP as such, so it would apply them again.
fn after_preprocessing(arguments: &[OsString]) -> Vec<OsString> {
    let (mut kept, mut rest) = (Vec::<OsString>::new(), arguments.iter());
    while let Some(word) = rest.next() {
        match word.as_bytes() {
            b"-include" | b"--include" | b"-imacros" | b"-Xpreprocessor" | b"-D" => {
                let is_for_front_end = kept.pop_if(|last| last == "-Xclang").is_some();
                rest.nth(is_for_front_end.into());
            }
            [b'-', b'D', ..] => {}
            _ => kept.push(word.clone()),
        }
    }
    kept
}

/// The line in `FILE:LINE:COLUMN: error: ...`, which may be in colour.
fn line_of_shared(message: &str) -> Option<u32> {
    let (place, _) = message.split_once(SHARED_IS_CONSTRUCTED)?.0.rsplit_once("error: ")?;
    place.rsplit(':').nth(2)?.parse().ok()
}

fn repair(source: &[u8], shared_lines: &BTreeSet<u32>) -> Vec<u8> {
    let tokens = tokens::split(source);
    let mut edits = Vec::new();
    for (at, token) in tokens.iter().enumerate() {
        match token.text {
            b"<<<" => edits.extend(name_dimensions(&tokens[at..])),
            b"asm" | b"__asm" | b"__asm__" => edits.extend(escape_registers(&tokens[at + 1..])),
            b"shared" if !shared_lines.is_empty() => {
                edits.extend(leave_unconstructed(source, &tokens, at, shared_lines).unwrap_or_default());
            }
            _ => {}
        }
    }
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    let (mut repaired, mut copied) = (Vec::new(), 0);
    for (range, text) in edits {
        if let Some(between) = source.get(copied..range.start) {
            repaired.extend(between.iter().chain(&text));
            copied = range.end;
        }
    }
    repaired.extend(&source[copied..]);
    repaired
}

/// `<<<{2, 3}, {4}>>>` becomes `<<<::dim3{2, 3}, ::dim3{4}>>>`.
fn name_dimensions(launch: &[Token]) -> Vec<Edit> {
    let (mut edits, mut depth, mut commas) = (Vec::new(), 0, 0);
    for (before, token) in launch.iter().zip(&launch[1..]) {
        if depth == 0 && token.is("{") && (before.is("<<<") || before.is(",")) {
            edits.push(insert(token.start, " ::dim3"));
        }
        depth += token.nesting();
        commas += i32::from(depth == 0 && token.is(","));
        if commas == 2 || depth < 0 || depth == 0 && (token.is(";") || token.is(">") && before.is(">")) {
            break;
        }
    }
    edits
}

/// In an `asm` with operands, `%laneid` becomes `%%laneid`. One letter before an operand is the host's modifier.
fn escape_registers(statement: &[Token]) -> Vec<Edit> {
    let inside = statement.iter().skip_while(|token| token.is_word()).skip(1);
    let strings: Vec<_> = inside.clone().take_while(|token| token.text.ends_with(b"\"")).collect();
    let mut edits = Vec::new();
    if !inside.clone().nth(strings.len()).is_some_and(|next| next.text.starts_with(b":")) {
        return edits;
    }
    for string in strings {
        let mut at = 0;
        while let Some(rest) = string.text.get(at..) {
            match rest {
                [b'%', b'%', ..] => at += 1,
                [b'%', b'a'..=b'z' | b'A'..=b'Z' | b'_', next, ..]
                    if !next.is_ascii_digit() && *next != b'[' =>
                {
                    edits.push(insert(string.start + at, "%"));
                }
                _ => {}
            }
            at += 1;
        }
    }
    edits
}

/// nvcc runs no constructor of a `__shared__` variable. So `__shared__ Pair slots[32];` becomes a `typedef`, a union
/// that holds that type, and a constant reference named `slots`. `at` is the word in `__attribute__((shared))`.
fn leave_unconstructed(
    source: &[u8],
    tokens: &[Token],
    at: usize,
    lines: &BTreeSet<u32>,
) -> Option<Vec<Edit>> {
    let keyword = at.checked_sub(3).filter(|&keyword| tokens[keyword].is("__attribute__"))?;
    let starts_statement = |token: &Token| [";", "{", "}", ":"].iter().any(|mark| token.is(mark));
    let first = tokens[..keyword].iter().rposition(starts_statement).map_or(0, |before| before + 1);
    let (mut edits, mut names) = (vec![insert(tokens[first].start, "typedef ")], Vec::new());
    let (mut specifiers, mut angles, mut at) = (Vec::new(), 0, first);
    while !tokens.get(at)?.is(";") {
        let (token, next) = (&tokens[at], tokens.get(at + 1)?);
        let is_attribute = |token: &Token| token.is("__attribute__") || token.is("alignas");
        let last = closing(tokens, at + usize::from(is_attribute(token)))?;
        if is_attribute(token) || token.is("static") {
            // They belong to the variable.
            specifiers.extend(tokens[at..=last].iter().flat_map(|token| token.text.iter().chain(b" ")));
            edits.extend(tokens[at..=last].iter().map(|token| (token.start..token.end(), Vec::new())));
        } else if token.is("=") || token.is("extern") {
            return None;
        } else if angles == 0 && token.is_word() && ["[", ",", ";"].iter().any(|mark| next.is(mark)) {
            edits.push(insert(token.start, "__rosehip_type_"));
            names.push(String::from_utf8_lossy(&source[token.start..token.end()]));
        }
        angles += i32::from(token.is("<")) - i32::from(token.is(">"));
        at = last + 1;
    }
    lines.iter().find(|line| (tokens[first].line..=tokens[at].line).contains(line))?;
    let specifiers = String::from_utf8_lossy(&specifiers);
    for name in &names {
        let variable =
            format!("{specifiers}::__rosehip::Unconstructed<__rosehip_type_{name}> __rosehip_{name}_place");
        edits.push(insert(
            tokens[at].end(),
            &format!(" {variable}; static constexpr auto& {name} = __rosehip_{name}_place.value;"),
        ));
    }
    (!names.is_empty()).then_some(edits)
}

/// The bracket that closes the one at `at`, or `at` itself for another token.
fn closing(tokens: &[Token], at: usize) -> Option<usize> {
    let mut depth = 0;
    let closes = |token: &Token| {
        depth += token.nesting();
        depth <= 0
    };
    Some(at + tokens.get(at..)?.iter().position(closes)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn repaired(source: &str) -> String {
        let text = String::from_utf8(repair(source.as_bytes(), &[7].into())).unwrap();
        text.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn each_repair_gives_what_clang_takes() {
        let cases = [
            ("k<<<{2, 3}, {f({1})}, 0>>>(1, {5});", "k<<< ::dim3{2, 3}, ::dim3{f({1})}, 0>>>(1, {5});"),
            (
                r#"asm volatile("mov %0, %laneid;" "%%clock %b1" : "=r"(x));"#,
                r#"asm volatile("mov %0, %%laneid;" "%%clock %b1" : "=r"(x));"#,
            ),
            (
                "# 7 \"a.cu\"\n{ static __attribute__((shared)) Pair<1 << 2, B> a[N]; }",
                "# 7 \"a.cu\" { typedef Pair<1 << 2, B> __rosehip_type_a[N]; static __attribute__ ( ( shared ) ) \
                 ::__rosehip::Unconstructed<__rosehip_type_a> __rosehip_a_place; \
                 static constexpr auto& a = __rosehip_a_place.value; }",
            ),
        ];
        for (before, after) in cases {
            assert_eq!(repaired(before), after);
        }
    }

    #[test]
    fn all_else_is_left_alone() {
        let sources = [
            r#"puts("k<<<{1}, 1>>>"); R"x(" k<<<{1}, 1>>> )x"; f('"', 1'000); asm("mov %eax, %ebx");"#,
            "k<<<1, 1>>>(a, {1}); __attribute__((shared)) Pair elsewhere;",
        ];
        sources.into_iter().for_each(|source| assert_eq!(repaired(source), source));
    }

    #[test]
    fn any_sequence_of_tokens_is_survived() {
        let words =
            "__attribute__((shared)) <<< > < { } ( ) [ ] , ; : a asm \" \"%ab\" R\"( ' \\ #\t7\n alignas";
        let (words, mut random): (Vec<_>, _) = (words.split(' ').collect(), fastrand::Rng::with_seed(1));
        for _ in 0..5000 {
            let source: Vec<_> =
                (0..random.usize(..20)).map(|_| words[random.usize(..words.len())]).collect();
            repair(source.join(" ").as_bytes(), &[1, 7].into());
        }
    }
}

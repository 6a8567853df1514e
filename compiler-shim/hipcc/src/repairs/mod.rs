//! What nvcc takes and clang does not. Once clang has refused a CUDA source for one of these reasons, the source is
//! preprocessed, rewritten to what clang takes, and compiled again. Any other source pays nothing. HIP source gets
//! only the repair of AMD's assembly.

mod declarations;
mod gcn;
mod statements;
#[cfg(test)]
mod tests;
mod tokens;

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

/// The note at a function that device code cannot call. Only in the host's pass is that no fault of the program.
const HOST_CALLEE: &str = "not viable: call to __host__ function from";

/// A part of each of clang's messages, and what is tried at its line.
const REPAIRS: &[(&str, Repair)] = &[
    ("expected expression", statements::launches),
    ("invalid % escape in inline assembly string", statements::register_names),
    ("invalid operand number in inline asm string", statements::register_names),
    ("to follow '#pragma unroll'", statements::stray_unroll),
    ("duplicate directives '#pragma unroll", statements::stray_unroll),
    ("is not an integral constant expression", statements::variable_unroll),
    ("variable-sized object may not be initialized", statements::zeroed_array),
    ("initialization is not supported for __shared__ variables", declarations::constructed_shared),
    ("cannot be 'extern'", declarations::sized_extern_shared),
    ("are not allowed on non-static local variables", declarations::device_shared),
    ("cannot overload __host__ __device__ function", declarations::redeclared_for_one_side),
    ("does not match any declaration in", declarations::unmarked_member),
    ("reference to __host__ function", declarations::needs_the_host),
    ("reference to __host__ variable", declarations::needs_the_host),
    ("call to __host__ function from __host__ __device__ function", declarations::needs_the_host),
    ("missing 'template' keyword prior to", statements::dependent_template),
    ("use 'template' keyword to treat", statements::dependent_template),
    ("expected expression", statements::pragma_from_macro),
    (
        "no function template matches function template specialization",
        declarations::specialized_for_other_sides,
    ),
    (HOST_CALLEE, declarations::marked_for_the_device_pass_only),
    (gcn::REFUSAL, gcn::instructions),
];

/// nvcc does not look into a template's functions until they are used. These are clang's messages that may come of it.
const UNKNOWN_NAMES: [&str; 4] =
    ["use of undeclared identifier", "no member named", "unknown type name", "no template named"];
/// Clang then does as nvcc there. But it also lets later overloads win, so it only serves to ask.
const PARSE_ON_USE: &str = "-fdelayed-template-parsing";

const ALL_ERRORS: &str = "-ferror-limit=200";

type Repair = fn(&Site) -> Option<Vec<Edit>>;

/// Where clang has refused something.
struct Site<'a> {
    /// Of the whole source.
    tokens: &'a [Token<'a>],
    /// The tokens of the line.
    line: Range<usize>,
    message: &'a str,
}

impl Site<'_> {
    fn find(&self, is_wanted: impl Fn(&Token) -> bool) -> Option<usize> {
        self.line.clone().find(|&at| is_wanted(&self.tokens[at]))
    }

    /// The first token of the statement or declaration that the one `at` is in.
    fn statement_start(&self, at: usize) -> usize {
        let ends_one = |token: &Token| token.is_any(&[";", "{", "}"]) || token.text.starts_with(b"#");
        self.tokens[..at].iter().rposition(ends_one).map_or(0, |before| before + 1)
    }

    /// The bracket that closes the one `at`, or else that token itself.
    fn closing(&self, at: usize) -> Option<usize> {
        let mut depth = 0;
        let closes = |token: &Token| {
            depth += token.nesting();
            depth <= 0
        };
        Some(at + self.tokens.get(at..)?.iter().position(closes)?)
    }
}

/// The bytes of the source from `start` to `end` become `text`.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Edit {
    start: usize,
    end: usize,
    text: String,
}

fn insert(at: usize, text: &str) -> Edit {
    Edit { start: at, end: at, text: text.into() }
}

fn remove(token: &Token) -> Edit {
    Edit { start: token.start, end: token.end(), text: String::new() }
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
    let is_cuda = arguments.contains(&CUDA_DIALECT.into());
    let is_for_host = arguments.contains(&"--offload-host-only".into());
    let messages = |error: &anyhow::Error| -> String {
        let all = error.downcast_ref().map(Failed::to_string).unwrap_or_default();
        let counts = |line: &&str| match is_cuda {
            true => is_for_host || !line.contains(HOST_CALLEE),
            false => line.contains(gcn::REFUSAL),
        };
        all.split_inclusive('\n').filter(counts).collect()
    };
    let mut heard = messages(&error);
    let has_unknown_names = |messages: &str| UNKNOWN_NAMES.iter().any(|name| messages.contains(name));
    let has_unused_templates = has_unknown_names(&heard);
    if has_unused_templates {
        let mut lenient = Command::new(clang.get_program());
        let outcome = toolchain.capture(lenient.args(&arguments).args([PARSE_ON_USE, "-w", ALL_ERRORS]));
        if let Some(real) = outcome.err().filter(|next| has_unknown_names(&messages(next))) {
            return Err(real);
        }
    }
    let unused = UNKNOWN_NAMES.map(|name| (name, declarations::unused_template as Repair));
    let repairs = [REPAIRS, if has_unused_templates { &unused } else { &[] }].concat();
    if !repairs.iter().any(|(refusal, _)| heard.contains(refusal)) {
        return Err(error);
    }
    if toolchain
        .capture(Command::new(clang.get_program()).args(&arguments).args(["-E", "-o"]).arg(file))
        .is_err()
    {
        return Err(error);
    }
    let source = fs::read(file)?;
    let language =
        arguments.windows(2).rposition(|pair| pair == ["-x", "hip"]).context("no source is named")?;
    let mut again = Command::new(clang.get_program());
    again.args(after_preprocessing(&[&arguments[..language], &arguments[language + 3..]].concat()));
    // Clang would warn of much that it excuses in a macro.
    again.args(["-w", ALL_ERRORS, "-x", "hip"]).arg(file);

    // One error may hide another, so it can take several rounds to hear of all.
    let mut tried = source.clone();
    loop {
        let repaired = repair(&source, &heard, &repairs);
        if repaired == tried {
            return Err(error);
        }
        fs::write(file, &repaired)?;
        match toolchain.capture(&mut again) {
            Err(next) => (tried, heard, error) = (repaired, heard + &messages(&next), next),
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

/// The tokens of the line that `FILE:LINE:COLUMN: error: ...` names, or a note. It may be in colour.
fn line_of(tokens: &[Token], message: &str) -> Option<Range<usize>> {
    let mut parts = message.split_once("error: ").or(message.split_once("note: "))?.0.rsplitn(4, ':').skip(2);
    let (line, file) = (parts.next()?.parse().ok()?, parts.next()?.as_bytes());
    // A marker escapes unusual characters.
    let is_there =
        |token: &Token| token.line == line && (file.ends_with(token.file) || token.file.contains(&b'\\'));
    let end = tokens.iter().rposition(is_there)? + 1;
    Some(end - tokens[..end].iter().rev().take_while(|token| is_there(token)).count()..end)
}

fn repair(source: &[u8], messages: &str, repairs: &[(&str, Repair)]) -> Vec<u8> {
    let (tokens, mut edits) = (&tokens::split(source), Vec::new());
    for message in messages.lines() {
        for (_, repair) in repairs.iter().filter(|(refusal, _)| message.contains(refusal)) {
            let site = line_of(tokens, message).map(|line| Site { tokens, line, message });
            edits.extend(site.as_ref().and_then(repair).unwrap_or_default());
        }
    }
    edits.sort();
    edits.dedup();
    let (mut repaired, mut copied) = (Vec::new(), 0);
    for Edit { start, end, text } in edits {
        if let Some(between) = source.get(copied..start) {
            repaired.extend(between.iter().chain(text.as_bytes()));
            copied = end;
        }
    }
    repaired.extend(&source[copied..]);
    repaired
}

//! Precompiled headers. HIP source is parsed once for each side, with other macros, so no one such header could
//! serve it. Ours only names its header, which is then included as text.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

const MAGIC: &[u8] = b"rosehip: this stands for the header ";
const LONGEST: u64 = 8192;

/// What is written in place of `header` precompiled.
pub fn stand_in(header: &Path) -> io::Result<Vec<u8>> {
    Ok([MAGIC, std::path::absolute(header)?.as_os_str().as_bytes()].concat())
}

fn header_of(file: &OsStr) -> Option<OsString> {
    let mut contents = Vec::new();
    File::open(file).ok()?.take(LONGEST).read_to_end(&mut contents).ok()?;
    Some(OsString::from_vec(contents.strip_prefix(MAGIC)?.into()))
}

/// Turns each `-include-pch` of a stand-in into an `-include`, with or without `-Xclang` before each word.
pub fn as_text(mut arguments: Vec<OsString>) -> Vec<OsString> {
    for at in 1..arguments.len() {
        let value = at + usize::from(arguments[at] == "-Xclang");
        if arguments[at - 1] == "-include-pch"
            && let Some(header) = arguments.get(value).and_then(|file| header_of(file))
        {
            (arguments[at - 1], arguments[value]) = ("-include".into(), header);
        }
    }
    arguments
}

//! The makefile rule that `-MD` and its relatives write beside the real output.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::options::value_of;

#[derive(Debug, Default)]
pub struct Dependencies {
    /// The options as the user wrote them.
    pub given: Vec<OsString>,
    file: Option<PathBuf>,
    targets: Vec<OsString>,
}

impl Dependencies {
    /// Takes one option, with its value.
    pub fn add(&mut self, words: Vec<OsString>) {
        self.file = value_of("-MF", &words).map(PathBuf::from).or(self.file.take());
        self.targets.extend(value_of("-MT", &words).map(OsString::from));
        self.targets.extend(value_of("-MQ", &words).map(quote));
        self.given.extend(words);
    }

    /// The rule for making `output`, if one is wanted.
    pub fn rule(&self, output: &Path) -> Option<Rule> {
        let has = |flag| self.given.iter().any(|word| word == flag);
        let default = [quote(output.as_os_str())];
        let targets = if self.targets.is_empty() { &default[..] } else { &self.targets };
        let mut flags: Vec<_> = targets.iter().flat_map(|target| ["-MT".into(), target.clone()]).collect();
        flags.extend(has("-MD").then(|| "-sys-header-deps".into()));
        flags.extend(has("-MP").then(|| "-MP".into()));
        let file = self.file.clone().unwrap_or_else(|| output.with_extension("d"));
        (has("-MD") || has("-MMD")).then_some(Rule { file, flags })
    }
}

/// A file's name as make reads it.
fn quote(name: &OsStr) -> OsString {
    let escape = |&byte| match byte {
        b' ' | b'\t' | b'#' => vec![b'\\', byte],
        b'$' => vec![byte; 2],
        _ => vec![byte],
    };
    OsString::from_vec(name.as_bytes().iter().flat_map(escape).collect())
}

pub struct Rule {
    pub file: PathBuf,
    flags: Vec<OsString>,
}

impl Rule {
    /// Makes a pass write its rule to `file`. Clang's driver would keep the options from the device's, so they
    /// go straight to the front end.
    pub fn arguments(&self, file: &Path) -> Vec<OsString> {
        let words = self.flags.iter().cloned().chain(["-dependency-file".into(), file.into()]);
        words.flat_map(|word| ["-Xpreprocessor".into(), word]).collect()
    }

    /// Adds the device pass's rule to the host's, if device code includes files that the host's does not.
    pub fn add(&self, device_file: &Path) -> Result<()> {
        if !self.file.is_file() {
            return Ok(());
        }
        let (host, device) = (fs::read(&self.file)?, fs::read(device_file)?);
        let known: HashSet<_> = host.split(u8::is_ascii_whitespace).collect();
        if device.split(u8::is_ascii_whitespace).any(|word| !known.contains(word)) {
            fs::write(&self.file, [&host[..], &device].concat())?;
        }
        Ok(())
    }
}

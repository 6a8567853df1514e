//! Answers build systems' questions about the installation.

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Context, Result};

/// The HIP release that we present as, and after the dash our own.
pub fn version() -> String {
    let [major, minor, patch] = rosehip_abi::HIP_VERSION;
    format!("{major}.{minor}.{patch}-rosehip{}", env!("CARGO_PKG_VERSION"))
}

/// Answers end without a newline, as CMake needs them to, unless `--newline` asks for one.
pub fn run(arguments: &[OsString], root: &Path) -> Result<()> {
    let root = root.display();
    let answers = [
        ("-v", "--version", version()),
        ("-p", "--path", root.to_string()),
        ("-R", "--rocmpath", root.to_string()),
        ("-P", "--platform", "amd".into()),
        ("-c", "--compiler", "clang".into()),
        ("-r", "--runtime", "rocclr".into()),
        ("-l", "--hipclangpath", format!("{root}/lib/llvm/bin")),
        ("-C", "--cpp_config", format!("-D__HIP_PLATFORM_AMD__=1 -I{root}/include")),
    ];
    let is_among = |argument: &OsString, names: &[&str]| names.iter().any(|name| argument == name);
    let (newline, questions): (Vec<_>, Vec<_>) =
        arguments.iter().partition(|argument| is_among(argument, &["-n", "--newline"]));
    if questions.iter().all(|question| is_among(question, &["-f", "--full", "-h", "--help"])) {
        answers.iter().for_each(|(short, long, answer)| println!("{short}, {long:15} {answer}"));
        return Ok(());
    }
    for question in questions {
        let answer = answers.iter().find(|(short, long, _)| is_among(question, &[short, long]));
        let (_, _, answer) = answer.with_context(|| format!("unknown option {}", question.display()))?;
        print!("{answer}{}", if newline.is_empty() { "" } else { "\n" });
    }
    Ok(())
}

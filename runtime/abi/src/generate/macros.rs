//! Keeps a program's macros, such as `#define Real double` or `-DN=64`, out of the headers that we write by hand.
//!
//! Each of those starts with `hide_macros.h` and ends with `restore_macros.h`. The pairs may nest.

use std::collections::BTreeSet;
use std::path::Path;
use std::{fs, io};

/// The C library's macros that our headers use, and the words that cannot name a macro.
const LEFT_ALONE: [&str; 15] = [
    "INFINITY", "NAN", "NULL", "alloca", "and", "assert", "bitand", "bitor", "defined", "errno", "not",
    "offsetof", "or", "stderr", "xor",
];

/// Names that start so belong to the compiler or to the interfaces.
const RESERVED: [&str; 5] = ["_", "hip", "cuda", "nv", "make_"];

/// The text of `hide_macros.h` and of `restore_macros.h`, for the headers below `folders`.
pub fn headers(folders: &[&Path]) -> io::Result<[String; 2]> {
    let mut text = String::new();
    folders.iter().try_for_each(|folder| read_all(folder, &mut text))?;
    let (mut hide, mut restore) = (String::new(), String::new());
    for name in names_to_hide(&text) {
        let (mark, quoted) = (format!("__rosehip_hid_{name}"), format!("(\"{name}\")"));
        hide +=
            &format!("#ifdef {name}\n#pragma push_macro{quoted}\n#undef {name}\n#define {mark}\n#endif\n");
        restore += &format!("#ifdef {mark}\n#undef {mark}\n#pragma pop_macro{quoted}\n#endif\n");
    }
    let outermost = "#if defined(__cplusplus) && !defined(__ROSEHIP_HIDING)";
    Ok([
        format!(
            "#pragma push_macro(\"__ROSEHIP_HIDING\")\n{outermost}\n#define __ROSEHIP_HIDING\n{hide}#endif\n"
        ),
        format!("#pragma pop_macro(\"__ROSEHIP_HIDING\")\n{outermost}\n{restore}#endif\n"),
    ])
}

fn read_all(path: &Path, text: &mut String) -> io::Result<()> {
    if path.is_dir() {
        return path.read_dir()?.try_for_each(|entry| read_all(&entry?.path(), text));
    }
    *text += &fs::read_to_string(path)?;
    Ok(())
}

/// The identifiers of the code, less those that are meant to be macros.
fn names_to_hide(text: &str) -> BTreeSet<&str> {
    let (mut used, mut macros) = (BTreeSet::new(), BTreeSet::from(LEFT_ALONE));
    let code = text.split("/*").map(|part| part.split_once("*/").map_or(part, |(_, after)| after));
    for line in code.flat_map(str::lines).filter_map(|line| line.split("//").next()) {
        let mut words = line.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
        let mut words = words.by_ref().filter(|word| !word.is_empty());
        match line.starts_with('#').then(|| words.next()).flatten() {
            Some("define") => macros.extend(words.next()),
            Some(_) => macros.extend(words.by_ref().filter(|_| line.starts_with("#if"))),
            None => {}
        }
        used.extend(words);
    }
    let is_constant = |name: &str| name.contains('_') && !name.contains(char::is_lowercase);
    let is_reserved = |name: &str| RESERVED.iter().any(|prefix| name.starts_with(prefix));
    used.retain(|name| {
        !name.starts_with(char::is_numeric)
            && !macros.contains(name)
            && !is_constant(name)
            && !is_reserved(name)
    });
    used
}

#[test]
fn only_the_names_of_the_code_are_hidden() {
    let text = "#include <file>\n#ifndef NDEBUG\n#define twice(x) x * 2f // remark\n/* old\n text */\
                Real __own = twice(FLT_MAX + N), hipMalloc, NDEBUG; assert";
    assert_eq!(Vec::from_iter(names_to_hide(text)), ["N", "Real", "x"]);
}

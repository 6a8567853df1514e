//! The core's modules stand in the order of the table in `lib.rs`, and none uses a later one.

use regex_lite::Regex;
use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::Path;
use walkdir::WalkDir;

/// The first group of each match.
fn captures<'a>(pattern: &str, text: &'a str) -> Vec<&'a str> {
    Regex::new(pattern).unwrap().captures_iter(text).map(|found| found.get(1).unwrap().as_str()).collect()
}

/// The name that follows `crate::` in each path, also in a list such as `crate::{a, b::C}`.
fn names_from_the_root(code: &str) -> Vec<&str> {
    let lists = captures(r"\bcrate::\{([^;]*)\};", code).into_iter().flat_map(|list| list.split(','));
    let listed = lists.filter_map(|path| path.trim().split("::").next());
    listed.chain(captures(r"\bcrate::(\w+)", code)).collect()
}

#[test]
fn no_module_uses_a_later_one() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let root = fs::read_to_string(source.join("lib.rs")).unwrap();
    let layers = captures(r"//! \| `(\w+)` \|", &root);
    let mut layer_of: HashMap<_, _> = layers.iter().copied().zip(0..).collect();
    for export in captures(r"pub use ([^;]*);", &root) {
        let names = captures(r"(\w+)", export);
        let Some(&layer) = layer_of.get(names[0]) else { continue };
        layer_of.extend(names[1..].iter().map(|&name| (name, layer)));
    }

    let mut code = vec![String::new(); layers.len()];
    for file in WalkDir::new(&source).into_iter().flatten().filter(|file| file.file_type().is_file()) {
        let path = file.path().strip_prefix(&source).unwrap().with_extension("");
        let module = path.iter().next().unwrap().to_str().unwrap();
        if module != "lib" {
            let layer = layer_of.get(module).unwrap_or_else(|| panic!("`{module}` is not in the table"));
            code[*layer] += &fs::read_to_string(file.path()).unwrap();
        }
    }

    // A layer may add methods to an earlier one's type, and calling those needs no import.
    let (mut types, mut functions, mut calls) = (HashSet::new(), HashSet::new(), HashMap::new());
    functions.extend(captures(r"fn (\w+)", include_str!("../../../backends/hal/src/lib.rs")));
    for (layer, (name, code)) in layers.iter().zip(&code).enumerate() {
        for used in names_from_the_root(code) {
            assert!(layer_of.get(used).is_none_or(|&other| other <= layer), "`{name}` uses `{used}`");
        }
        let own_types = captures(r"struct (\w+)", code);
        for block in captures(r"(?ms)^impl (\w+ \{.*?^\})", code) {
            let target = captures(r"^(\w+)", block)[0];
            if types.contains(target) && !own_types.contains(&target) {
                for method in captures(r"pub(?:\(crate\))? fn (\w+)", block) {
                    let caller = calls.get(method).filter(|_| !functions.contains(method));
                    assert!(caller.is_none(), "{caller:?} calls `{target}::{method}` of `{name}`");
                }
            }
        }
        types.extend(own_types);
        functions.extend(captures(r"fn (\w+)", code));
        calls.extend(captures(r"\.(\w+)\(", code).into_iter().map(|method| (method, name)));
    }
}

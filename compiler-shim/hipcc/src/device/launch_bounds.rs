//! Carries `__launch_bounds__` into SPIR-V. Clang drops it for this target, so the macro is an annotation too.

use std::collections::HashMap;

use super::text::{map_lines, symbols, variable};

const ANNOTATIONS: &str = "llvm.global.annotations";
/// As `hip_common.h` names the annotation.
const NAME: &str = r#" c"rosehip.launch_bounds\00""#;

/// Gives each bounded kernel its most threads as metadata, and drops all annotations, which `llc` cannot take.
pub fn attach(module: &str) -> String {
    let variables: HashMap<_, _> = module.lines().filter_map(variable).collect();
    let entries = variables.get(ANNOTATIONS).into_iter().flat_map(|list| list.split(" }, {"));
    let bounds: HashMap<_, _> = entries.filter_map(|entry| bound(entry, &variables)).collect();
    map_lines(module, |line| {
        if variable(line).is_some_and(|(name, _)| name == ANNOTATIONS) {
            return Some(String::new());
        }
        let threads = bounds.get(symbols(line.strip_prefix("define ")?).next()?)?;
        Some(format!("{} !max_work_group_size !{{i32 {threads}, i32 1, i32 1}} {{", line.strip_suffix(" {")?))
    })
}

/// The kernel and the first argument of one annotation.
fn bound<'a>(entry: &'a str, variables: &HashMap<&str, &str>) -> Option<(&'a str, i32)> {
    let [kernel, name, _file, arguments] = symbols(entry).collect::<Vec<_>>()[..] else { return None };
    variables.get(name).filter(|text| text.contains(NAME))?;
    let first = variables.get(arguments)?.split_once("} { ")?.1.split([' ', ',']).nth(1)?;
    Some((kernel, first.parse().ok().filter(|&threads| threads > 0)?))
}

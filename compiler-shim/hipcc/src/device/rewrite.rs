//! Line-by-line changes to LLVM IR, where clang's output and LLVM's SPIR-V back end do not meet.

use std::borrow::Cow;
use std::collections::HashMap;

use super::text::variable;

/// Applies `change` to each line. It returns the replacement, or `None` to keep the line.
fn map_lines<'a>(module: &'a str, mut change: impl FnMut(&'a str) -> Option<String>) -> String {
    module.lines().flat_map(|line| [change(line).map_or(line.into(), Cow::Owned), "\n".into()]).collect()
}

/// Repairs what would mislead the optimiser or the linker.
pub fn after_front_end(module: &str) -> String {
    let names = module.lines().filter_map(variable).map(|(name, _)| name);
    let externalized: HashMap<_, _> =
        names.filter_map(|name| Some((name.split_once(".static.")?.0, name))).collect();
    map_lines(module, |line| cast_kernel_pointer(line).or_else(|| join_static_variable(line, &externalized)))
}

/// Clang makes a kernel's pointer argument generic by way of memory, which turns into an integer round trip
/// and hides `restrict` from the optimiser. A cast says the same.
fn cast_kernel_pointer(line: &str) -> Option<String> {
    let (argument, rest) = line.strip_prefix("  store ptr addrspace(1) ")?.split_once(", ")?;
    let name = argument.trim_end_matches(|c: char| c.is_ascii_digit()).strip_suffix(".coerce")?;
    name.starts_with('%').then(|| {
        format!(
            "  {argument}.generic = addrspacecast ptr addrspace(1) {argument} to ptr addrspace(4)\n  \
             store ptr addrspace(4) {argument}.generic, {rest}"
        )
    })
}

/// Under `-fgpu-rdc` clang renames a static variable once the host uses it, and leaves the device code before
/// that point with the old name.
fn join_static_variable(line: &str, externalized: &HashMap<&str, &str>) -> Option<String> {
    let (name, _) = variable(line)?;
    Some(format!("@{name} = internal alias i8, ptr addrspace(1) @{}", externalized.get(name)?))
}

/// Once no more code can be linked in, only kernels need to be visible.
pub fn internalize(module: &str) -> String {
    const VISIBLE: [&str; 7] = [
        "weak ",
        "weak_odr ",
        "linkonce ",
        "linkonce_odr ",
        "available_externally ",
        "hidden ",
        "protected ",
    ];
    map_lines(module, |line| {
        let mut rest = line.strip_prefix("define ")?;
        let head = rest.split('@').next()?;
        if head.contains("spir_kernel ") || head.starts_with("internal ") || head.starts_with("private ") {
            return None;
        }
        for word in VISIBLE {
            rest = rest.strip_prefix(word).unwrap_or(rest);
        }
        Some(format!("define internal {rest}"))
    })
}

/// Removes what `llc` cannot take.
pub fn for_back_end(module: &str) -> String {
    map_lines(module, |line| {
        if line.starts_with("@llvm.compiler.used ") || line.starts_with("@llvm.used ") {
            return Some(String::new());
        }
        line.strip_prefix("declare hidden ").map(|rest| format!("declare {rest}"))
    })
}

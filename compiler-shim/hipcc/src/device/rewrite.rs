//! Line-by-line changes to LLVM IR, before it is optimised.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::text::{map_lines, outside_strings, rename, symbols, variable};

/// With a number appended, a device variable that points to something whose symbol is wanted.
pub const NAME_MARKER: &str = "__rosehip_name_";

/// Holds back the optimiser, and is dropped once that has run.
pub const OPTIMIZER_FENCE: &str = r#"  fence syncscope("optimizer") seq_cst"#;

/// Repairs what would mislead the optimiser or the linker, and notes the `marked` symbols.
pub fn after_front_end(module: &str, marked: &mut BTreeMap<usize, String>) -> String {
    let variables: HashSet<_> = module.lines().filter_map(variable).map(|(name, _)| name).collect();
    map_lines(&join_static_variables(module), |line| {
        // It may be a temporary path, and the output is to be the same each time.
        if line.starts_with("source_filename = ") {
            return Some(String::new());
        }
        if let Some((number, symbol)) = marked_symbol(line) {
            marked.insert(number, symbol.into());
            // A kernel stays in the module anyway, and `llc` cannot take its address.
            return (!variables.contains(symbol)).then(String::new);
        }
        cast_kernel_pointer(line)
            .or_else(|| bound_geometry(line))
            .or_else(|| fence_barrier(line))
            .or_else(|| cast_function_pointer(line))
    })
}

/// Makes `printf` return what it does in CUDA: the number of its arguments after the format.
pub fn cuda_printf(module: &str) -> String {
    map_lines(module, |line| {
        let (result, call) = line.strip_prefix("  %")?.split_once(" = call ")?;
        let (_, arguments) = call.split_once(" @printf(")?;
        let (mut depth, mut count) = (1, 0);
        for character in arguments.split('"').step_by(2).flat_map(str::chars) {
            match character {
                _ if depth == 0 => break,
                '(' | '[' | '{' | '<' => depth += 1,
                ')' | ']' | '}' | '>' => depth -= 1,
                ',' if depth == 1 => count += 1,
                _ => {}
            }
        }
        Some(format!("  %printed.{result} = call {call}\n  %{result} = add i32 {count}, 0"))
    })
}

fn marked_symbol(line: &str) -> Option<(usize, &str)> {
    let (name, rest) = variable(line)?;
    Some((name.strip_prefix(NAME_MARKER)?.parse().ok()?, symbols(rest).next()?))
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

/// Tells the optimiser the range of each built-in variable, as a GPU's own target would.
fn bound_geometry(line: &str) -> Option<String> {
    let (head, name) = line.strip_prefix("declare ")?.split_once("i32 @__rosehip_")?;
    let (least, end) = match name.split('(').next()?.rsplit_once('_')? {
        ("thread_idx", _) => (0, 1024),
        ("block_dim", _) => (1, 1025),
        ("block_idx", _) => (0, i32::MAX),
        ("grid_dim", _) => (1, i32::MIN),
        _ => return None,
    };
    Some(format!("declare {head}range(i32 {least}, {end}) i32 @__rosehip_{name}"))
}

/// To the optimiser no call touches what a `restrict` pointer points to, but at a barrier other threads do.
fn fence_barrier(line: &str) -> Option<String> {
    let callee = symbols(line.strip_prefix("  ")?).next()?;
    matches!(callee.strip_prefix("__rosehip_")?, "barrier" | "barrier_count" | "warp_sync")
        .then(|| format!("{OPTIMIZER_FENCE}\n{line}\n{OPTIMIZER_FENCE}"))
}

/// Clang converts between function and object pointers with a cast that cannot change the address space.
fn cast_function_pointer(line: &str) -> Option<String> {
    const CASTS: [(&str, &str); 2] =
        [(" = bitcast ptr ", " = addrspacecast ptr "), (" bitcast (ptr @", " addrspacecast (ptr @")];
    let repair = |code: &str| {
        CASTS.iter().fold(code.into(), |code: String, (wrong, right)| code.replace(wrong, right))
    };
    CASTS.iter().any(|(cast, _)| line.contains(cast)).then(|| outside_strings(line, repair))
}

/// Under `-fgpu-rdc` clang renames a static variable once the host uses it, and leaves the device code before
/// that point with the old name.
fn join_static_variables(module: &str) -> String {
    let names = module.lines().filter_map(variable).map(|(name, _)| name);
    let new_names: HashMap<_, _> =
        names.filter_map(|name| Some((name.split_once(".static.")?.0, name))).collect();
    map_lines(module, |line| match variable(line) {
        Some((name, _)) if new_names.contains_key(name) => Some(String::new()),
        _ => symbols(line).any(|name| new_names.contains_key(name)).then(|| rename(line, &new_names)),
    })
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

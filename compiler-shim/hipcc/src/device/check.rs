//! Finds what no device can run, while the source line can still be named.

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::{Result, bail};

use super::legalize::empty_assembly;
use super::text::{demangle, is_shared, symbols, undefined_symbols, unescape, variable};

/// Whether `llc` or the kernel compiler supplies a function.
fn is_supplied(symbol: &str) -> bool {
    ["__rosehip_", "llvm.", "__ockl_", "__ocml_"].iter().any(|prefix| symbol.starts_with(prefix))
        || ["printf", "__cxa_pure_virtual", "__cxa_deleted_virtual"].contains(&symbol)
        || symbol.contains("__spirv_")
}

/// A module's debug records, by their `!number`.
struct Records<'a>(HashMap<&'a str, &'a str>);

impl Records<'_> {
    /// `file:line:column` of an instruction.
    fn place(&self, instruction: &str) -> Option<String> {
        fn field<'a>(record: &'a str, name: &str) -> Option<&'a str> {
            record.rsplit_once(name)?.1.split([',', ')']).next()
        }
        let location = self.0.get(field(instruction, "!dbg ")?)?;
        let file = self.0.get(field(self.0.get(field(location, "scope: ")?)?, " file: ")?)?;
        let (line, column) = (field(location, "line: ")?, field(location, "column: ").unwrap_or("1"));
        Some(format!("{}:{line}:{column}", unescape(file.split('"').nth(1)?)))
    }
}

/// Whether a line is an `alloca` with a count after its type.
fn is_counted_allocation(line: &str) -> bool {
    let operands =
        line.strip_prefix("  %").and_then(|rest| rest.split_once(" = alloca ")?.1.split_once(", align "));
    let last = operands.and_then(|(operands, _)| operands.rsplit_once(", i"));
    last.is_some_and(|(_, last)| !last.ends_with(['}', ']', '>']))
}

/// A compiler's error lines for the module's assembly and `alloca`, and for the `required` symbols that it lacks.
pub fn faults(module: &str, required: impl Fn(&str) -> bool) -> String {
    let mut missing = undefined_symbols(module);
    missing.retain(|symbol| !is_supplied(symbol) && required(symbol));
    let metadata = module.lines().filter(|line| line.starts_with('!'));
    let records = Records(metadata.filter_map(|line| line.split_once(" = ")).collect());
    let mut messages = BTreeSet::new();
    let mut user = "";
    for line in module.lines().filter(|line| line.starts_with([' ', '@']) || line.starts_with("define ")) {
        let mut mentioned = symbols(line);
        if !line.starts_with(' ') {
            user = mentioned.next().unwrap_or_default();
        }
        let mut report = |fault: String| {
            let place = records.place(line).unwrap_or_else(|| format!("in `{}`", demangle(user)));
            messages.insert(format!("{place}: error: {fault}\n"));
        };
        let is_assembly =
            line.starts_with(' ') && line.split('"').next().is_some_and(|code| code.contains(" asm "));
        if is_assembly && empty_assembly(line).is_none() {
            report("inline assembly is not supported in device code".into());
        }
        if is_counted_allocation(line) {
            report("`alloca` and arrays of variable length are not supported in device code".into());
        }
        for symbol in mentioned.filter(|&symbol| missing.contains(symbol)) {
            report(format!(
                "`{}` is not defined in device code; to define it in another file, compile both with -fgpu-rdc",
                demangle(symbol)
            ));
        }
    }
    messages.into_iter().collect()
}

/// Functions are copied out of shared libraries. A copy of a variable would silently be another variable.
pub fn no_imported_variables(before: &str, after: &str) -> Result<()> {
    fn mutable_variables(module: &str) -> HashSet<&str> {
        let is_state = |rest: &str| {
            let mut words = rest.split(' ').take_while(|&word| word != "constant");
            let changes = words.any(|word| word == "global" || word == "externally_initialized");
            changes && !is_shared(rest) && !rest.starts_with("external ") && !rest.starts_with("appending ")
        };
        module.lines().filter_map(variable).filter(|(_, rest)| is_state(rest)).map(|(name, _)| name).collect()
    }
    if let Some(name) = mutable_variables(after).difference(&mutable_variables(before)).min() {
        bail!(
            "the device variable `{}` belongs to a shared library, and device code outside that library \
             cannot use it; link the library statically, or pass the variable's address",
            demangle(name)
        );
    }
    Ok(())
}

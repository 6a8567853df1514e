//! Replaces what `llc`'s SPIR-V back end refuses, or silently gets wrong, with what it takes.

use std::collections::{BTreeMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use super::odd_types::{self, StandIn, split_outermost};
use super::rewrite::OPTIMIZER_FENCE;
use super::text::{drop_keep_alive, map_lines, symbols};

/// Hints that say nothing about results.
const HINTS: [&str; 4] = ["llvm.assume", "llvm.prefetch", "llvm.experimental.noalias.", "llvm.sideeffect"];
/// Intrinsics that `llc` refuses or gets wrong. They become imports, which the kernel compiler lowers.
#[rustfmt::skip]
const IMPORTED: [&str; 14] = [
    "canonicalize", "exp10", "frexp", "fshl", "fshr", "ldexp", "maximum", "maximumnum", "memset", "minimum",
    "minimumnum", "modf", "readcyclecounter", "sincos",
];
const ORDERINGS: [(&str, u32); 5] =
    [("unordered", 0), ("monotonic", 0), ("acquire", 0x2), ("release", 0x4), ("seq_cst", 0x10)];
/// SPIR-V's number for the scope of all devices.
const SYSTEM_SCOPE: u32 = 0;

/// The functions to add to the module, by name.
#[derive(Default)]
struct Additions(BTreeMap<String, String>);

impl Additions {
    fn declare(&mut self, result: &str, name: &str, parameters: &str) {
        self.0.insert(name.into(), format!("declare spir_func {result} @{name}({parameters})"));
    }

    /// `signature` has `@` for the name. The body is indented, as later steps expect of instructions.
    fn define(&mut self, name: &str, signature: &str, body: &str) {
        let (signature, body) = (signature.replacen('@', &format!("@{name}"), 1), body.replace('\n', "\n  "));
        self.0.insert(name.into(), format!("define internal {signature} {{\n  {body}\n}}"));
    }
}

pub fn for_back_end(module: &str) -> String {
    let mut additions = Additions::default();
    let mut stores = 0;
    let mut legal = map_lines(module, |line| {
        if let Some(rest) = line.strip_prefix("declare hidden ") {
            return Some(format!("declare {rest}"));
        }
        if line.starts_with(OPTIMIZER_FENCE) {
            return Some(String::new());
        }
        if let Some(line) = drop_keep_alive(line).or_else(|| import_intrinsic(line)) {
            return Some(line);
        }
        line.strip_prefix("  ")?;
        intrinsic_call(line, &mut additions)
            .or_else(|| odd_instruction(line, &mut additions))
            .or_else(|| signed_form(line))
            .or_else(|| copy_alignment(line))
            .or_else(|| atomic_load(line, &mut additions))
            .or_else(|| atomic_store(line, &mut stores))
            .or_else(|| empty_assembly(line))
    });
    let declarations = module.lines().filter_map(|line| line.strip_prefix("declare "));
    let declared: HashSet<_> = declarations.filter_map(|rest| symbols(rest).next()).collect();
    for (_, function) in additions.0.iter().filter(|(name, _)| !declared.contains(name.as_str())) {
        legal.extend([function, "\n"]);
    }
    legal
}

/// SPIR-V has no array of no elements. As padding it takes no room; when it is indexed, its length is moot.
/// As a member it still has an alignment, so it gets the length that the kernel compiler reads as none.
pub fn empty_array(line: &str) -> Option<String> {
    match line.bytes().next().filter(|_| line.contains("[0 x "))? {
        b'%' => Some(line.replace("[0 x i8]", "{}").replace("[0 x ", &format!("[{} x ", u32::MAX))),
        b' ' => Some(line.replace("[0 x ", "[1 x ")),
        _ => None,
    }
}

/// Renames one of [`IMPORTED`] as `llc` names the intrinsics that it does not know.
fn import_intrinsic(line: &str) -> Option<String> {
    let name = symbols(line).next()?;
    let operation = name.strip_prefix("llvm.")?.split('.').next()?;
    let import = format!("@spirv.{}(", name.replace('.', "_"));
    (IMPORTED.contains(&operation) || name.contains(".with.overflow.") && !name.ends_with(".i65"))
        .then(|| line.replacen(&format!("@{name}("), &import, 1).replace(" immarg", ""))
}

/// SPIR-V loses these two flags. The forms that the optimiser started from let a driver take constants out of
/// an index.
fn signed_form(line: &str) -> Option<String> {
    [(" = zext nneg ", " = sext "), (" = or disjoint ", " = add nuw nsw ")]
        .into_iter()
        .find(|(flagged, _)| line.contains(flagged) && !line.contains("i1 ") && !line.contains(" i1>"))
        .map(|(flagged, plain)| line.replacen(flagged, plain, 1))
}

/// `llc` takes a copy's alignment from its destination alone.
fn copy_alignment(line: &str) -> Option<String> {
    let (head, arguments) = line.split_once("@llvm.memcpy.").or_else(|| line.split_once("@llvm.memmove."))?;
    let stated = arguments.split(" align ").skip(1).filter_map(|rest| rest.split(' ').next()?.parse().ok());
    let (destination, least): (u64, _) = match stated.collect::<Vec<_>>()[..] {
        [destination, source] => (destination, destination.min(source)),
        [either] => (either, 1),
        _ => return None,
    };
    let call = line[head.len()..].replacen(&format!(" align {destination} "), &format!(" align {least} "), 1);
    Some(format!("{head}{call}"))
}

fn intrinsic_call(line: &str, additions: &mut Additions) -> Option<String> {
    let name = symbols(line).next()?;
    if HINTS.iter().any(|hint| name.starts_with(hint)) {
        return Some(String::new());
    }
    let (signature, body) = stand_in(name.strip_prefix("llvm.")?, additions)?;
    let new_name = name.replacen("llvm.", "rosehip.", 1);
    additions.define(&new_name, &signature, &body);
    Some(line.replacen(&format!("@{name}("), &format!("@{new_name}("), 1))
}

fn odd_instruction(line: &str, additions: &mut Additions) -> Option<String> {
    let (target, instruction) = line.split_once(" = ")?;
    let StandIn { result, operands, body } = odd_types::stand_in(instruction)?;
    let parameters: Vec<_> =
        operands.iter().zip('a'..).map(|((ty, _), name)| format!("{ty} %{name}")).collect();
    let arguments: Vec<_> = operands.iter().map(|(ty, value)| format!("{ty} {value}")).collect();
    let name = format!("rosehip.odd.{:x}", BuildHasherDefault::<DefaultHasher>::new().hash_one(&body));
    additions.define(&name, &format!("{result} @({})", parameters.join(", ")), &body);
    Some(format!("{target} = call {result} @{name}({})", arguments.join(", ")))
}

/// The signature, with `@` for the name, and the body of a function that does what an intrinsic does.
fn stand_in(intrinsic: &str, additions: &mut Additions) -> Option<(String, String)> {
    let float = |suffix| [("f32", "float"), ("f64", "double")].into_iter().find(|pair| pair.0 == suffix);
    Some(match intrinsic.split('.').collect::<Vec<_>>()[..] {
        // `llc` drops these, and the thread would run on.
        ["trap" | "debugtrap"] => {
            additions.declare("void", "__rosehip_trap", "");
            ("void @()".into(), "call spir_func void @__rosehip_trap()\nret void".into())
        }
        [name @ ("lrint" | "llrint" | "lround" | "llround"), i, suffix] => {
            let ((f, t), rounding) = (float(suffix)?, name.trim_start_matches('l'));
            let body =
                format!("%w = call {t} @llvm.{rounding}.{f}({t} %a)\n%r = fptosi {t} %w to {i}\nret {i} %r");
            (format!("{i} @({t} %a)"), body)
        }
        // Clang's form of checked arithmetic on 64 bits, where signed and unsigned operands meet.
        [name @ ("sadd" | "ssub" | "smul"), "with", "overflow", "i65"] => {
            let body = format!(
                "%x = sext i65 %a to i128\n%y = sext i65 %b to i128\n%exact = {} i128 %x, %y\n\
                 %top = lshr i128 %exact, 64\n%high = trunc i128 %top to i64\n%moved = add i64 %high, 1\n\
                 %over = icmp ugt i64 %moved, 1\n%low = trunc i128 %exact to i65\n\
                 %half = insertvalue {{ i65, i1 }} poison, i65 %low, 0\n\
                 %r = insertvalue {{ i65, i1 }} %half, i1 %over, 1\nret {{ i65, i1 }} %r",
                &name[1..]
            );
            ("{ i65, i1 } @(i65 %a, i65 %b)".into(), body)
        }
        ["ptrmask", space, "i64"] => {
            let p = format!("ptr addrspace({})", space.strip_prefix('p')?);
            let body = format!(
                "%old = ptrtoint {p} %a to i64\n%new = and i64 %old, %b\n%step = sub i64 %new, %old\n\
                 %r = getelementptr i8, {p} %a, i64 %step\nret {p} %r"
            );
            (format!("{p} @({p} %a, i64 %b)"), body)
        }
        _ => return None,
    })
}

/// Splits the operands of an atomic access from its scope and ordering, which is given as SPIR-V's bits too.
fn split_ordering(access: &str) -> Option<(&str, &str, u32)> {
    let access = access.strip_prefix("volatile ").unwrap_or(access);
    let (operands, ordering) = access.split_once(", align ")?.0.rsplit_once(' ')?;
    let &(_, bits) = ORDERINGS.iter().find(|(name, _)| *name == ordering)?;
    Some((operands.split(" syncscope(").next()?, if bits == 0 { "monotonic" } else { ordering }, bits))
}

/// `llc` makes a plain load of it, which a driver may hoist out of a loop that waits.
fn atomic_load(line: &str, additions: &mut Additions) -> Option<String> {
    let (result, access) = line.split_once(" = load atomic ")?;
    let (operands, _, semantics) = split_ordering(access)?;
    let (kind, pointer) = operands.split_once(", ")?;
    let space = pointer.strip_prefix("ptr addrspace(").and_then(|rest| rest.split(')').next()).unwrap_or("0");
    let (integer, mangled, cast) = match kind {
        "i8" => (kind, 'c', "bitcast"),
        "i16" | "half" => ("i16", 's', "bitcast"),
        "i32" | "float" => ("i32", 'i', "bitcast"),
        "i64" | "double" => ("i64", 'l', "bitcast"),
        _ => ("i64", 'l', kind.starts_with("ptr").then_some("inttoptr")?),
    };
    let builtin = format!("_Z18__spirv_AtomicLoadPU3AS{space}{mangled}ii");
    additions.declare(integer, &builtin, &format!("ptr addrspace({space}), i32, i32"));
    let bits = format!("%\"bits {}\"", result.trim_matches([' ', '%', '"']));
    Some(format!(
        "  {bits} = call spir_func {integer} @{builtin}({pointer}, i32 {SYSTEM_SCOPE}, i32 {semantics})\n\
         {result} = {cast} {integer} {bits} to {kind}"
    ))
}

/// `llc` makes a plain store of it.
fn atomic_store(line: &str, count: &mut u32) -> Option<String> {
    let (operands, ordering, _) = split_ordering(line.strip_prefix("  store atomic ")?)?;
    let (value, pointer) = split_outermost(operands, ',')?;
    *count += 1;
    Some(format!("  %\"old {count}\" = atomicrmw xchg{pointer}, {value} {ordering}"))
}

/// Assembly with no instruction only holds back the optimiser, which has run.
pub fn empty_assembly(line: &str) -> Option<String> {
    let (head, rest) = line.split_once(" \"\", \"").filter(|(head, _)| head.contains(" asm"))?;
    let (constraints, operands) = rest.split_once("\"(")?;
    let Some((result, _)) = head.split_once(" = ") else { return Some(String::new()) };
    let is_passed_through = constraints.split(',').filter(|part| !part.starts_with('~')).skip(1).eq(["0"]);
    is_passed_through.then_some(format!("{result} = freeze {}", operands.rsplit_once(") #")?.0))
}

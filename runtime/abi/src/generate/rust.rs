//! The table as Rust. `void*` becomes an address (`usize`), and any other `T*` a `Ptr<T>`.

use crate::table::{self, Declaration, Enumerator, Field, HIP, Interface, Kind, Record, Twin, Type};

pub(super) fn rust_type(c_type: &str) -> String {
    let c_type = c_type.trim_start_matches("const ").trim_end_matches(" const");
    let name = match c_type {
        "void" => "()",
        "void*" | "size_t" => "usize",
        "char" | "unsigned char" => "u8",
        "unsigned short" => "u16",
        "int" => "i32",
        "unsigned" | "wchar_t" => "u32",
        "long long" | "long" => "i64",
        "unsigned long long" | "unsigned long" => "u64",
        "float" => "f32",
        "double" => "f64",
        other => return other.strip_suffix('*').map_or(other.into(), |to| format!("Ptr<{}>", rust_type(to))),
    };
    name.into()
}

fn record(record: &Record, name: &str, out: &mut String) {
    let mut fields = String::new();
    for field in &record.fields {
        fields += &match field {
            // A struct's bit fields share one word.
            Field::Plain(Declaration { bit_width: Some(_), .. }) if !fields.is_empty() => continue,
            Field::Plain(Declaration { bit_width: Some(_), .. }) => "pub bits: u32,\n".into(),
            Field::Plain(Declaration { c_type, name, array_length: Some(length), .. }) => {
                format!("pub r#{name}: [{}; {length}],\n", rust_type(c_type))
            }
            Field::Plain(field) => format!("pub r#{}: {},\n", field.name, rust_type(field.c_type)),
            Field::Nested { name: member, record: nested, .. } => {
                let member = if member.is_empty() { "u" } else { member };
                self::record(nested, &format!("{name}_{member}"), out);
                format!("pub r#{member}: {name}_{member},\n")
            }
        };
    }
    *out += &format!("#[repr(C)] #[derive(Clone, Copy)] pub {} {name} {{\n{fields}}}\n", record.keyword);
    *out += &format!("zero_default!({name});\n");
}

fn definition(item: &Type, out: &mut String) {
    let name = item.name;
    match (&item.kind, item.twin) {
        (kind, Some(Twin::Same(twin))) => {
            *out += &format!("pub type {name} = {twin};\n");
            if let Kind::Enum(values) = kind {
                let constant = |it: &Enumerator| {
                    format!("pub const {}: {name} = {name} {{ 0: {} }};\n", it.name, it.value as u32)
                };
                out.extend(values.iter().map(constant));
            }
        }
        (Kind::Enum(values), _) => {
            let entry = |it: &Enumerator| format!("{0} = {1} c\"{0}\",\n", it.name, it.value as u32);
            *out += &format!("c_enum! {{ {name}:\n{}}}\n", values.iter().map(entry).collect::<String>());
        }
        (Kind::Record(fields), _) => record(fields, name, out),
        (Kind::Handle { .. }, _) => *out += &format!("handle!({name});\n"),
        (Kind::Alias(target), _) => *out += &format!("pub type {name} = {};\n", rust_type(target)),
        (Kind::Callback { parameters, returns }, _) => {
            let types: Vec<_> = parameters.iter().map(|parameter| rust_type(parameter.c_type)).collect();
            let returns =
                if *returns == "void" { String::new() } else { format!(" -> {}", rust_type(returns)) };
            *out += &format!("pub type {name} = Option<extern \"C\" fn({}){returns}>;\n", types.join(", "));
        }
    }
    out.extend(item.other_names.iter().map(|other| format!("pub type {other} = {name};\n")));
}

/// Every type, enum and constant of these interfaces.
pub fn types(interfaces: &[&Interface]) -> String {
    let types: Vec<_> =
        interfaces.iter().flat_map(|it| it.types()).filter(|item| !item.name.is_empty()).collect();
    let mut out = String::new();
    types.iter().for_each(|item| definition(item, &mut out));
    for table::Constant { name, value, c_type } in interfaces.iter().flat_map(|it| it.constants()) {
        let kind = rust_type(c_type.unwrap_or("unsigned"));
        let is_handle = |item: &Type| item.name == kind && matches!(item.kind, Kind::Handle { .. });
        let value =
            if types.iter().any(is_handle) { format!("{kind} {{ 0: {value} }}") } else { value.into() };
        out += &format!("pub const {name}: {kind} = {value};\n");
    }
    out + &layouts(&types)
}

/// `LAYOUTS`, with which a test compares the structs and enums with C's.
fn layouts(types: &[Type]) -> String {
    let mut rows = String::new();
    for Type { name, kind, .. } in types.iter().filter(|item| !matches!(item.twin, Some(Twin::Same(_)))) {
        match kind {
            Kind::Record(record) => {
                rows += &format!("(\"sizeof({name})\", size_of::<{name}>()),\n");
                for field in record.plain_fields().filter(|it| it.bit_width.is_none()).map(|it| it.name) {
                    rows += &format!(
                        "(\"offsetof({name}, {field})\", std::mem::offset_of!({name}, r#{field})),\n"
                    );
                }
            }
            Kind::Enum(values) => rows
                .extend(values.iter().map(|it| format!("(\"(unsigned){0}\", {0}.0 as usize),\n", it.name))),
            _ => {}
        }
    }
    format!(
        "/// C expressions, and their values in Rust.\npub const LAYOUTS: &[(&str, usize)] = &[\n{rows}];\n"
    )
}

/// An argument as the log shows it.
pub(super) fn shown_argument(
    index: usize,
    parameter: &Declaration,
    is_record: impl Fn(&str) -> bool,
) -> String {
    match parameter.c_type.trim_start_matches("const ") {
        "void*" | "hipDeviceptr_t" | "CUdeviceptr" => format!("&(a{index} as *const u8)"),
        "dim3" => format!("&[a{index}.x, a{index}.y, a{index}.z]"),
        name if is_record(name) => "&(..)".into(),
        _ => format!("&a{index}"),
    }
}

/// A closure that spells a call's arguments for the log.
fn shown_arguments(types: &[Type], function: &table::Function) -> String {
    let is_record =
        |name: &str| types.iter().any(|item| matches!(item.kind, Kind::Record(_)) && item.name == name);
    let parameters = function.parameters.iter().flatten().filter(|_| function.built).enumerate();
    let shown = parameters.map(|(index, parameter)| shown_argument(index, parameter, is_record));
    format!("move || entry::list(&[{}])", shown.collect::<Vec<_>>().join(", "))
}

/// HIP's entry points, and `address_of`, which finds one by name.
///
/// Each forwards to `api::NAME` through `entry::{status, per_thread, value}`.
pub fn exports() -> String {
    let (functions, types) = (HIP.functions(), HIP.types());
    let (mut out, mut addresses) = (String::new(), String::new());
    for table::Export { symbol, node, function, per_thread } in table::exports(&functions) {
        let parameters = function.parameters.iter().flatten().filter(|_| function.built).enumerate();
        let (declared, passed): (String, String) = parameters
            .map(|(index, parameter)| {
                (format!("a{index}: {}, ", rust_type(parameter.c_type)), format!("a{index}, "))
            })
            .unzip();
        let call = format!("|| api::{}({passed})", function.name);
        let named = format!("\"{symbol}\", {}", shown_arguments(&types, function));
        let body = match (function.built, function.returns) {
            (true, None) if per_thread => format!("entry::per_thread(&|| entry::status({named}, {call}))"),
            (true, None) => format!("entry::status({named}, {call})"),
            (true, Some(_)) => format!("entry::value({call})"),
            (false, None) => format!("entry::status({named}, || Err(hipErrorNotSupported))"),
            // Callers print a name without checking it.
            (false, Some("const char*")) => "c\"unknown\".into()".into(),
            (false, Some(_)) => "entry::value(Default::default)".into(),
        };
        let returns = function.returns.map_or("hipError_t".into(), rust_type);
        let returns = if returns == "()" { String::new() } else { format!("-> {returns}") };
        out += &format!("#[unsafe(no_mangle)] extern \"C\" fn {symbol}({declared}) {returns} {{ {body} }}\n");
        out += &format!("std::arch::global_asm!(\".symver {symbol},{symbol}@@{node}\");\n");
        addresses += &format!("\"{symbol}\" => {symbol} as *const (),\n");
    }
    out + "pub(crate) fn address_of(name: &str) -> Option<usize> {\n"
        + &format!("Some(match name {{\n{addresses}_ => return None }} as usize) }}\n")
}

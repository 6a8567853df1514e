//! The table as Rust. `void*` becomes an address (`usize`), and any other `T*` a `Ptr<T>`.

use crate::table::{self, Declaration, Field, Record, Type};

fn rust_type(c_type: &str) -> String {
    let c_type = c_type.trim_start_matches("const ").trim_end_matches(" const");
    let name = match c_type {
        "void" => "()",
        "void*" | "size_t" => "usize",
        "char" | "unsigned char" => "u8",
        "unsigned short" => "u16",
        "int" => "i32",
        "unsigned" => "u32",
        "long long" => "i64",
        "unsigned long long" | "unsigned long" => "u64",
        "float" => "f32",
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
            Field::Nested(nested) => {
                let member = if nested.name.is_empty() { "u" } else { nested.name };
                self::record(nested, &format!("{name}_{member}"), out);
                format!("pub r#{member}: {name}_{member},\n")
            }
        };
    }
    *out += &format!("#[repr(C)] #[derive(Clone, Copy)] pub {} {name} {{\n{fields}}}\n", record.keyword);
    *out += &format!("zero_default!({name});\n");
}

/// Every type, enum and constant.
pub fn types() -> String {
    let mut out = String::new();
    for table::Enum { name, values } in table::enums().iter().filter(|item| !item.name.is_empty()) {
        let values: String =
            values.iter().map(|(key, value)| format!("{key} = {value} c\"{key}\",\n")).collect();
        out += &format!("c_enum! {{ {name}:\n{values}}}\n");
    }
    for item in table::types() {
        match &item {
            Type::Record(fields) => record(fields, item.name(), &mut out),
            Type::Handle { name, .. } => out += &format!("handle!({name});\n"),
            Type::Alias { name, target } => out += &format!("pub type {name} = {};\n", rust_type(target)),
            Type::Callback { name, parameters } => {
                let types: Vec<_> = parameters.iter().map(|parameter| rust_type(parameter.c_type)).collect();
                out += &format!("pub type {name} = Option<extern \"C\" fn({})>;\n", types.join(", "));
            }
        }
    }
    for table::Constant { name, value, c_type } in table::constants() {
        let kind = rust_type(c_type.unwrap_or("unsigned"));
        let value = if kind.starts_with("hip") { format!("{kind}({value})") } else { value.into() };
        out += &format!("pub const {name}: {kind} = {value};\n");
    }
    out + &layouts()
}

/// `LAYOUTS`, with which a test compares the structs and enums with C's.
fn layouts() -> String {
    let mut rows = String::new();
    for item in table::types() {
        let Type::Record(Record { name, fields, .. }) = item else { continue };
        rows += &format!("(\"sizeof({name})\", size_of::<{name}>()),\n");
        for field in fields {
            if let Field::Plain(Declaration { name: field, bit_width: None, .. }) = field {
                rows +=
                    &format!("(\"offsetof({name}, {field})\", std::mem::offset_of!({name}, r#{field})),\n");
            }
        }
    }
    for table::Enum { values, .. } in table::enums().iter().filter(|item| !item.name.is_empty()) {
        rows.extend(values.iter().map(|(key, _)| format!("(\"{key}\", {key}.0 as usize),\n")));
    }
    format!(
        "/// C expressions, and their values in Rust.\npub const LAYOUTS: &[(&str, usize)] = &[\n{rows}];\n"
    )
}

/// A closure that spells a call's arguments for the log.
fn shown_arguments(function: &table::Function) -> String {
    let is_record =
        |name| table::types().iter().any(|item| matches!(item, Type::Record(_)) && item.name() == name);
    let parameters = function.parameters.iter().flatten().filter(|_| function.built).enumerate();
    let shown = parameters.map(|(index, parameter)| match parameter.c_type.trim_start_matches("const ") {
        "void*" | "hipDeviceptr_t" => format!("&(a{index} as *const u8)"),
        "dim3" => format!("&[a{index}.x, a{index}.y, a{index}.z]"),
        name if is_record(name) => "&(..)".into(),
        _ => format!("&a{index}"),
    });
    format!("move || entry::list(&[{}])", shown.collect::<Vec<_>>().join(", "))
}

/// The library's entry points, and `address_of`, which finds one by name.
///
/// Each forwards to `api::NAME` through `entry::{status, status_per_thread, value}`.
pub fn exports() -> String {
    let functions = table::functions();
    let (mut out, mut addresses) = (String::new(), String::new());
    for table::Export { symbol, node, function, per_thread } in table::exports(&functions) {
        let parameters = function.parameters.iter().flatten().filter(|_| function.built).enumerate();
        let (declared, passed): (String, String) = parameters
            .map(|(index, parameter)| {
                (format!("a{index}: {}, ", rust_type(parameter.c_type)), format!("a{index}, "))
            })
            .unzip();
        let call = format!("|| api::{}({passed})", function.name);
        let named = format!("\"{symbol}\", {}", shown_arguments(function));
        let body = match (function.built, function.returns) {
            (true, None) if per_thread => format!("entry::status_per_thread({named}, {call})"),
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

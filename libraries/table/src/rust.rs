//! A table as Rust, on top of `rosehip-library`.

use crate::{DIALECTS, Dialect, Enum, Function, Library};

/// `NOT_SUPPORTED` as `NotSupported`. A name cannot start with a digit, so such a one gets a letter before it.
fn variant(name: &str) -> String {
    let words: String =
        name.split('_').map(|word| word[..1].to_owned() + &word[1..].to_lowercase()).collect();
    if words.starts_with(|first: char| first.is_ascii_digit()) { format!("In{words}") } else { words }
}

fn definition(library: &Library, item: &Enum) -> String {
    let (mut variants, mut rows) = (String::new(), String::new());
    for value in &item.values {
        let names = DIALECTS.map(|dialect| format!("c\"{}\"", library.value_name(item, value, dialect)));
        variants += &format!("{}, ", variant(value.name));
        rows += &format!("(Self::{}, {:?}, [{}]),\n", variant(value.name), value.numbers, names.join(", "));
    }
    format!(
        "#[derive(Clone, Copy, Debug, PartialEq, Eq)] pub enum {0} {{ {variants}}}\n\
         impl rosehip_library::Enum for {0} {{ const VALUES: &[rosehip_library::Value<Self>] = &[\n{rows}]; }}\n",
        item.name
    )
}

pub fn enums(library: &Library) -> String {
    library.enums().iter().filter(|item| item.is_checked).map(|item| definition(library, item)).collect()
}

/// A parameter's type in the entry point, and how the target gets the argument `name`.
fn parameter(enums: &[Enum], function: &Function, c_type: &str, name: &str) -> (&'static str, String) {
    let read = format!("Argument::read(call, {name})?");
    match (c_type, enums.iter().find(|item| item.name == c_type)) {
        _ if c_type.ends_with('*') => ("usize", name.into()),
        (_, Some(item)) if item.is_checked => {
            ("i32", format!("crate::{c_type}::read(call, {name}).ok_or(INVALID_ENUM)?"))
        }
        ("DataType", _) => ("i32", read),
        ("Property", _) | (_, Some(_)) => ("i32", name.into()),
        ("I" | "int", _) if c_type == "int" || !function.is_wide => ("i32", format!("i64::from({name})")),
        ("I" | "long long" | "int64_t", _) => ("i64", name.into()),
        ("unsigned", _) => ("u32", name.into()),
        ("unsigned long long" | "uint64_t", _) => ("u64", name.into()),
        ("size_t" | "Stream", _) => ("usize", name.into()),
        ("float", _) => ("f32", name.into()),
        ("double", _) => ("f64", name.into()),
        _ => ("usize", read),
    }
}

fn entry_point(library: &Library, enums: &[Enum], function: &Function) -> String {
    let Function { family, dialect, precision, is_wide, .. } = *function;
    let parameters = family.parameters.iter().filter(|_| family.target.is_some()).enumerate();
    let (declared, passed): (String, String) = parameters
        .map(|(index, (c_type, name))| {
            let (rust_type, argument) = parameter(enums, function, c_type, &format!("a{index}"));
            (
                format!("a{index}: {rust_type}, "),
                if name.starts_with('_') { String::new() } else { argument + ", " },
            )
        })
        .unzip();
    let body = match family.target.map(|target| target.strip_suffix(')').ok_or(target)) {
        Some(Ok(with_leading)) => format!("{with_leading}, {passed})"),
        Some(Err(target)) => format!("{target}({passed})"),
        None => format!("Err(Status::{})", library.unsupported),
    };
    let (returns, wrapper) = if family.returns.is_some() { ("usize", "value") } else { ("i32", "status") };
    let prefix = if dialect == Dialect::Cuda { "rosehip_" } else { "" };
    format!(
        "#[unsafe(no_mangle)] #[allow(unused_variables)] extern \"C\" fn {prefix}{}{}({declared}) -> {returns} {{\n\
         let call = Call {{ dialect: Dialect::{dialect:?}, precision: {precision}, is_wide: {is_wide} }};\n\
         {wrapper}(call, &|| {body}) }}\n",
        function.name,
        function.suffix(),
    )
}

/// The entry points. The crate defines `status` and `value`, which run their bodies, and `INVALID_ENUM`.
pub fn exports(library: &Library) -> String {
    let (enums, families) = (library.enums(), library.families());
    let functions = DIALECTS.into_iter().flat_map(|dialect| library.functions(&families, dialect));
    functions.map(|function| entry_point(library, &enums, &function)).collect()
}

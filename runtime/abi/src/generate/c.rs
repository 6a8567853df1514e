//! The table as C.

use crate::table::{self, Declaration, Field, Record, Type};

fn declaration(item: &Declaration) -> String {
    let mut text = format!("{} {}", item.c_type, item.name);
    text.extend(item.array_length.map(|length| format!("[{length}]")));
    text.extend(item.bit_width.map(|width| format!(" : {width}")));
    text.extend(item.default.map(|value| format!(" ROSEHIP_DEFAULT({value})")));
    text
}

fn parameters(list: &[Declaration]) -> String {
    if list.is_empty() { "void".into() } else { list.iter().map(declaration).collect::<Vec<_>>().join(", ") }
}

fn fields(record: &Record, depth: usize) -> String {
    let indent = "  ".repeat(depth);
    let lines = record.fields.iter().map(|field| match field {
        Field::Plain(field) => format!("{indent}{};\n", declaration(field)),
        Field::Nested(nested) => {
            let extension = if nested.name.is_empty() { "__extension__ " } else { "" };
            let body = fields(nested, depth + 1);
            format!("{indent}{extension}{} {{\n{body}{indent}}} {};\n", nested.keyword, nested.name)
        }
    });
    lines.chain(record.members_macro.map(|name| format!("{indent}{name}\n"))).collect()
}

/// Constants, enums, types and prototypes.
pub fn api() -> String {
    let mut out = String::new();
    for table::Constant { name, value, c_type } in table::constants() {
        let value = c_type.map_or(value.into(), |c_type| format!("(({c_type}){value})"));
        out += &format!("#define {name} {value}\n");
    }
    for (name, target) in table::renames() {
        out += &format!("#define {name} {target}\n");
    }
    for table::Enum { name, values } in table::enums() {
        let values: Vec<_> = values.iter().map(|(key, value)| format!("  {key} = {value}")).collect();
        let keyword = if name.is_empty() { "enum" } else { "typedef enum" };
        out += &format!("\n{keyword} {name} {{\n{}\n}} {name};\n", values.join(",\n"));
    }
    for item in table::types() {
        out += &match item {
            Type::Record(record) => {
                format!("\ntypedef {} {1} {{\n{2}}} {1};\n", record.keyword, record.name, fields(&record, 1))
            }
            Type::Handle { name, tag, constant } => {
                format!("typedef {}struct {tag}* {name};\n", if constant { "const " } else { "" })
            }
            Type::Alias { name, target } => format!("typedef {target} {name};\n"),
            Type::Callback { name, parameters: list } => {
                format!("typedef void (*{name})({});\n", parameters(&list))
            }
        };
    }
    out += "\n#ifdef __cplusplus\nextern \"C\" {\n#endif\n#pragma GCC visibility push(default)\n";
    let functions = table::functions();
    let mut per_thread = String::new();
    for table::Export { symbol, function, per_thread: is_per_thread, .. } in table::exports(&functions) {
        // Compilers emit their own declarations of the registration calls.
        let internal = symbol.starts_with("__hipRegister") || symbol.starts_with("__hipUnregister");
        let declared = (symbol == function.name || is_per_thread) && !internal;
        if let Some(list) = function.parameters.as_ref().filter(|_| declared) {
            out += &format!("{} {symbol}({});\n", function.returns.unwrap_or("hipError_t"), parameters(list));
        }
        if is_per_thread {
            per_thread += &format!("#define {} {symbol}\n", function.name);
        }
    }
    out + "#pragma GCC visibility pop\n#ifdef __cplusplus\n}\n#endif\n"
        + "\n#if defined(HIP_API_PER_THREAD_DEFAULT_STREAM) || defined(CUDA_API_PER_THREAD_DEFAULT_STREAM)\n"
        + &per_thread
        + "#endif\n"
}

/// A macro for each of CUDA's runtime names.
pub fn cuda_names() -> String {
    let mut names: Vec<_> = table::constants().iter().map(|constant| constant.name).collect();
    names.extend(table::renames().iter().map(|rename| rename.0));
    names.extend(table::types().iter().map(Type::name));
    names.extend(table::functions().iter().filter(|item| item.parameters.is_some()).map(|item| item.name));
    for item in table::enums() {
        names.extend(item.values.iter().map(|value| value.0).chain([item.name]));
    }
    let respelled = |cuda: &str, hip: &str| -> Vec<_> {
        names.iter().filter_map(|name| Some((format!("{cuda}{}", name.strip_prefix(hip)?), *name))).collect()
    };
    let mut macros = std::collections::BTreeMap::from_iter(respelled("cuda", "hip"));
    for line in table::lines(include_str!("../../table/cuda.api")) {
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["skip", ref patterns @ ..] => macros.retain(|_, hip| {
                !patterns
                    .iter()
                    .any(|pattern| pattern.strip_suffix('*').map_or(pattern == hip, |p| hip.starts_with(p)))
            }),
            ["prefix", cuda, hip] => macros.extend(respelled(cuda, hip)),
            ["name", cuda, hip] => macros.extend([(cuda.into(), hip)]),
            _ => panic!("cuda.api: cannot read `{line}`"),
        }
    }
    macros.iter().map(|(cuda, hip)| format!("#define {cuda} {hip}\n")).collect()
}

pub fn version() -> String {
    let [major, minor, patch] = crate::HIP_VERSION;
    format!(
        "#define HIP_VERSION_MAJOR {major}\n#define HIP_VERSION_MINOR {minor}\n#define HIP_VERSION_PATCH {patch}\n\
         #define HIP_VERSION_GITHASH \"rosehip\"\n#define HIP_VERSION_BUILD_ID 0\n\
         #define HIP_VERSION_BUILD_NAME \"\"\n#define HIP_VERSION {}\n",
        crate::HIP_VERSION_NUMBER
    )
}

//! The table as C.

use crate::table::{self, Declaration, Field, Function, HIP, Interface, Kind, Record, Twin, Type};
use std::collections::{BTreeMap, BTreeSet};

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
        Field::Nested { name, tag, record } => {
            let extension = if name.is_empty() { "__extension__ " } else { "" };
            let body = fields(record, depth + 1);
            format!("{indent}{extension}{} {tag} {{\n{body}{indent}}} {name};\n", record.keyword)
        }
    });
    lines.chain(record.members_macro.map(|name| format!("{indent}{name}\n"))).collect()
}

fn definition(item: &Type) -> String {
    let (name, names) = (item.name, item.names().collect::<Vec<_>>().join(", "));
    match &item.kind {
        Kind::Enum(values) => {
            let values: Vec<_> = values.iter().map(|it| format!("  {} = {}", it.name, it.value)).collect();
            let keyword = if name.is_empty() { "enum" } else { "typedef enum" };
            format!("\n{keyword} {name} {{\n{}\n}} {names};\n", values.join(",\n"))
        }
        Kind::Record(record) => {
            format!("\ntypedef {} {name} {{\n{}}} {names};\n", record.keyword, fields(record, 1))
        }
        Kind::Handle { tag, constant } => {
            format!("typedef {}struct {tag}* {name};\n", if *constant { "const " } else { "" })
        }
        Kind::Alias(target) => format!("typedef {target} {name};\n"),
        Kind::Callback { parameters: list, returns } => {
            format!("typedef {returns} (*{name})({});\n", parameters(list))
        }
    }
}

fn macros(interface: &Interface) -> String {
    let constants = interface.constants().into_iter().map(|table::Constant { name, value, c_type }| {
        (name, c_type.map_or(value.into(), |c_type| format!("(({c_type}){value})")))
    });
    let renames = interface.renames().into_iter().map(|(name, target)| (name, target.into()));
    constants.chain(renames).map(|(name, value)| format!("#define {name} {value}\n")).collect()
}

/// Wraps the declarations of a library's functions.
fn linked(declarations: &str) -> String {
    format!(
        "\n#ifdef __cplusplus\nextern \"C\" {{\n#endif\n#pragma GCC visibility push(default)\n{declarations}\
         #pragma GCC visibility pop\n#ifdef __cplusplus\n}}\n#endif\n"
    )
}

/// HIP's constants, enums, types and prototypes.
pub fn api() -> String {
    let functions = HIP.functions();
    let (mut prototypes, mut per_thread) = (String::new(), String::new());
    for table::Export { symbol, function, per_thread: is_per_thread, .. } in table::exports(&functions) {
        // Compilers emit their own declarations of the registration calls.
        let internal = symbol.starts_with("__hipRegister") || symbol.starts_with("__hipUnregister");
        let declared = (symbol == function.name || is_per_thread) && !internal;
        if let Some(list) = function.parameters.as_ref().filter(|_| declared) {
            prototypes +=
                &format!("{} {symbol}({});\n", function.returns.unwrap_or(HIP.status), parameters(list));
        }
        if is_per_thread {
            per_thread += &format!("#define {} {symbol}\n", function.name);
        }
    }
    macros(&HIP)
        + &HIP.types().iter().map(definition).collect::<String>()
        + &linked(&prototypes)
        + "\n#if defined(HIP_API_PER_THREAD_DEFAULT_STREAM) || defined(CUDA_API_PER_THREAD_DEFAULT_STREAM)\n"
        + &per_thread
        + "#endif\n"
}

/// In HIP source, CUDA's handles and its runtime's status are HIP's own types. HIP's streams can then be given to
/// libraries that were written for CUDA.
fn definition_for_hip(item: &Type, hip_types: &[Type]) -> Option<String> {
    match (&item.kind, item.twin) {
        (Kind::Handle { tag, .. }, Some(Twin::Same(twin))) => {
            let Kind::Handle { tag: hip_tag, .. } = hip_types.iter().find(|it| it.name == twin)?.kind else {
                return None;
            };
            Some(format!("#define {tag} {hip_tag}\n{}", definition(item)))
        }
        (Kind::Enum(values), _) if item.name == "cudaError" => {
            let names = item.names().map(|name| format!("#define {name} hipError_t\n"));
            Some(
                names
                    .chain(
                        values
                            .iter()
                            .map(|it| format!("#define {} __ROSEHIP_ERROR({})\n", it.name, it.value)),
                    )
                    .collect(),
            )
        }
        _ => None,
    }
}

fn cuda_prototype(interface: &Interface, function: &Function, name: &str) -> String {
    let symbol = if function.per_thread_version.is_some() { "PER_THREAD_SYMBOL" } else { "SYMBOL" };
    let (returns, list) = (function.returns.unwrap_or(interface.status), function.parameters.as_deref());
    format!(
        "{returns} {name}({}) __ROSEHIP_{symbol}({});\n",
        parameters(list.unwrap_or_default()),
        function.name
    )
}

/// The constants, enums, types and prototypes of one of CUDA's interfaces.
pub fn cuda_api(interface: &Interface) -> String {
    let (mut out, hip_types) = (macros(interface), HIP.types());
    for item in interface.types() {
        out += &match definition_for_hip(&item, &hip_types) {
            Some(for_hip) => {
                format!("#ifdef __ROSEHIP_CUDA__\n{}#else\n{for_hip}#endif\n", definition(&item))
            }
            None => definition(&item),
        };
    }
    let functions = interface.functions();
    let prototypes: String = functions.iter().map(|it| cuda_prototype(interface, it, it.name)).collect();
    let overloads: String =
        functions.iter().filter_map(|it| Some(cuda_prototype(interface, it, it.overloads?))).collect();
    out + &linked(&format!("{prototypes}#ifdef __cplusplus\nextern \"C++\" {{\n{overloads}}}\n#endif\n"))
}

/// The type of a pointer to each function of the driver API, with and without its version.
pub fn cuda_function_pointers() -> String {
    let (mut out, mut seen) = (String::new(), BTreeSet::new());
    for function in table::CUDA_DRIVER.functions().iter().filter(|it| !it.version.is_empty()) {
        let list = parameters(function.parameters.as_deref().unwrap_or_default());
        let versioned = format!("{}_v{}", super::cuda::base_name(function.name), function.version);
        for name in [function.name.into(), versioned].into_iter().filter(|name| seen.insert(name.clone())) {
            out += &format!("typedef CUresult (*PFN_{name})({list});\n");
        }
    }
    out
}

/// A header that was written with HIP's names, with those of CUDA's runtime in their place.
pub fn respelled_for_cuda(text: &str) -> String {
    let mut twins = BTreeMap::new();
    for item in table::CUDA_RUNTIME.types() {
        if let Some(Twin::Same(hip) | Twin::Converted(hip)) = item.twin {
            twins.entry(hip).or_insert(item.names().last().unwrap_or(item.name));
        }
    }
    let is_in_name = |letter: char| letter.is_alphanumeric() || letter == '_';
    let respell = |piece: &str| {
        let (name, separator) = piece.split_at(piece.trim_end_matches(|letter| !is_in_name(letter)).len());
        match (twins.get(name), name.strip_prefix("hip")) {
            (Some(twin), _) => format!("{twin}{separator}"),
            (None, Some(rest)) if rest.starts_with(char::is_uppercase) => format!("cuda{rest}{separator}"),
            _ => piece.into(),
        }
    };
    text.split_inclusive(|letter| !is_in_name(letter)).map(respell).collect()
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

//! A table as C.

use crate::{Dialect, Enum, Function, Library, Value, base_type, snake_case};

/// `T` for each precision, in each dialect.
const NUMBERS: [[&str; 3]; 5] = [
    ["float"; 3],
    ["double"; 3],
    ["cuComplex", "hipComplex", "rocblas_float_complex"],
    ["cuDoubleComplex", "hipDoubleComplex", "rocblas_double_complex"],
    ["__half", "hipblasHalf", "rocblas_half"],
];

/// The tag and the name of one of the library's own types.
fn own_type(library: &Library, enums: &[Enum], name: &str, dialect: Dialect) -> [String; 2] {
    let prefix = library.prefix(dialect);
    if dialect == Dialect::Rocm {
        let name =
            enums.iter().find(|item| item.name == name).map_or(snake_case(name), |it| it.rocm_name.into());
        return [format!("{prefix}_{name}_"), format!("{prefix}_{name}")];
    }
    let name = if name == "Status" { library.status } else { name };
    [format!("{prefix}{name}"), format!("{prefix}{name}_t")]
}

fn c_type(library: &Library, enums: &[Enum], function: &Function, written: &str) -> String {
    let (base, dialect) = (base_type(written), function.dialect as usize);
    let of_runtime =
        |cuda: &str, hip: &str| if function.dialect == Dialect::Cuda { cuda } else { hip }.into();
    let spelled: String = match base {
        "T" => NUMBERS[function.precision][dialect].into(),
        "R" => NUMBERS[function.precision % 2][dialect].into(),
        "I" => if function.is_wide { "int64_t" } else { "int" }.into(),
        "Stream" => of_runtime("cudaStream_t", "hipStream_t"),
        "DataType" => of_runtime("cudaDataType", "hipDataType"),
        "Property" => of_runtime("libraryPropertyType", "hipLibraryPropertyType"),
        own if own.starts_with(char::is_uppercase) => {
            own_type(library, enums, own, function.dialect)[1].clone()
        }
        _ => base.into(),
    };
    written.replacen(base, &spelled, 1)
}

fn definition(library: &Library, enums: &[Enum], item: &Enum, dialect: Dialect) -> Option<String> {
    let value = |value: &Value| {
        Some(format!("  {} = {}", library.value_name(item, value, dialect), value.numbers[dialect as usize]?))
    };
    let values = item.values.iter().filter_map(value).reduce(|list, next| list + ",\n" + &next)?;
    let [tag, name] = own_type(library, enums, item.name, dialect);
    Some(format!("typedef enum {tag} {{\n{values}\n}} {name};\n\n"))
}

fn prototype(library: &Library, enums: &[Enum], function: &Function) -> String {
    let (family, name, suffix) = (function.family, &function.name, function.suffix());
    let spell = |written| c_type(library, enums, function, written);
    let parameters = family
        .parameters
        .iter()
        .map(|(written, name)| format!("{} {}", spell(written), name.trim_start_matches('_')));
    let list = parameters.reduce(|list, next| list + ", " + &next).unwrap_or("void".into());
    let declared = format!("{} {name}{suffix}({list})", spell(family.returns.unwrap_or("Status")));
    if function.dialect != Dialect::Cuda {
        return declared + ";\n";
    }
    let second_name =
        family.attributes.contains(&"v2").then(|| format!("#define {name}_v2{suffix} {name}{suffix}\n"));
    format!("{declared} __ROSEHIP_SYMBOL({name}{suffix});\n{}", second_name.unwrap_or_default())
}

/// The enums and prototypes. The header that includes them has declared the handles.
pub fn declarations(library: &Library, dialect: Dialect) -> String {
    let (enums, families) = (library.enums(), library.families());
    let definitions: String =
        enums.iter().filter_map(|item| definition(library, &enums, item, dialect)).collect();
    let prototypes: String =
        library.functions(&families, dialect).iter().map(|it| prototype(library, &enums, it)).collect();
    format!(
        "{definitions}#ifdef __cplusplus\nextern \"C\" {{\n#endif\n#pragma GCC visibility push(default)\n{prototypes}\
         #pragma GCC visibility pop\n#ifdef __cplusplus\n}}\n#endif\n"
    )
}

//! The entry points of CUDA's interfaces, and the conversions that they need, as Rust for `rosehip-capi`.

use super::rust::{rust_type, shown_argument};
use crate::table::{self, Declaration, Function, HIP, Interface, Kind, Twin, Type};

/// A name without the `_v2` or the like that tells its forms apart.
pub(super) fn base_name(name: &str) -> &str {
    name.rsplit_once("_v").filter(|(_, number)| number.parse::<u32>().is_ok()).map_or(name, |parts| parts.0)
}

/// The type that `name` is in Rust.
fn resolve<'a>(types: &'a [Type], name: &str) -> Option<&'a Type> {
    let item = types.iter().find(|item| item.names().any(|it| it == name))?;
    match (item.twin, &item.kind) {
        (Some(Twin::Same(twin)), _) => resolve(types, twin),
        (None, Kind::Alias(target)) => resolve(types, target),
        _ => Some(item),
    }
}

/// How a parameter gets to one of HIP's functions, if it points to something that must be converted.
fn adapter(types: &[Type], parameter: &Declaration) -> Option<&'static str> {
    let pointee = resolve(types, parameter.c_type.trim_start_matches("const ").strip_suffix('*')?)?;
    let is_cuda_s = !pointee.name.to_lowercase().starts_with("hip")
        && !["dim3", "textureReference"].contains(&pointee.name);
    is_cuda_s.then_some(if parameter.c_type.starts_with("const ") { "input" } else { "output" })
}

fn body(types: &[Type], function: &Function, parameters: &[Declaration]) -> String {
    let target = function.target.unwrap_or(function.name);
    let every_parameter = parameters.iter().map(|parameter| parameter.name).collect();
    let (mut around, mut passed) = (Vec::new(), Vec::new());
    for argument in function.arguments.clone().unwrap_or(every_parameter) {
        passed.push(match parameters.iter().position(|parameter| parameter.name == argument) {
            None => argument.into(),
            Some(index) if function.returns.is_some() => format!("a{index}"),
            Some(index) => match adapter(types, &parameters[index]).filter(|_| target.starts_with("hip")) {
                Some(adapter) => {
                    around.push(format!("{adapter}(a{index}, |a{index}| "));
                    format!("a{index}")
                }
                None => format!("a{index}.convert()?"),
            },
        });
    }
    format!("{}{target}({}){}", around.concat(), passed.join(", "), ")".repeat(around.len()))
}

fn entry_points(types: &[Type], interface: &Interface, function: &Function) -> String {
    let name = function.name;
    let parameters = function.parameters.as_deref().filter(|_| function.built).unwrap_or_default();
    let list = |spell: &dyn Fn(usize, &Declaration) -> String| {
        parameters.iter().enumerate().map(|(index, it)| spell(index, it)).collect::<Vec<_>>().join(", ")
    };
    let is_record = |name: &str| resolve(types, name).is_some_and(|it| matches!(it.kind, Kind::Record(_)));
    let body = match (function.built, function.returns) {
        (true, None) => {
            let shown = list(&|index, it| shown_argument(index, it, is_record));
            format!("call(\"{name}\", &[{shown}], &|| {})", body(types, function, parameters))
        }
        (true, Some("cudaError_t")) => format!("Status::of(value(|| {}))", body(types, function, parameters)),
        (true, Some(_)) => format!("value(|| {})", body(types, function, parameters)),
        (false, None) => format!("refuse(\"{name}\")"),
        (false, Some(_)) => "Default::default()".into(),
    };
    let returns = rust_type(function.returns.unwrap_or(interface.status));
    let declared = list(&|index, it| format!("a{index}: {}", rust_type(it.c_type)));
    let define = |suffix: &str, body: &str| {
        format!(
            "#[unsafe(no_mangle)] extern \"C\" fn rosehip_{name}{suffix}({declared}) -> {returns} {{ {body} }}\n"
        )
    };
    let forward = format!("per_thread(&|| rosehip_{name}({}))", list(&|index, _| format!("a{index}")));
    define("", &body)
        + &function.per_thread_version.map_or(String::new(), |_| define("_per_thread", &forward))
}

/// `Convert` between a type with a `~` and its twin, both ways.
fn conversions(types: &[Type], item: &Type, twin: &str) -> String {
    let define = |from: &str, to: &str, body: &str| {
        format!("impl Convert<{to}> for {from} {{ fn convert(self) -> Result<{to}> {{ {body} }} }}\n")
    };
    let name = item.name;
    match (&item.kind, resolve(types, twin).map(|it| &it.kind)) {
        (Kind::Record(ours), Some(Kind::Record(theirs))) => {
            let shared = ours.plain_fields().map(|field| field.name).filter(|&name| {
                !name.starts_with("reserved") && theirs.plain_fields().any(|field| field.name == name)
            });
            let fields: String = shared.map(|name| format!("r#{name}: self.r#{name}.convert()?, ")).collect();
            let make = |to: &str| format!("Ok({to} {{ {fields}..Default::default() }})");
            define(name, twin, &make(twin)) + &define(twin, name, &make(name))
        }
        (Kind::Enum(values), _) => {
            let pairs: String =
                values.iter().filter_map(|it| Some(format!("({}, {}), ", it.name, it.twin?))).collect();
            let find = |from, to| {
                format!(
                    "[{pairs}].iter().find(|it| it.{from} == self).map(|it| it.{to}).ok_or(hipErrorInvalidValue)"
                )
            };
            define(name, twin, &find(0, 1)) + &define(twin, name, &find(1, 0))
        }
        _ => panic!("`{name}` cannot be converted to `{twin}`"),
    }
}

/// The entry points of all but NVRTC, the conversions, and `DRIVER_FUNCTIONS`, which lists the driver API.
pub fn exports() -> String {
    let types: Vec<_> = table::CUDA.iter().chain([&&HIP]).flat_map(|interface| interface.types()).collect();
    let mut out = String::new();
    for interface in [&table::CUDA_RUNTIME, &table::CUDA_DRIVER, &table::NVTX, &table::NVML] {
        out.extend(interface.functions().iter().map(|function| entry_points(&types, interface, function)));
    }
    for item in &types {
        if let Some(Twin::Converted(twin)) = item.twin {
            out += &conversions(&types, item, twin);
        }
    }
    let row = |function: &Function| {
        let (name, suffix) = (function.name, function.per_thread_version.map_or("", |_| "_per_thread"));
        format!(
            "DriverFunction {{ name: \"{}\", since: {}, legacy: rosehip_{name} as _, per_thread: rosehip_{name}{suffix} as _ }},\n",
            base_name(name),
            function.version.parse::<u32>().unwrap_or(0),
        )
    };
    let rows: String = table::CUDA_DRIVER.functions().iter().filter(|it| it.built).map(row).collect();
    out + &format!("pub(super) const DRIVER_FUNCTIONS: &[DriverFunction] = &[\n{rows}];\n")
}

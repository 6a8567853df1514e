//! Checks every declaration against `level_zero/ze_api.h` in the folder that `TEST_LEVEL_ZERO_INCLUDE` names.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use crate::{NAMES, NUMBERS, SIGNATURES, STRUCTURES};

/// Names that are checked only if the headers have them. Debian 12's, which are of version 1.4, do not.
const NEWER: [&str; 12] = [
    "ZE_COMMAND_LIST_FLAG_IN_ORDER",
    "ZE_COMMAND_QUEUE_FLAG_IN_ORDER",
    "ZE_EVENT_POOL_COUNTER_BASED_EXP_NAME",
    "ZE_IMMEDIATE_COMMAND_LIST_APPEND_EXP_NAME",
    "ZE_INIT_DRIVER_TYPE_FLAG_GPU",
    "ZE_RELAXED_ALLOCATION_LIMITS_EXT_NAME",
    "ZE_STRUCTURE_TYPE_INIT_DRIVER_TYPE_DESC",
    "ZE_STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXT_DESC",
    "zeCommandListHostSynchronize",
    "zeCommandListImmediateAppendCommandListsExp",
    "zeInitDrivers",
    "ze_init_driver_type_desc_t",
];

/// `Plain<T>` is a C type as the bindings spell it: one type for all handles, and integers for enums.
const PRELUDE: &str = "
#include <level_zero/ze_api.h>
#include <string_view>
#include <type_traits>
using u8 = uint8_t; using u32 = uint32_t; using u64 = uint64_t; using usize = size_t; using c_void = void;
struct Handle;
template <class T, class = void> constexpr bool opaque = std::is_class_v<T>;
template <class T> constexpr bool opaque<T, std::void_t<char[sizeof(T)]>> = false;
template <class T> struct Map { using type = std::conditional_t<std::is_enum_v<T>, u32, T>; };
template <class T> using Plain = typename Map<T>::type;
template <> struct Map<char> { using type = u8; };
template <class T> struct Map<T*> { using type = std::conditional_t<opaque<T>, Handle, Plain<T>*>; };
template <class... T> struct Map<ze_result_t(T...)> { using type = void(Plain<T>...); };
";

fn in_cxx(kind: &str) -> String {
    match (kind.strip_prefix("*mut "), kind.strip_prefix("*const ")) {
        (Some(pointee), _) => format!("{}*", in_cxx(pointee)),
        (_, Some(pointee)) => format!("{} const*", in_cxx(pointee)),
        _ => kind.into(),
    }
}

#[test]
fn the_bindings_agree_with_the_headers() {
    let include = PathBuf::from(env::var_os("TEST_LEVEL_ZERO_INCLUDE").unwrap_or("/usr/include".into()));
    let header = fs::read_to_string(include.join("level_zero/ze_api.h")).expect("run `cargo xtask test`");
    let mut source = PRELUDE.to_owned();
    let mut claim = |name: &str, condition: String| {
        if header.contains(name) || !NEWER.contains(&name) {
            source += &format!("static_assert({condition});\n");
        }
    };
    for (name, value) in NUMBERS {
        claim(name, format!("{name} == {value}"));
    }
    for (name, text) in NAMES {
        claim(name, format!("std::string_view({name}) == {text:?}"));
    }
    for (name, size, fields) in STRUCTURES {
        claim(name, format!("sizeof({name}) == {size}"));
        for (field, offset, size) in *fields {
            let field = field.trim_start_matches("r#");
            claim(
                name,
                format!("offsetof({name}, {field}) == {offset} && sizeof({name}::{field}) == {size}"),
            );
        }
    }
    for (name, parameters) in SIGNATURES {
        let parameters: Vec<_> = parameters.iter().map(|kind| in_cxx(kind)).collect();
        claim(name, format!("std::is_same_v<Plain<decltype({name})>, void({})>", parameters.join(", ")));
    }
    let file = tempfile::Builder::new().suffix(".cpp").tempfile().unwrap();
    fs::write(&file, source).unwrap();
    let mut compiler = Command::new("c++");
    compiler.args(["-std=c++17", "-fsyntax-only", "-I"]).arg(include).arg(file.path());
    assert!(compiler.status().unwrap().success());
}

//! The IR as text, which `docs/compiler.md` describes. Parsing what was printed gives the same program.

mod names;
mod parse;
mod print;

pub use parse::{ParseError, parse};
pub use print::{instruction, print};

use crate::ir::{Space, Type};

const TYPES: [(&str, Type); 11] = [
    ("bool", Type::Bool),
    ("i8", Type::I8),
    ("i16", Type::I16),
    ("i32", Type::I32),
    ("i64", Type::I64),
    ("f32", Type::F32),
    ("f64", Type::F64),
    ("ptr", Type::Pointer(Space::Generic)),
    ("ptr.global", Type::Pointer(Space::Global)),
    ("ptr.shared", Type::Pointer(Space::Shared)),
    ("ptr.private", Type::Pointer(Space::Private)),
];

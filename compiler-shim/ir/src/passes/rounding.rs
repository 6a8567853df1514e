//! Arithmetic with a stated rounding direction, for devices that only round to nearest.

use crate::Target;
use crate::ir::{Arithmetic, Builder, Library, Rounding, Value};

/// The operation rounded to nearest, and never fused with another.
pub fn nearest(b: &Builder, op: Arithmetic, args: &[Value]) -> Value {
    match op {
        Arithmetic::Add => b.fadd(args[0], args[1]),
        Arithmetic::Sub => b.fsub(args[0], args[1]),
        Arithmetic::Mul => b.fmul(args[0], args[1]),
        Arithmetic::Div => b.fdiv(args[0], args[1]),
        Arithmetic::Sqrt => b.library(Library::sqrt, args),
        Arithmetic::Fma => b.library(Library::fma, args),
    }
}

pub fn expand(
    b: &Builder,
    _target: &Target,
    op: Arithmetic,
    direction: Rounding,
    args: &[Value],
) -> Option<Value> {
    (direction == Rounding::Nearest).then(|| nearest(b, op, args))
}

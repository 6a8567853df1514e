//! The maths library, AMD's float instructions and LLVM's float intrinsics, which mostly share their names.

use std::f64::consts::{LN_2, LOG2_10, LOG2_E, LOG10_2, TAU};

use super::super::arithmetic::Component;
use super::super::library::function_named;
use super::super::types::Scalar;
use super::{Call, FunctionReader, one};
use crate::Result;
use crate::ir::{Convert, Library, POINTER, Rounding, Type, Value, Values};

impl FunctionReader<'_> {
    pub(super) fn maths_call(&mut self, call: Call) -> Result<Option<Values>> {
        let (function, exact) =
            (call.words.get(1).copied().unwrap_or_default(), !call.words.contains(&"native"));
        match *call.words {
            ["ocml", op, mode, ty] if let Some(mode) = rounding(mode) => {
                return self.own_import(&format!("{op}_{}_{ty}", mode.1), call.operands);
            }
            ["ocml", "frexp" | "modf" | "remquo" | "sincos" | "sincospi", "f32" | "f64"] => {
                return self.with_output(function, call);
            }
            ["ocml" | "amdgcn" | "llvm", ..] if !call.operands.is_empty() => {}
            _ => return Ok(None),
        }
        // Intrinsics that return nothing, or several things, are not maths.
        let Ok(result) = self.scalar(call.ty) else { return Ok(None) };
        let rows = self.rows(call.operands)?;
        let component = |row: &Vec<Component>| match *call.words {
            ["ocml", name, _, from] if let Some((mode, _)) = name.strip_prefix("cvt").and_then(rounding) => {
                self.convert_toward(mode, row[0], from.starts_with('s'), result)
            }
            _ if !is_float(row[0].scalar) => None,
            ["amdgcn", ref name @ ..] => {
                self.float_instruction(name, row).or_else(|| self.instruction_of_amd(function, row))
            }
            _ if exact => self.exact(function, row, result),
            _ => self.approximate(call.words.get(2)?, row),
        };
        Ok(rows.iter().map(component).collect())
    }

    fn exact(&self, name: &str, row: &[Component], result: Scalar) -> Option<Value> {
        let (b, scalar) = (self.b, row[0].scalar);
        let floats = || row.iter().map(|&operand| self.float(operand, scalar));
        let x = || self.float(row[0], scalar);
        let magnitude = || b.library(Library::fabs, &[x()]);
        let length = || floats().reduce(|sum, next| b.library(Library::hypot, &[sum, next]));
        let to_int =
            |value| b.convert(Convert::FloatToInt { signed: true }, value, Type::int(result.bits().max(32)));
        let function = match name {
            "isnan" => return Some(self.is_nan(x())),
            "isinf" => return Some(b.feq(magnitude(), f64::INFINITY)),
            "isfinite" => return Some(b.flt(magnitude(), f64::INFINITY)),
            "signbit" => return Some(b.slt(b.cast(row[0].value, Type::int(scalar.bits())), 0)),
            "lround" | "llround" => return Some(to_int(b.library(Library::round, &[x()]))),
            "lrint" | "llrint" => return Some(to_int(b.library(Library::rint, &[x()]))),
            "len3" | "len4" => return Some(self.round_to(length()?, scalar)),
            "rhypot" | "rlen3" | "rlen4" => return Some(self.round_to(self.reciprocal(length()?), scalar)),
            "rcbrt" => return Some(self.round_to(self.reciprocal(b.library(Library::cbrt, &[x()])), scalar)),
            "scalb" => {
                let exponent = b.convert(Convert::FloatToInt { signed: true }, floats().nth(1)?, Type::I32);
                return Some(self.round_to(b.library(Library::ldexp, &[x(), exponent]), scalar));
            }
            "nearbyint" | "roundeven" => Library::rint,
            "scalbn" => Library::ldexp,
            "powi" => Library::pown,
            "minnum" => Library::fmin,
            "maxnum" => Library::fmax,
            "fmuladd" => Library::fma,
            _ => function_named(name)?,
        };
        self.float_function(function, row)
    }

    /// One of `__ocml_native_*`, from the approximate functions that we have.
    fn approximate(&self, name: &str, row: &[Component]) -> Option<Value> {
        let (b, &[x @ Component { scalar: Scalar::F32, .. }]) = (self.b, row) else { return None };
        let exp2 = |scale| b.library(Library::native_exp2, &[b.fmul(x.value, scale)]);
        let log2 = |scale| b.fmul(b.library(Library::native_log2, &[x.value]), scale);
        match name {
            "exp" => Some(exp2(LOG2_E)),
            "exp10" => Some(exp2(LOG2_10)),
            "log" => Some(log2(LN_2)),
            "log10" => Some(log2(LOG10_2)),
            "recip" => Some(self.reciprocal(x.value)),
            _ => self.float_function(function_named(&format!("native_{name}"))?, row),
        }
    }

    fn instruction_of_amd(&self, name: &str, row: &[Component]) -> Option<Value> {
        let (b, scalar) = (self.b, row[0].scalar);
        let x = self.float(row[0], scalar);
        let (quick, exact, argument) = match name {
            "ldexp" => return self.float_function(Library::ldexp, row),
            "rcp" => return Some(self.round_to(self.reciprocal(x), scalar)),
            "rsq" => (Library::native_rsqrt, Library::rsqrt, x),
            "sqrt" => (Library::native_sqrt, Library::sqrt, x),
            "exp2" => (Library::native_exp2, Library::exp2, x),
            "log" => (Library::native_log2, Library::log2, x),
            // These take whole turns.
            "sin" => (Library::native_sin, Library::sin, b.fmul(x, TAU)),
            "cos" => (Library::native_cos, Library::cos, b.fmul(x, TAU)),
            _ => return None,
        };
        Some(self.round_to(b.library(if scalar == Scalar::F64 { exact } else { quick }, &[argument]), scalar))
    }

    fn reciprocal(&self, x: Value) -> Value {
        let one = if self.b.type_of(x) == Type::F32 { 1_f32.to_bits().into() } else { 1_f64.to_bits() };
        self.b.fdiv(Value::Const(self.b.type_of(x), one), x)
    }

    /// A function that stores a second result through its last operand.
    fn with_output(&mut self, name: &str, call: Call) -> Result<Option<Values>> {
        let b = self.b;
        let Some((&output, inputs)) = call.operands.split_last() else { return Ok(None) };
        let (output, rows) = (self.value(output, POINTER)?, self.rows(inputs)?);
        let results = match (name, rows.first().map(Vec::as_slice)) {
            ("sincospi", Some(row)) => [Library::sinpi, Library::cospi]
                .into_iter()
                .map(|part| self.float_function(part, row))
                .collect(),
            ("remquo", Some(&[x, y])) => Some(self.remquo(self.float(x, x.scalar), self.float(y, x.scalar))),
            (_, row) => row.and_then(|row| self.float_intrinsic(name, row)),
        };
        Ok(results.map(|results| {
            b.store(output, results[1]);
            one(results[0])
        }))
    }

    /// The remainder, and the quotient's sign and low seven bits.
    fn remquo(&self, x: Value, y: Value) -> Values {
        let b = self.b;
        let [dividend, divisor] = [x, y].map(|value| b.library(Library::fabs, &[value]));
        let reduced = b.library(Library::fmod, &[dividend, b.fmul(divisor, 128)]);
        let rest = b.library(Library::remainder, &[reduced, divisor]);
        let whole = b.library(Library::rint, &[b.fsub(b.fdiv(reduced, divisor), b.fdiv(rest, divisor))]);
        let low = b.and(b.convert(Convert::FloatToInt { signed: true }, whole, Type::I32), 127);
        let quotient = b.select(b.xor(b.flt(x, 0), b.flt(y, 0)), b.neg(low), low);
        [b.library(Library::remainder, &[x, y]), quotient].into_iter().collect()
    }

    /// Converts to the nearest float, then takes one step if that lies on the wrong side of `x`.
    pub fn convert_toward(
        &self,
        mode: Rounding,
        x: Component,
        signed: bool,
        result: Scalar,
    ) -> Option<Value> {
        let (b, ty) = (self.b, x.scalar.ty());
        let (nearest, above, below) = match (x.scalar, result) {
            (Scalar::F32 | Scalar::F64, _) if is_float(result) => {
                let value = self.round_to(x.value, result);
                let back = self.float(Component { value, scalar: result }, x.scalar);
                (value, b.flt(x.value, back), b.flt(back, x.value))
            }
            (Scalar::Int(32 | 64), Scalar::F32 | Scalar::F64) => {
                let value = b.convert(Convert::IntToFloat { signed }, x.value, result.ty());
                let back = b.convert(Convert::FloatToInt { signed }, value, ty);
                let less = |x, y| if signed { b.slt(x, y) } else { b.ult(x, y) };
                // The way back saturates, which hides that the largest integer was rounded up.
                let past_largest = b.feq(value, 2_f64.powi(ty.bits() as i32 - i32::from(signed)));
                (value, b.or(less(x.value, back), past_largest), less(back, x.value))
            }
            _ => return None,
        };
        let bits = b.cast(nearest, Type::int(result.bits()));
        let negative = b.slt(bits, 0);
        let (too_large, too_small) = (b.select(negative, below, above), b.select(negative, above, below));
        let outward = match mode {
            Rounding::Nearest => return Some(nearest),
            Rounding::Zero => Value::FALSE,
            Rounding::Up => b.not(negative),
            Rounding::Down => negative,
        };
        let stepped = b.select(outward, b.add(bits, 1), b.sub(bits, 1));
        Some(b.select(b.select(outward, too_small, too_large), stepped, bits))
    }
}

pub(super) fn is_float(scalar: Scalar) -> bool {
    matches!(scalar, Scalar::Narrow(_) | Scalar::F32 | Scalar::F64)
}

/// A rounding direction by OpenCL's name, with our imports' name for it.
fn rounding(name: &str) -> Option<(Rounding, &'static str)> {
    Some(match name {
        "rte" => (Rounding::Nearest, "rn"),
        "rtz" => (Rounding::Zero, "rz"),
        "rtp" => (Rounding::Up, "ru"),
        "rtn" => (Rounding::Down, "rd"),
        _ => return None,
    })
}

//! Reads the LLVM intrinsics that arrive as functions named `spirv.llvm_*`, because SPIR-V has nothing like them.

use super::Id;
use super::arithmetic::Component;
use super::function::{FunctionReader, one};
use crate::Result;
use crate::ir::{Intrinsic, Library, Op, POINTER, Type, Value, Values};

impl FunctionReader<'_> {
    pub fn llvm_intrinsic(&mut self, name: &str, operands: &[Id]) -> Result<Option<Values>> {
        let Some(name) =
            name.strip_prefix("spirv.llvm_").and_then(|name| name.split('_').next().map(|stem| (stem, name)))
        else {
            return Ok(None);
        };
        let (b, (stem, name)) = (self.b, name);
        if stem == "readcyclecounter" {
            return Ok(Some(one(b.emit(Op::Intrinsic(Intrinsic::Clock), Type::I64, &[]))));
        }
        if let ("memset", &[to, byte, size, _, ref stated @ ..]) = (stem, operands) {
            let args = [self.value(to, POINTER)?, self.value(byte, Type::I8)?, self.value(size, Type::I64)?];
            let stated = stated.first().and_then(|&align| self.source.index.integer(align));
            let align =
                stated.filter(|align| align.is_power_of_two()).map_or(1, |align| align.min(16) as u32);
            b.effect(Op::FillMemory { align }, &args);
            return Ok(Some(Values::new()));
        }
        let rows = self.rows(operands)?;
        let results: Option<Vec<Values>> = (rows.iter())
            .map(|row| match name.contains("_with_overflow_") {
                true => self.with_overflow(stem, row),
                false => self.funnel_shift(stem, row).or_else(|| self.float_intrinsic(stem, row)),
            })
            .collect();
        // A struct of vectors holds all the first results, then all the second.
        Ok(results.filter(|results| !results.is_empty()).map(|results| {
            (0..results[0].len()).flat_map(|field| results.iter().map(move |result| result[field])).collect()
        }))
    }

    fn funnel_shift(&self, stem: &str, row: &[Component]) -> Option<Values> {
        let intrinsic = match (stem, row) {
            ("fshl", [_, _, _]) => Intrinsic::FunnelLeft,
            ("fshr", [_, _, _]) => Intrinsic::FunnelRight,
            _ => return None,
        };
        let ty = full_width(row[0])?;
        let args: Values = row.iter().map(|operand| self.b.cast(operand.value, ty)).collect();
        Some(one(self.b.emit(Op::Intrinsic(intrinsic), ty, &args)))
    }

    fn with_overflow(&self, stem: &str, row: &[Component]) -> Option<Values> {
        let (b, &[x, y]) = (self.b, row) else { return None };
        // At the top of its register, an integer of any width overflows when the register does.
        let (bits, ty) = (x.scalar.bits(), Type::int(x.scalar.bits()));
        let spare = i64::from(ty.bits() - bits);
        let raised = |operand: Component| b.shl(b.cast(operand.value, ty), spare);
        let y = if stem.ends_with("mul") { self.int(y, bits, stem == "smul") } else { raised(y) };
        let x = raised(x);
        let (sum, difference, product) = (b.add(x, y), b.sub(x, y), b.mul(x, y));
        let [result, overflows] = match stem {
            "uadd" => [sum, b.ult(sum, x)],
            "usub" => [difference, b.ult(x, y)],
            "umul" => [product, b.ne(b.library(Library::u_mul_hi, &[x, y]), 0)],
            "sadd" => [sum, b.slt(b.and(b.xor(sum, x), b.xor(sum, y)), 0)],
            "ssub" => [difference, b.slt(b.and(b.xor(x, y), b.xor(difference, x)), 0)],
            "smul" => [
                product,
                b.ne(b.library(Library::s_mul_hi, &[x, y]), b.ashr(product, i64::from(ty.bits()) - 1)),
            ],
            _ => return None,
        };
        Some([b.lshr(result, spare), overflows].into_iter().collect())
    }

    pub fn float_intrinsic(&self, stem: &str, row: &[Component]) -> Option<Values> {
        let (b, scalar) = (self.b, row.first()?.scalar);
        let call = |function| self.float_function(function, row);
        let (x, back) = (self.float(row[0], scalar), |value| self.round_to(value, scalar));
        let is_finite = || b.flt(b.library(Library::fabs, &[x]), f64::INFINITY);
        Some(match (stem, row.len()) {
            ("canonicalize", 1) => one(row[0].value),
            ("ldexp", _) => one(call(Library::ldexp)?),
            ("exp10", _) => one(call(Library::exp10)?),
            ("minimumnum", _) => one(call(Library::fmin)?),
            ("maximumnum", _) => one(call(Library::fmax)?),
            ("sincos", _) => [call(Library::sin)?, call(Library::cos)?].into_iter().collect(),
            ("minimum" | "maximum", 2) => {
                let y = self.float(row[1], scalar);
                let (ty, bits) = (b.type_of(x), |value| b.cast(value, Type::int(b.type_of(x).bits())));
                // Of two equal values only the zeros differ, and then the sign bits decide.
                let (ordinary, tie) = match stem {
                    "minimum" => (Library::fmin, b.or(bits(x), bits(y))),
                    _ => (Library::fmax, b.and(bits(x), bits(y))),
                };
                let ordered = b.select(b.feq(x, y), b.cast(tie, ty), b.library(ordinary, &[x, y]));
                one(back(b.select(b.or(self.is_nan(x), self.is_nan(y)), b.fadd(x, y), ordered)))
            }
            ("frexp", 1) => {
                let exponent = b.add(b.emit(Op::Library(Library::ilogb), Type::I32, &[x]), 1);
                let exponent = b.select(b.and(is_finite(), b.fne(x, 0)), exponent, 0);
                [back(b.library(Library::ldexp, &[x, b.neg(exponent)])), exponent].into_iter().collect()
            }
            ("modf", 1) => {
                let whole = b.library(Library::trunc, &[x]);
                let fraction = b.select(b.feq(x, whole), Value::Const(b.type_of(x), 0), b.fsub(x, whole));
                [back(b.library(Library::copysign, &[fraction, x])), back(whole)].into_iter().collect()
            }
            _ => return None,
        })
    }
}

/// The register type of an integer that fills it.
fn full_width(operand: Component) -> Option<Type> {
    Some(Type::int(operand.scalar.bits())).filter(|ty| ty.bits() == operand.scalar.bits())
}

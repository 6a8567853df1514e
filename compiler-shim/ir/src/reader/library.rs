//! Reads the instructions of the `OpenCL.std` set.

use super::arithmetic::Component;
use super::function::{FunctionReader, one};
use super::index::Instruction;
use super::types::Scalar;
use super::{Callee, Id, malformed};
use crate::ir::{Arithmetic, Compare, Intrinsic, Library, Op, Type, Value, Values};
use crate::log::Channel;
use crate::{Error, Result, runtime_functions};

/// How many floats a maths function takes, and whether an `int` follows them.
pub fn float_operands(function: Library) -> Option<(usize, bool)> {
    use Library::*;
    Some(match function {
        acos | acosh | asin | asinh | atan | atanh | cbrt | ceil | cos | cosh | cospi | erf | erfc | exp
        | exp2 | exp10 | expm1 | fabs | floor | ilogb | lgamma | log | log2 | log10 | log1p | logb | rint
        | round | rsqrt | sin | sinh | sinpi | sqrt | tan | tanh | tgamma | trunc => (1, false),
        native_sin | native_cos | native_exp2 | native_log2 | native_sqrt | native_rsqrt => (1, false),
        atan2 | copysign | fdim | fmax | fmin | fmod | hypot | nextafter | pow | remainder
        | native_divide => (2, false),
        fma | mad => (3, false),
        ldexp | pown => (1, true),
        _ => return None,
    })
}

/// The function of `OpenCL.std` with this name.
pub fn function_named(name: &str) -> Option<Library> {
    (0..=Library::native_tan as u32)
        .filter_map(Library::from_u32)
        .find(|function| format!("{function:?}") == name)
}

impl FunctionReader<'_> {
    pub fn extended_instruction(&mut self, inst: Instruction) -> Result<Values> {
        match self.source.index.definition(inst.operand(0)?)?.string(0).as_str() {
            "OpenCL.std" => {}
            set if set.starts_with("NonSemantic.") || set.contains("DebugInfo") => return Ok(Values::new()),
            set => return Err(Error::Unsupported(format!("the instruction set {set:?}"))),
        }
        let function =
            Library::from_u32(inst.operand(1)?).ok_or_else(|| malformed("unknown OpenCL.std instruction"))?;
        let operands = inst.operands_from(2);
        match function {
            Library::printf => return self.printf(inst.operand(2)?, inst.operands_from(3)).map(one),
            Library::prefetch => return Ok(Values::new()),
            _ => {}
        }
        let result = self.scalar(inst.ty)?;
        let approximate = self.source.index.decorations(inst.id).approximate && result == Scalar::F32;
        let function = if approximate && function == Library::sqrt { Library::native_sqrt } else { function };
        let rows = self.rows(operands)?;
        let component = |row: &Vec<Component>| {
            self.float_function(function, row).or_else(|| self.int_function(function, row, result.bits()))
        };
        let values = rows.iter().map(component).collect::<Option<_>>();
        values.ok_or_else(|| {
            Error::Unsupported(format!("OpenCL's {function:?} with {} operands", operands.len()))
        })
    }

    /// A maths function, computed in its first operand's type.
    pub fn float_function(&self, function: Library, row: &[Component]) -> Option<Value> {
        let (b, (floats, takes_int)) = (self.b, float_operands(function)?);
        if row.len() != floats + usize::from(takes_int) {
            return None;
        }
        let function = if function == Library::mad { Library::fma } else { function };
        let scalar = row[0].scalar;
        if let (Library::fma, Scalar::Narrow(format)) = (function, scalar) {
            let args: Values = row.iter().map(|operand| b.cast(operand.value, Type::I16)).collect();
            return Some(b.emit(Op::Intrinsic(Intrinsic::Narrow(Arithmetic::Fma, format)), Type::I16, &args));
        }
        let mut args: Values = row[..floats].iter().map(|&operand| self.float(operand, scalar)).collect();
        args.extend(row[floats..].iter().map(|&operand| self.int(operand, 32, true)));
        Some(match function {
            Library::ilogb => b.emit(Op::Library(function), Type::I32, &args),
            _ => self.round_to(b.library(self.flushing(function, scalar), &args), scalar),
        })
    }

    /// The quicker form of an approximation that PTX has, if the instruction being read may take denormal numbers for zero.
    pub fn flushing(&self, function: Library, scalar: Scalar) -> Library {
        use Library::*;
        match function {
            _ if !matches!(self.reached.native, super::Native::Ptx { .. }) || scalar != Scalar::F32 => {
                function
            }
            _ if !self.source.index.decorations(self.result).flushes => function,
            native_divide => half_divide,
            native_exp2 | exp2 => half_exp2,
            native_log2 => half_log2,
            native_sqrt => half_sqrt,
            native_rsqrt | rsqrt => half_rsqrt,
            _ => function,
        }
    }

    pub fn int_function(&self, function: Library, row: &[Component], bits: u32) -> Option<Value> {
        use Library::*;
        let b = self.b;
        let signed = matches!(function, s_abs | s_min | s_max | s_add_sat | s_sub_sat | s_mul_hi);
        let args: Values = row.iter().map(|&operand| self.int(operand, bits, signed)).collect();
        let (less, spare) =
            (if signed { Compare::SLt } else { Compare::ULt }, i64::from(Type::int(bits).bits() - bits));
        let value = match (function, &args[..]) {
            (u_abs, &[x]) => x,
            (s_abs, &[x]) => b.select(b.slt(x, 0), b.neg(x), x),
            (s_min | u_min, &[x, y]) => b.min(less, x, y),
            (s_max | u_max, &[x, y]) => b.max(less, x, y),
            (popcount, [_]) => b.library(popcount, &args),
            (clz, [_]) => b.sub(b.library(clz, &args), spare),
            (ctz, &[x]) => b.min(less, b.trailing_zeros(x), Value::bits(Type::int(bits), bits.into())),
            (s_add_sat | u_add_sat | s_sub_sat | u_sub_sat | s_mul_hi | u_mul_hi, [_, _]) if spare == 0 => {
                b.library(function, &args)
            }
            (rotate, &[x, y]) if spare == 0 => {
                b.emit(Op::Intrinsic(Intrinsic::FunnelLeft), Type::int(bits), &[x, x, y])
            }
            _ => return None,
        };
        Some(self.wrap(value, bits))
    }

    /// Prints, and returns the number of characters.
    pub fn printf(&mut self, format: Id, operands: &[Id]) -> Result<Value> {
        let format = self.pointer(format)?;
        let mut arguments = Vec::new();
        for &id in operands {
            for operand in self.rows(&[id])?.into_iter().flatten() {
                let is_float = matches!(operand.scalar, Scalar::Narrow(_) | Scalar::F32);
                arguments.push(if is_float { self.float(operand, Scalar::F64) } else { operand.value });
            }
        }
        let print = self.reached.function(Callee::Print);
        let array = runtime_functions::call_print(self.b, print, Channel::Stdout, format, &arguments);
        if !self.result_may_be_used() {
            return Ok(Value::i32(0));
        }
        let length = Op::Call(self.reached.function(Callee::PrintedLength));
        Ok(self.b.emit(length, Type::I32, &[format, array, Value::i64(arguments.len() as i64)]))
    }
}

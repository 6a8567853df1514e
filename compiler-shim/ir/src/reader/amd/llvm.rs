//! LLVM's general intrinsics. For AMD, the back end leaves them all as imports.

use rspirv::spirv;

use super::super::arithmetic::Component;
use super::super::types::Scalar;
use super::maths::is_float;
use super::{Call, FunctionReader, one};
use crate::Result;
use crate::ir::{Intrinsic, Library, Narrow, Op, POINTER, Space, Terminator, Type, Value, Values, low_bits};

impl FunctionReader<'_> {
    pub(super) fn llvm_import(&mut self, call: Call) -> Result<Option<Values>> {
        let b = self.b;
        let name = match call.words {
            // Hints for AMD's scheduler and profiler.
            ["amdgcn", "s", "sleep" | "waitcnt" | "setprio" | "nop" | "incperflevel" | "decperflevel"]
            | ["amdgcn", "sched" | "iglp", ..] => {
                return Ok(Some(Values::new()));
            }
            ["amdgcn", "is", space @ ("shared" | "private")] => {
                let space = if *space == "shared" { Space::Shared } else { Space::Private };
                let query = Op::Intrinsic(Intrinsic::InSpace(space));
                return Ok(Some(one(b.emit(query, Type::Bool, &self.operands(call, [POINTER])?))));
            }
            ["amdgcn", "endpgm"] => {
                b.leave(Terminator::Exit);
                return Ok(Some(Values::new()));
            }
            ["llvm", name @ ..] => name,
            _ => return Ok(None),
        };
        let (function, count) = match *name {
            ["assume" | "dbg" | "donothing" | "invariant" | "lifetime" | "prefetch" | "sideeffect", ..]
            | ["experimental", "noalias", ..]
            | ["var", "annotation", ..]
            | ["is", "constant", ..] => return Ok(Some(Values::new())),
            ["expect" | "annotation", ..]
            | ["ptr", "annotation", ..]
            | ["arithmetic", "fence", ..]
            | [_, "invariant", "group", ..] => {
                return self.all_values(call.operands.get(..1).unwrap_or_default()).map(Some);
            }
            ["trap" | "debugtrap" | "ubsantrap"] => return self.own_import("trap", &[]),
            ["memcpy" | "memmove", ..] => {
                b.effect(Op::MoveMemory { align: 1 }, &self.operands(call, [POINTER, POINTER, Type::I64])?);
                return Ok(Some(Values::new()));
            }
            ["objectsize", ..] => {
                let [_, least] = self.operands(call, [POINTER, Type::Bool])?;
                return Ok(Some(one(b.select(least, Value::i64(0), -1))));
            }
            ["ptrmask", ..] => {
                let [pointer, mask] = self.operands(call, [POINTER, Type::I64])?;
                let dropped = b.and(b.cast(pointer, Type::I64), b.not(mask));
                return Ok(Some(one(b.offset(pointer, b.neg(dropped)))));
            }
            ["abs", ..] => (Library::s_abs, 1),
            ["ctlz", ..] => (Library::clz, 1),
            ["cttz", ..] => (Library::ctz, 1),
            ["ctpop", ..] => (Library::popcount, 1),
            ["smin", ..] => (Library::s_min, 2),
            ["smax", ..] => (Library::s_max, 2),
            ["umin", ..] => (Library::u_min, 2),
            ["umax", ..] => (Library::u_max, 2),
            ["sadd", "sat", ..] => (Library::s_add_sat, 2),
            ["ssub", "sat", ..] => (Library::s_sub_sat, 2),
            ["uadd", "sat", ..] => (Library::u_add_sat, 2),
            ["usub", "sat", ..] => (Library::u_sub_sat, 2),
            ["bitreverse" | "bswap" | "fptosi" | "fptoui", ..] | ["is", "fpclass", ..] => {
                let (result, rows) = (self.scalar(call.ty)?, self.rows(call.operands)?);
                return Ok(rows.iter().map(|row| self.on_bits(name[0], row, result)).collect());
            }
            _ => return self.llvm_intrinsic(&format!("spirv.llvm_{}", name.join("_")), call.operands),
        };
        self.each_int(function, call, count)
    }

    fn on_bits(&self, name: &str, row: &[Component], result: Scalar) -> Option<Value> {
        let (b, bits) = (self.b, result.bits());
        match (name, row) {
            ("bitreverse", &[x]) => self.unary(spirv::Op::BitReverse, x, result),
            // Our conversions of these widths saturate.
            ("fptosi", &[x]) if matches!(bits, 32 | 64) => self.unary(spirv::Op::ConvertFToS, x, result),
            ("fptoui", &[x]) if matches!(bits, 32 | 64) => self.unary(spirv::Op::ConvertFToU, x, result),
            // Intel's GPU compiler recognises the usual spelling, and then fails on it at 64 bits.
            ("bswap", &[x]) => {
                let fields = [(8, 0x00ff_00ff_00ff_00ff), (16, 0x0000_ffff_0000_ffff), (32, 0xffff_ffff)];
                let fitting = fields.into_iter().filter(|&(width, _)| width < i64::from(bits));
                Some(fitting.fold(self.int(x, bits, false), |x, (width, low): (i64, i64)| {
                    let difference = b.and(b.xor(x, b.lshr(x, width)), low);
                    b.xor(b.xor(x, difference), b.shl(difference, width))
                }))
            }
            ("is", &[x, classes]) if is_float(x.scalar) => {
                Some(self.is_of_class(x, b.cast(classes.value, Type::I32)))
            }
            _ => None,
        }
    }

    /// `classes` has a bit each for signalling and quiet NaNs, then for the eight ranges from -inf to +inf.
    pub(super) fn is_of_class(&self, x: Component, classes: Value) -> Value {
        let (b, width) = (self.b, x.scalar.bits());
        let normal: i64 = 1
            << match x.scalar {
                Scalar::Narrow(Narrow::BFloat) => 7,
                Scalar::Narrow(Narrow::Half) => 10,
                Scalar::F32 => 23,
                _ => 52,
            };
        let (bits, largest) = (b.cast(x.value, Type::int(width)), low_bits(width - 1) as i64);
        let (magnitude, negative, infinity) = (b.and(bits, largest), b.slt(bits, 0), largest - normal + 1);
        let quiet = infinity + normal / 2;
        // Each range of magnitudes, with its bit for negative and for positive numbers.
        let ranges = [
            (0, 0, 5, 6),
            (1, normal - 1, 4, 7),
            (normal, infinity - 1, 3, 8),
            (infinity, infinity, 2, 9),
            (infinity + 1, quiet - 1, 0, 0),
            (quiet, largest, 1, 1),
        ];
        ranges.into_iter().fold(Value::FALSE, |any, (first, last, if_negative, if_positive)| {
            let wanted = |bit: u32| b.ne(b.and(classes, 1 << bit), 0);
            let within = b.ule(b.sub(magnitude, first), last - first);
            b.or(any, b.and(within, b.select(negative, wanted(if_negative), wanted(if_positive))))
        })
    }
}

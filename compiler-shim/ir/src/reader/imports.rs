//! Turns calls of the functions in `docs/device-imports.md` into operations.

use super::function::{FunctionReader, one};
use super::{Callee, Id, library, malformed};
use crate::ir::{
    Arithmetic, AtomicOp, Geometry, Intrinsic, Library, Narrow, Object, Op, POINTER, Rounding, Scope,
    Shuffle, Type, Value, Values, WarpOp,
};
use crate::log::Fault;
use crate::{Hidden, Result, runtime_functions};

pub const PREFIX: &str = "__rosehip_";
pub const ASSERT_FAIL: &str = "__rosehip_assert_fail";

/// An import that is one instruction: its operation, result type and parameter types.
type Simple = (Op, Option<Type>, Vec<Type>);

impl FunctionReader<'_> {
    pub fn import(&mut self, name: &str, operands: &[Id]) -> Result<Option<Values>> {
        let (op, result, parameters) = match (name, name.strip_prefix(PREFIX)) {
            ("printf", _) if !operands.is_empty() => {
                return Ok(Some(one(self.printf(operands[0], &operands[1..])?)));
            }
            ("__cxa_pure_virtual" | "__cxa_deleted_virtual", _) | (_, Some("trap")) => {
                runtime_functions::fault(self.b, Fault::Abort);
                return Ok(Some(Values::new()));
            }
            (_, Some("runs_ptx")) => return Ok(Some(one(Value::i32(self.reached.has_native_ptx().into())))),
            (ASSERT_FAIL, _) => (
                Op::Call(self.reached.function(Callee::AssertFail)),
                None,
                vec![POINTER, POINTER, Type::I32, POINTER],
            ),
            (_, Some(name)) => match simple(name) {
                Some(simple) => simple,
                None => return self.maths_import(name, operands),
            },
            _ => return Ok(None),
        };
        if operands.len() != parameters.len() {
            return Err(malformed(format!("{name} is called with {} arguments", operands.len())));
        }
        let mut args = operands
            .iter()
            .zip(parameters)
            .map(|(&id, ty)| self.value(id, ty))
            .collect::<Result<Values>>()?;
        if let Op::Warp { masked: true, .. } = op {
            args.rotate_left(1);
        }
        Ok(Some(match result {
            Some(ty) => one(self.b.emit(op, ty, &args)),
            None => {
                self.b.effect(op, &args);
                Values::new()
            }
        }))
    }

    fn maths_import(&mut self, name: &str, operands: &[Id]) -> Result<Option<Values>> {
        let stem = name.strip_suffix("_f32").or(name.strip_suffix("_f64")).unwrap_or_default();
        let Some(function) =
            library::function_named(&stem.replace("fast_div", "fast_divide").replace("fast_", "native_"))
        else {
            return Ok(None);
        };
        Ok(self.rows(operands)?.first().and_then(|row| self.float_function(function, row)).map(one))
    }
}

fn simple(name: &str) -> Option<Simple> {
    use Type::{Bool, F32, F64, I16, I32, I64};
    let intrinsic = |intrinsic, result, parameters: &[Type]| {
        (Op::Intrinsic(intrinsic), Some(result), parameters.to_vec())
    };
    let uniform = |op, ty, count| (op, Some(ty), vec![ty; count]);
    let parts: Vec<_> = name.split('_').collect();
    let mask = if name.ends_with("64") { I64 } else { I32 };
    Some(match parts[..] {
        [owner, kind @ ("idx" | "dim"), axis @ ("x" | "y" | "z")] => {
            let geometry = match (owner, kind) {
                ("thread", "idx") => Geometry::ThreadIdx,
                ("block", "idx") => Geometry::BlockIdx,
                ("block", "dim") => Geometry::BlockDim,
                ("grid", "dim") => Geometry::GridDim,
                _ => return None,
            };
            uniform(Op::Geometry(geometry, axis.as_bytes()[0] - b'x'), I32, 0)
        }
        ["lane", "id"] => intrinsic(Intrinsic::LaneId, I32, &[]),
        ["wave", "size"] => intrinsic(Intrinsic::WaveSize, I32, &[]),
        ["barrier"] => (Op::Barrier, None, vec![]),
        ["barrier", "count"] => (Op::BarrierCount, Some(I32), vec![Bool]),
        ["shuffle", mode] | ["shuffle", mode, "sync" | "sync64"] => {
            let modes = [
                ("idx", Shuffle::Index),
                ("up", Shuffle::Up),
                ("down", Shuffle::Down),
                ("xor", Shuffle::Xor),
            ];
            let masks = (parts.len() == 3).then_some(mask);
            let op = Op::Warp { op: WarpOp::Shuffle(named(mode, modes)?), masked: masks.is_some() };
            (op, Some(I32), masks.into_iter().chain([I32; 3]).collect())
        }
        ["ballot" | "ballot64"] => (Op::Warp { op: WarpOp::Ballot, masked: false }, Some(mask), vec![Bool]),
        ["ballot", "sync" | "sync64"] => {
            (Op::Warp { op: WarpOp::Ballot, masked: true }, Some(mask), vec![mask, Bool])
        }
        ["warp", "sync" | "sync64"] => (Op::Warp { op: WarpOp::Sync, masked: true }, None, vec![mask]),
        ["atomic", op] => {
            let op = named(op, [("inc", AtomicOp::WrappingIncrement), ("dec", AtomicOp::WrappingDecrement)])?;
            (Op::Atomic(op, Scope::Device), Some(I32), vec![POINTER, I32])
        }
        ["mul", "hi", ty] => {
            let (signed, unsigned) = (Library::s_mul_hi, Library::u_mul_hi);
            let forms = [
                ("i32", (signed, I32)),
                ("u32", (unsigned, I32)),
                ("i64", (signed, I64)),
                ("u64", (unsigned, I64)),
            ];
            let (function, ty) = named(ty, forms)?;
            uniform(Op::Library(function), ty, 2)
        }
        ["byte", "perm"] => uniform(Op::Intrinsic(Intrinsic::BytePerm), I32, 3),
        ["f16", "to", "f32"] => intrinsic(Intrinsic::HalfToFloat, F32, &[I16]),
        ["f32", "to", "f16"] => intrinsic(Intrinsic::ToNarrow(Narrow::Half), I16, &[F32]),
        ["f64", "to", "f16"] => intrinsic(Intrinsic::ToNarrow(Narrow::Half), I16, &[F64]),
        ["f32", "to", "bf16"] => intrinsic(Intrinsic::ToNarrow(Narrow::BFloat), I16, &[F32]),
        [format @ ("f16" | "f16x2" | "bf16" | "bf16x2"), op @ ("add" | "sub" | "mul" | "fma")] => {
            let (op, ty) = (arithmetic(op)?, if format.ends_with("x2") { I32 } else { I16 });
            let format = if format.starts_with('b') { Narrow::BFloat } else { Narrow::Half };
            uniform(Op::Intrinsic(Intrinsic::Narrow(op, format)), ty, op.operand_count())
        }
        [op, rounding @ ("rn" | "rz" | "ru" | "rd"), ty] => {
            let modes = [
                ("rn", Rounding::Nearest),
                ("rz", Rounding::Zero),
                ("ru", Rounding::Up),
                ("rd", Rounding::Down),
            ];
            let (op, ty) = (arithmetic(op)?, named(ty, [("f32", F32), ("f64", F64)])?);
            uniform(Op::Intrinsic(Intrinsic::Rounded(op, named(rounding, modes)?)), ty, op.operand_count())
        }
        ["clock"] => intrinsic(Intrinsic::Clock, I64, &[]),
        ["wall", "clock"] => intrinsic(Intrinsic::WallClock, I64, &[]),
        ["heap"] => uniform(Op::Address(Object::Hidden(Hidden::Heap)), POINTER, 0),
        ["grid", "barrier"] => uniform(Op::Address(Object::Hidden(Hidden::Counters)), POINTER, 0),
        _ => return None,
    })
}

fn arithmetic(name: &str) -> Option<Arithmetic> {
    use Arithmetic::*;
    named(name, [("add", Add), ("sub", Sub), ("mul", Mul), ("div", Div), ("sqrt", Sqrt), ("fma", Fma)])
}

fn named<T, const N: usize>(name: &str, choices: [(&str, T); N]) -> Option<T> {
    choices.into_iter().find(|choice| choice.0 == name).map(|choice| choice.1)
}

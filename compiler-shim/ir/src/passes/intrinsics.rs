//! Expands the intrinsics for which a target has no instruction.

use super::{Job, narrow_floats, rounding};
use crate::ir::{
    AtomicOp, Builder, Convert, FloatOp, Freedom, Intrinsic, Library, Object, Op, Outcome, Scope, Type, Value,
};
use crate::{Error, Hidden, Processor, Result, Target, clock};

pub fn expand(job: &mut Job) -> Result<()> {
    let (function, target) = (&mut job.program.functions[0], job.target);
    let mut missing = None;
    function.rewrite(|b, inst| match inst.op {
        Op::Intrinsic(Intrinsic::Ptx(_)) => Outcome::Keep,
        Op::Library(function) if target.has_loose_maths() => {
            inst.op = exact_form(function);
            Outcome::Keep
        }
        // A NaN gives 0 only in NVIDIA's conversions from `float` to 32 bits, and in Intel's signed ones.
        Op::Convert(Convert::FloatToInt { signed }) => {
            let x = inst.args[0];
            let narrow = b.type_of(x) == Type::F32 && b.type_of(inst.results[0]) == Type::I32;
            if target.warps != crate::Warps::Vector && !(if target.ptx().is_some() { narrow } else { signed })
            {
                inst.args[0] = b.select(b.feq(x, x), x, 0);
            }
            Outcome::Keep
        }
        Op::Intrinsic(intrinsic) => {
            let value = Expander { b, target }.apply(intrinsic, b.type_of(inst.results[0]), &inst.args);
            missing = missing.or(value.is_none().then_some(intrinsic));
            value.map_or(Outcome::Keep, Outcome::Replace)
        }
        _ => Outcome::Keep,
    });
    missing.map_or(Ok(()), |intrinsic| Err(Error::Unsupported(format!("{intrinsic:?} on this device"))))
}

/// A CPU's approximate functions promise no accuracy at all.
fn exact_form(function: Library) -> Op {
    Op::Library(match function {
        Library::native_divide => return Op::Float(FloatOp::Div, Freedom::Exact),
        Library::native_sin => Library::sin,
        Library::native_cos => Library::cos,
        Library::native_exp2 => Library::exp2,
        Library::native_log2 => Library::log2,
        Library::native_sqrt => Library::sqrt,
        Library::native_rsqrt => Library::rsqrt,
        exact => exact,
    })
}

#[derive(Clone, Copy)]
pub struct Expander<'a> {
    pub b: &'a Builder,
    pub target: &'a Target,
}

impl Expander<'_> {
    /// Emits `intrinsic` as the target's own instruction, or as its expansion.
    pub fn apply(self, intrinsic: Intrinsic, ty: Type, args: &[Value]) -> Option<Value> {
        let b = self.b;
        if self.target.has_instruction(intrinsic, args.first().map_or(ty, |&arg| b.type_of(arg))) {
            return Some(b.emit(Op::Intrinsic(intrinsic), ty, args));
        }
        let last_bit = i64::from(ty.bits()) - 1;
        Some(match intrinsic {
            Intrinsic::Rounded(op, direction) => rounding::expand(b, op, direction, args),
            Intrinsic::Narrow(op, format) => narrow_floats::arithmetic(self, op, format, args)?,
            Intrinsic::ToNarrow(format) => narrow_floats::narrow(self, format, args[0])?,
            Intrinsic::HalfToFloat => narrow_floats::half_to_float(b, args[0]),
            Intrinsic::BytePerm => {
                let bytes = b.or(b.cast(args[0], Type::I64), b.shl(b.cast(args[1], Type::I64), 32));
                (0..4).fold(Value::i32(0), |result, place| {
                    let choice = b.cast(b.and(b.lshr(args[2], 4 * place), 7), Type::I64);
                    b.or(result, b.shl(b.and(b.cast(b.lshr(bytes, b.shl(choice, 3)), ty), 0xff), 8 * place))
                })
            }
            Intrinsic::BitReverse => {
                (0..ty.bits().ilog2()).map(|level| 1 << level).fold(args[0], |value, span| {
                    let alternate = (u64::MAX / ((1 << span) + 1)) as i64;
                    b.or(b.and(b.lshr(value, span), alternate), b.shl(b.and(value, alternate), span))
                })
            }
            // Two shifts on the far half avoid one by the whole width.
            Intrinsic::FunnelLeft => {
                let shift = b.and(args[2], last_bit);
                b.or(b.shl(args[0], shift), b.lshr(b.lshr(args[1], 1), b.xor(shift, last_bit)))
            }
            Intrinsic::FunnelRight => {
                let shift = b.and(args[2], last_bit);
                b.or(b.lshr(args[1], shift), b.shl(b.shl(args[0], 1), b.xor(shift, last_bit)))
            }
            Intrinsic::LaneId | Intrinsic::WaveSize | Intrinsic::ActiveMask => return None,
            Intrinsic::InSpace(_) | Intrinsic::SharedPointer | Intrinsic::Ptx(_) => return None,
            Intrinsic::Clock => self.read_clock(clock::CYCLES),
            Intrinsic::WallClock => self.read_clock(clock::NANOSECONDS),
        })
    }

    fn read_clock(self, offset: usize) -> Value {
        let b = self.b;
        // The host keeps a CPU's time, and a step must not outrun it. Elsewhere the steps are all there is.
        let step = if self.target.processor == Processor::Cpu { 2 } else { 1000 };
        let time = b.offset(b.address(Object::Hidden(Hidden::Clock)), offset as i64);
        let next = b.offset(time, 8);
        let now = b.emit(Op::Atomic(AtomicOp::Load, Scope::System), Type::I64, &[time]);
        b.atomic(AtomicOp::UMax, Scope::Device, next, &[now]);
        b.atomic(AtomicOp::Add, Scope::Device, next, &[Value::i64(step)])
    }
}

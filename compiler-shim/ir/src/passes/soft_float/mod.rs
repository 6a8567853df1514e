//! Floating-point arithmetic in integers, for a device that has no `double`.
//!
//! Each `F64` becomes its bits, in an `I64`. Results are IEEE 754's, except that every new NaN is the same one. Such a
//! device cannot get correctly rounded `float` quotients and roots by way of doubles, so those are computed here too
//! if its driver has none.

mod arithmetic;
mod exact;
mod parts;

use rustc_hash::FxHashMap;

use super::Job;
use super::maths::{self, Native};
use crate::ir::{
    Builder, Convert, FloatOp, Freedom, Function, Library, Op, Outcome, Terminator, Type, Value,
};
use crate::{Error, Language, Result, Target, canonical};
use parts::{DOUBLE, Number, SINGLE};

/// An operation takes 30 to 200 instructions. A kernel with more of them than this calls a function for each kind,
/// since a driver would otherwise take minutes to build it.
const MOST_INLINED: usize = 32;

/// The functions of doubles from which the maths library builds all others.
const BASIC: [Library; 10] = {
    use Library::*;
    [fma, sqrt, fabs, fmin, fmax, copysign, floor, ceil, trunc, rint]
};

/// An operation, with the types of its first operand and its result.
type Kind = (Op, Type, Type);

pub fn run(job: &mut Job) -> Result<()> {
    let target = job.target;
    if target.fp64 {
        return Ok(());
    }
    let has = |name, ty| ty != Type::F64 || BASIC.contains(&name);
    maths::expand(job.kernel_mut(), &Native { has: &has, calls_c_library: false });
    let kind_of = |function: &Function, op, args: &[Value], result: Option<_>| {
        let op = if let Op::Float(op, _) = op { Op::Float(op, Freedom::Exact) } else { op };
        let kind = (op, function.type_of(*args.first()?), function.type_of(Value::Reg(result?)));
        is_replaced(kind, target).then_some(kind)
    };
    let function = job.kernel();
    let kinds: Vec<_> =
        function.insts().map(|inst| kind_of(function, inst.op, &inst.args, inst.result())).collect();
    if let Some((Op::Library(name), ..)) =
        kinds.iter().flatten().find(|kind| matches!(kind.0, Op::Library(name) if !BASIC.contains(&name)))
    {
        return Err(Error::Unsupported(format!("`{name:?}` of a `double` on this device")));
    }
    let calls = target.language == Language::SpirV
        && kinds.iter().flatten().filter(|kind| is_long(kind.0)).count() > MOST_INLINED;

    let (mut callees, mut numbers, mut kinds) = (Vec::new(), FxHashMap::default(), kinds.into_iter());
    let function = job.kernel_mut();
    function.types.iter_mut().filter(|ty| **ty == Type::F64).for_each(|ty| *ty = Type::I64);
    function.blocks.iter_mut().flat_map(|block| block.args_mut()).for_each(retype_constant);
    function.rewrite(|b, inst| match kinds.next().flatten() {
        Some(kind) if calls && is_long(kind.0) => {
            inst.op = Op::Call(*numbers.entry(kind).or_insert_with(|| {
                let callee = Builder::start();
                let args: Vec<_> =
                    inst.args.iter().map(|&arg| callee.parameter(b.type_of(arg)).into()).collect();
                callee.terminate(Terminator::Return([compute(&callee, kind, &args)].into_iter().collect()));
                callees.push(callee.finish());
                callees.len()
            }));
            Outcome::Keep
        }
        Some(kind) => Outcome::Replace(compute(b, kind, &inst.args)),
        None => Outcome::Keep,
    });
    callees.iter_mut().try_for_each(canonical::restore)?;
    job.program.functions.extend(callees);
    Ok(())
}

/// The other operations on doubles only move their bits.
fn is_replaced((op, from, to): Kind, target: &Target) -> bool {
    match op {
        Op::Float(FloatOp::Div, _) | Op::Library(Library::sqrt) if !target.exact_divide_sqrt => true,
        Op::Float(..) | Op::Compare(_) | Op::Convert(_) | Op::Library(_) => {
            from == Type::F64 || to == Type::F64
        }
        _ => false,
    }
}

fn is_long(op: Op) -> bool {
    !matches!(
        op,
        Op::Float(FloatOp::Neg, _)
            | Op::Convert(Convert::Bits)
            | Op::Library(Library::fabs | Library::copysign)
    )
}

fn retype_constant(value: &mut Value) {
    if let Value::Const(ty @ Type::F64, _) = value {
        *ty = Type::I64;
    }
}

fn compute(b: &Builder, (op, from, to): Kind, args: &[Value]) -> Value {
    let format = if from == Type::F32 { SINGLE } else { DOUBLE };
    let number = |index: usize| Number { b, format, bits: b.cast(args[index], Type::I64) };
    let negated = |index| Number { bits: b.xor(args[index], format.sign()), ..number(index) };
    let result = match op {
        Op::Float(FloatOp::Add, _) => arithmetic::add(number(0), number(1)),
        Op::Float(FloatOp::Sub, _) => arithmetic::add(number(0), negated(1)),
        Op::Float(FloatOp::Mul, _) => arithmetic::multiply(number(0), number(1)),
        Op::Float(FloatOp::Div, _) => arithmetic::divide(number(0), number(1)),
        Op::Float(FloatOp::Neg, _) => negated(0).bits,
        Op::Compare(compare) => exact::compare(compare, number(0), number(1)),
        Op::Convert(Convert::Float) => {
            exact::to_format(number(0), if to == Type::F32 { SINGLE } else { DOUBLE })
        }
        Op::Convert(Convert::IntToFloat { signed }) => exact::from_integer(b, args[0], signed),
        Op::Convert(Convert::FloatToInt { signed }) => exact::to_integer(number(0), to, signed),
        Op::Library(Library::fma) => arithmetic::fused_multiply_add(number(0), number(1), number(2)),
        Op::Library(Library::sqrt) => arithmetic::square_root(number(0)),
        Op::Library(Library::fabs) => number(0).magnitude(),
        Op::Library(Library::copysign) => b.or(number(0).magnitude(), number(1).sign()),
        Op::Library(name @ (Library::fmin | Library::fmax)) => {
            exact::extreme(name == Library::fmin, number(0), number(1))
        }
        Op::Library(name) => exact::to_whole(name, number(0)),
        _ => args[0],
    };
    if to == Type::F32 { b.cast(result, to) } else { result }
}

//! Makes integer arithmetic cheaper where its values allow, and marks the sums that cannot overflow.
//!
//! A GPU has no instruction that divides. By a constant, a product does it, as Granlund and Montgomery show in "Division
//! by Invariant Integers using Multiplication".

use super::Job;
use crate::analysis::definitions::Definitions;
use crate::analysis::low_bits::LowBits;
use crate::analysis::ranges::Range;
use crate::ir::*;

pub fn run(job: &mut Job) {
    let (before, ranges) = (job.kernel().clone(), job.ranges());
    let (low_bits, definitions) = (LowBits::new(&before, |_| 1), Definitions::new(&before));
    // The optimiser adds with `or` where no bit is in both operands.
    let is_below = |low: Value, high: Value| {
        let (range, known) = (ranges.of(low), low_bits.of(high));
        let possible = low.constant().unwrap_or(u64::MAX >> (range.high as u64 | 1).leading_zeros());
        range.low >= 0 && possible >> known.count == 0 && possible & known.bits == 0
    };
    job.kernel_mut().rewrite(|b, inst| {
        let Some(ty) = inst.result().map(|result| b.type_of(result)).filter(|&ty| ty != Type::Bool) else {
            return Outcome::Keep;
        };
        match (inst.op, &inst.args[..]) {
            (Op::Int(op @ (IntOp::UDiv | IntOp::SDiv | IntOp::URem | IntOp::SRem)), &[x, y]) => {
                return Outcome::Replace(divide(b, op, [x, y], [x, y].map(|value| ranges.of(value))));
            }
            (Op::Int(op @ (IntOp::Add | IntOp::Sub | IntOp::Mul | IntOp::Shl)), &[x, y]) => {
                let range = Range::of_operation(op, ranges.of(x), ranges.of(y), ty);
                if range.is_some_and(|range| range.is_within(Range::whole(ty))) {
                    inst.op = Op::NoWrap(op);
                }
            }
            (Op::Int(IntOp::Or), &[x, y]) if is_below(x, y) || is_below(y, x) => {
                inst.op = Op::NoWrap(IntOp::Add)
            }
            (Op::Convert(Convert::Resize), &[x])
                if (b.type_of(x), ty) == (Type::I32, Type::I64) && ranges.of(x).low >= 0 =>
            {
                inst.op = Op::Convert(Convert::SignExtend);
            }
            (Op::Convert(Convert::IntToFloat { .. }), &[x]) => {
                if let Some(choice) = definitions.inst(x).filter(|choice| choice.op == Op::Select)
                    && let [Some(yes), Some(no)] =
                        [1, 2].map(|side| evaluate(inst.op, ty, &[choice.args[side]]))
                {
                    return Outcome::Replace(b.select(
                        choice.args[0],
                        Value::Const(ty, yes),
                        Value::Const(ty, no),
                    ));
                }
            }
            _ => {}
        }
        Outcome::Keep
    });
}

/// A quotient or a remainder, in 32 bits and without signs where that gives the same.
fn divide(b: &Builder, op: IntOp, operands: [Value; 2], ranges: [Range; 2]) -> Value {
    let (ty, is_remainder) = (b.type_of(operands[0]), matches!(op, IntOp::URem | IntOp::SRem));
    let signed = matches!(op, IntOp::SDiv | IntOp::SRem) && ranges.iter().any(|range| range.low < 0);
    let ranges = ranges.map(|range| if signed { range } else { range.unsigned(ty) });
    let short = if signed {
        Range { low: -0x7fff_ffff, high: 0x7fff_ffff }
    } else {
        Range { low: 0, high: 0xffff_ffff }
    };
    let width =
        if ty != Type::I64 || ranges.iter().all(|range| range.is_within(short)) { Type::I32 } else { ty };
    let resize = |value, ty| b.convert(if signed { Convert::SignExtend } else { Convert::Resize }, value, ty);
    let [x, y] = operands.map(|value| resize(value, width));
    let result = match y.constant().filter(|&divisor| divisor != 0) {
        Some(divisor) => {
            let quotient = match signed {
                true => signed_quotient(b, x, sign_extend(divisor, width.bits())),
                false => unsigned_quotient(b, x, divisor, ranges[0].high as u64),
            };
            match is_remainder {
                true if !signed && divisor.is_power_of_two() => b.and(x, divisor.wrapping_sub(1) as i64),
                true => b.sub(x, b.mul(quotient, y)),
                false => quotient,
            }
        }
        None => {
            let operations = [[IntOp::UDiv, IntOp::URem], [IntOp::SDiv, IntOp::SRem]];
            b.binary(Op::Int(operations[usize::from(signed)][usize::from(is_remainder)]), x, y)
        }
    };
    resize(result, ty)
}

/// A factor of `bits` bits and a shift, with which the upper half of a product is the quotient of any number up to `most`.
fn inverse(divisor: u64, most: u64, bits: u32) -> Option<(u64, i64)> {
    (0..=divisor.ilog2()).find_map(|shift| {
        let scale = 1_u128 << (bits + shift);
        let factor = scale.div_ceil(divisor.into());
        let excess = u128::from(divisor) - scale % u128::from(divisor);
        (excess * u128::from(most) < scale).then_some((factor as u64, shift.into()))
    })
}

fn unsigned_quotient(b: &Builder, x: Value, divisor: u64, most: u64) -> Value {
    let (ty, log) = (b.type_of(x), divisor.ilog2());
    let upper_half = |factor| b.library(Library::u_mul_hi, &[x, Value::bits(ty, factor)]);
    if divisor.is_power_of_two() {
        return b.lshr(x, i64::from(log));
    }
    if let Some((factor, shift)) = inverse(divisor, most, ty.bits()) {
        return b.lshr(upper_half(factor), shift);
    }
    // The factor has one bit more than the type, which a sum makes up for.
    let part =
        upper_half(((((2_u128 << log) - u128::from(divisor)) << ty.bits()) / u128::from(divisor) + 1) as u64);
    b.lshr(b.add(part, b.lshr(b.sub(x, part), 1)), i64::from(log))
}

fn signed_quotient(b: &Builder, x: Value, divisor: i64) -> Value {
    let (ty, size) = (b.type_of(x), divisor.unsigned_abs());
    let last_bit = ty.bits() - 1;
    let sign = b.ashr(x, i64::from(last_bit));
    let quotient = if size.is_power_of_two() {
        b.ashr(b.add(x, b.and(sign, (size - 1) as i64)), i64::from(size.ilog2()))
    } else {
        let (factor, shift) =
            inverse(size, 1 << last_bit, ty.bits()).expect("half the numbers always have one");
        let product = b.library(Library::s_mul_hi, &[x, Value::bits(ty, factor)]);
        let product = if factor >> last_bit == 0 { product } else { b.add(product, x) };
        b.sub(b.ashr(product, shift), sign)
    };
    if divisor < 0 { b.neg(quotient) } else { quotient }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Runs straight code of one parameter.
    fn result_of(function: &Function, result: Value, argument: Value) -> u64 {
        let mut values = vec![argument; function.types.len()];
        let known = |values: &[Value], value: Value| value.reg().map_or(value, |reg| values[reg.index()]);
        for inst in function.insts() {
            let (args, ty) = (
                Values::from_iter(inst.args.iter().map(|&arg| known(&values, arg))),
                function.type_of(inst.results[0]),
            );
            values[inst.results[0].index()] = Value::Const(ty, evaluate(inst.op, ty, &args).unwrap());
        }
        known(&values, result).constant().unwrap()
    }

    #[test]
    fn a_product_divides_exactly() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let ty = [Type::I8, Type::I16, Type::I32, Type::I64][random.usize(..4)];
            let op = [IntOp::UDiv, IntOp::SDiv, IntOp::URem, IntOp::SRem][random.usize(..4)];
            let mut number = || {
                let size = [random.i64(..), i64::MIN, i64::MAX][random.usize(..3)] >> random.u32(..64);
                i128::from(sign_extend(size.wrapping_add(random.i64(-1..=1)) as u64, ty.bits()))
            };
            let [divisor, one, other] = [number(), number(), number()];
            let range = Range { low: one.min(other), high: one.max(other) };
            if divisor == 0 {
                continue;
            }
            let (b, y) = (Builder::start(), Value::bits(ty, divisor as u64));
            let result =
                divide(&b, op, [b.parameter(ty).into(), y], [range, Range { low: divisor, high: divisor }]);
            let function = b.finish();
            let multiples =
                [range.low, range.high].map(|end| [-1, 0, 1].map(|step| end / divisor * divisor + step));
            for x in multiples.into_iter().flatten().chain([range.low, range.high, -1, 0]) {
                let x = Value::bits(ty, x.clamp(range.low, range.high) as u64);
                let expected = evaluate(Op::Int(op), ty, &[x, y]);
                assert_eq!(Some(result_of(&function, result, x)), expected, "{op:?} {x:?} {y:?}");
            }
        }
    }
}

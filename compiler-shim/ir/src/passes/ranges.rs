//! Folds the comparisons that come out the same for every thread of a launch, such as its bounds checks.

use std::ops::RangeInclusive;

use crate::ir::{Compare, Convert, Function, Geometry, Inst, IntOp, Op, Value, sign_extend};

/// Every value that a register holds, as a signed number.
type Range = RangeInclusive<i128>;

/// `sizes` has the number of values of each thread or block index.
pub fn fold(function: &mut Function, sizes: impl Fn(Geometry, u8) -> Option<u32>) {
    let mut ranges: Vec<Option<Range>> = vec![None; function.types.len()];
    for inst in function.blocks.iter_mut().flat_map(|block| &mut block.insts) {
        let Some(result) = inst.result() else { continue };
        let operands = inst.args.iter().map(|&arg| match arg {
            Value::Reg(reg) => ranges[reg.index()].clone(),
            Value::Const(ty, bits) => Some(sign_extend(bits, ty.bits()).into()).map(|value| value..=value),
        });
        let Some(operands) = operands.collect::<Option<Vec<_>>>() else { continue };
        let range = match (inst.op, &operands[..]) {
            (Op::Geometry(index, axis), _) => sizes(index, axis).map(|size| 0..=i128::from(size) - 1),
            (Op::Compare(compare), [left, right]) => {
                if let Some(holds) = outcome(compare, left, right) {
                    *inst = Inst::copy(result, if holds { Value::TRUE } else { Value::FALSE });
                }
                None
            }
            (Op::Copy | Op::Convert(Convert::SignExtend), [range]) => Some(range.clone()),
            (Op::Convert(Convert::Resize), [range]) if *range.start() >= 0 => Some(range.clone()),
            (Op::Int(op) | Op::NoWrap(op), [left, right]) => arithmetic(op, left, right),
            _ => None,
        };
        let limit = 1 << (function.types[result.index()].bits() - 1);
        ranges[result.index()] = range.filter(|range| -limit <= *range.start() && *range.end() < limit);
    }
}

fn outcome(compare: Compare, left: &Range, right: &Range) -> Option<bool> {
    let or_equal = match compare {
        Compare::ULt | Compare::ULe if *left.start() < 0 || *right.start() < 0 => return None,
        Compare::SLt | Compare::ULt => 0,
        Compare::SLe | Compare::ULe => 1,
        _ => return None,
    };
    let [always, ever] = [left.end() - right.start(), left.start() - right.end()].map(|gap| gap < or_equal);
    (always == ever).then_some(always)
}

fn arithmetic(op: IntOp, left: &Range, right: &Range) -> Option<Range> {
    let ([low, high], [least, most]) = ([*left.start(), *left.end()], [*right.start(), *right.end()]);
    Some(match op {
        IntOp::Add => low + least..=high + most,
        IntOp::Sub => low - most..=high - least,
        _ if low < 0 || least < 0 => return None,
        IntOp::Mul => low * least..=high * most,
        IntOp::Or => low.max(least)..=high + most,
        IntOp::And => 0..=high.min(most),
        IntOp::Shl if most < 32 => low << least..=high << most,
        IntOp::LShr | IntOp::AShr if most < 32 => low >> most..=high >> least,
        IntOp::UDiv | IntOp::SDiv if least > 0 => low / most..=high / least,
        _ => return None,
    })
}

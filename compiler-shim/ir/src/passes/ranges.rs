//! Folds the comparisons that come out the same for every thread of a launch, such as its bounds checks.

use crate::analysis::ranges::{Range, Ranges};
use crate::ir::{Compare, Function, Geometry, Inst, Op, Value};

/// `sizes` has the number of values of each thread or block index.
pub fn fold(function: &mut Function, sizes: impl Fn(Geometry, u8) -> Option<u32>) {
    let ranges = Ranges::new(function, sizes);
    for inst in function.blocks.iter_mut().flat_map(|block| &mut block.insts) {
        if let (Op::Compare(compare), &[left, right]) = (inst.op, &inst.args[..])
            && let Some(holds) = outcome(compare, ranges.of(left), ranges.of(right))
        {
            *inst = Inst::copy(inst.results[0], if holds { Value::TRUE } else { Value::FALSE });
        }
    }
}

fn outcome(compare: Compare, left: Range, right: Range) -> Option<bool> {
    let or_equal = match compare {
        Compare::ULt | Compare::ULe if left.low < 0 || right.low < 0 => return None,
        Compare::SLt | Compare::ULt => 0,
        Compare::SLe | Compare::ULe => 1,
        _ => return None,
    };
    let [always, ever] = [left.high - right.low, left.low - right.high].map(|gap| gap < or_equal);
    (always == ever).then_some(always)
}

//! Fuses a multiplication into the addition that uses it, where the source allows, as GPU compilers do.

use rustc_hash::FxHashMap;

use crate::ir::{FloatOp, Freedom, Function, Library, Op, Outcome, Reg, Value};

pub fn run(function: &mut Function) {
    // The products of the current block, each with the step at which it was computed.
    let mut products = FxHashMap::<Reg, (usize, [Value; 2])>::default();
    let (mut written_at, mut step, mut block) = (vec![0; function.types.len()], 0, 0);
    function.rewrite(|b, inst| {
        if std::mem::replace(&mut block, b.current_block()) != block {
            products.clear();
        }
        let factors = |value: Value| {
            let &(at, factors) = products.get(&value.reg()?)?;
            let unchanged = |value: &Value| value.reg().is_none_or(|reg| written_at[reg.index()] < at);
            (written_at[value.reg()?.index()] == at && factors.iter().all(unchanged)).then_some(factors)
        };
        let mut outcome = Outcome::Keep;
        if is_fusing_sum(inst.op) {
            let signed =
                |value| if matches!(inst.op, Op::Float(FloatOp::Sub, _)) { b.fneg(value) } else { value };
            let fused = match (factors(inst.args[0]), factors(inst.args[1])) {
                (Some([x, y]), _) => Some([x, y, signed(inst.args[1])]),
                (_, Some([x, y])) => Some([signed(x), y, inst.args[0]]),
                _ => None,
            };
            outcome = fused.map_or(outcome, |args| Outcome::Replace(b.library(Library::fma, &args)));
        }
        step += 1;
        if let Some(result) = inst.result() {
            written_at[result.index()] = step;
            if inst.op == Op::Float(FloatOp::Mul, Freedom::Contract) {
                products.insert(result, (step, [inst.args[0], inst.args[1]]));
            }
        }
        outcome
    });
}

fn is_fusing_sum(op: Op) -> bool {
    matches!(op, Op::Float(FloatOp::Add | FloatOp::Sub, Freedom::Contract))
}

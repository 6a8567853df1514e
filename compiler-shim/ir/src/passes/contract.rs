//! Fuses a multiplication into the addition that uses it, where the source allows, as GPU compilers do.

use rustc_hash::FxHashMap;

use crate::ir::{FloatOp, Freedom, Library, Op, Outcome, Value};

pub fn run(job: &mut super::Job) {
    // Such a processor has no instruction for it.
    if job.target.language == (crate::Language::Llvm { vector_bits: 128 }) {
        return;
    }
    let function = job.kernel_mut();
    // Each product's factors, by its block and result.
    let mut products = FxHashMap::default();
    function.rewrite(|b, inst| {
        let factors = |value: Value| products.get(&(b.current_block(), value)).copied();
        match (inst.op, &inst.args[..]) {
            (Op::Float(FloatOp::Mul, Freedom::Contract), &[x, y]) => {
                products.insert((b.current_block(), inst.results[0].into()), [x, y]);
                Outcome::Keep
            }
            (Op::Float(op @ (FloatOp::Add | FloatOp::Sub), Freedom::Contract), &[left, right]) => {
                let signed = |value| if op == FloatOp::Sub { b.fneg(value) } else { value };
                let fused = match (factors(left), factors(right)) {
                    (Some([x, y]), _) => [x, y, signed(right)],
                    (_, Some([x, y])) => [signed(x), y, left],
                    _ => return Outcome::Keep,
                };
                Outcome::Replace(b.library(Library::fma, &fused))
            }
            _ => Outcome::Keep,
        }
    });
}

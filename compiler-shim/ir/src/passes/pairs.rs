//! Loads a pair of words as two words, where the optimiser has joined them into one 64-bit integer.
//!
//! They become one vector load again, and nothing is left to cut up.

use super::Job;
use crate::faults::Fault;
use crate::ir::{IntOp, Op, Outcome, Type, Value};

pub fn split(job: &mut Job) {
    if !job.target.has_fault(Fault::JoinedPairs) {
        return;
    }
    let function = job.kernel_mut();
    let mut halved = vec![false; function.types.len()];
    for inst in function.insts() {
        if let (Op::Int(IntOp::LShr), &[Value::Reg(pair), Value::Const(Type::I64, 32)]) =
            (inst.op, &inst.args[..])
        {
            halved[pair.index()] = true;
        }
    }
    function.rewrite(|b, inst| match inst.op {
        Op::Load(access) if !access.volatile && halved[inst.results[0].index()] => {
            let word = |offset| {
                b.cast(
                    b.load_with(Type::I32, b.offset(inst.args[0], offset as i64), access.at(offset)),
                    Type::I64,
                )
            };
            Outcome::Replace(b.or(word(0), b.shl(word(4), 32)))
        }
        _ => Outcome::Keep,
    });
}

//! Warp operations on NVIDIA's hardware, where each is an instruction that takes a mask.

use crate::analysis::uniformity::Divergence;
use crate::ir::{Function, Intrinsic, Op, Outcome, Shuffle, Type, Value, WarpOp};

pub fn lower(function: &mut Function) {
    if !function.insts().any(|inst| matches!(inst.op, Op::Warp { .. })) {
        return;
    }
    let divergent = Divergence::new(function).blocks;
    function.rewrite(|b, inst| {
        if let Op::Warp { op, masked } = &mut inst.op {
            if !std::mem::replace(masked, true) {
                let active = || b.emit(Op::Intrinsic(Intrinsic::ActiveMask), Type::I32, &[]);
                inst.args.push(if divergent[b.current_block()] { active() } else { Value::i32(-1) });
            }
            // PTX takes the width as a segment mask, above the highest lane that may be read.
            if let WarpOp::Shuffle(mode) = *op {
                let segments = b.shl(b.sub(Value::i32(32), inst.args[2]), 8);
                inst.args[2] = b.or(segments, if mode == Shuffle::Up { 0 } else { 31 });
            }
        }
        Outcome::Keep
    });
}

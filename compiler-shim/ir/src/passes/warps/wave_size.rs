//! Decides whether a kernel's warps have 32 lanes or 64, and makes its masks that wide.

use super::Lanes;
use crate::analysis::definitions::Definitions;
use crate::ir::*;

pub fn run(program: &mut Program) {
    if is_written_for_64(&program.functions[0]) {
        program.lanes = 64;
    }
    let (lanes, ty) = (program.lanes, Lanes(program.lanes).mask_type());
    program.functions[0].rewrite(|b, inst| {
        if inst.op == Op::Intrinsic(Intrinsic::WaveSize) {
            return Outcome::Replace(Value::i32(lanes.into()));
        }
        let Op::Warp { op, masked } = inst.op else { return Outcome::Keep };
        if let Some(mask) = inst.args.last_mut().filter(|_| masked) {
            *mask = b.cast(*mask, ty);
        }
        match op {
            WarpOp::Ballot => {
                Outcome::Replace(b.cast(b.emit(inst.op, ty, &inst.args), b.type_of(inst.results[0])))
            }
            _ => Outcome::Keep,
        }
    });
}

/// Whether a shuffle's constants only make sense with more than 32 lanes, and no mask shows that there are 32.
fn is_written_for_64(function: &Function) -> bool {
    let definitions = Definitions::new(function);
    let is_wide = |value: Value| matches!(value.constant(), Some(32..64));
    // A loop over the offsets, from the largest down, may not have been unrolled.
    let starts_wide = |value: Value| {
        is_wide(value)
            || value.reg().is_some_and(|reg| definitions.incoming(reg).iter().any(|&each| is_wide(each)))
    };
    // An offset of 32 does no harm in some code that counts its lanes in 32s.
    let splits_by = |bits: u64| {
        function.insts().any(|inst| {
            let splits = match (inst.op, inst.args.get(1).and_then(|arg| arg.constant())) {
                (Op::Int(IntOp::And), Some(mask)) => mask == (1 << bits) - 1,
                (Op::Int(IntOp::LShr | IntOp::AShr), Some(shift)) => shift == bits,
                _ => false,
            };
            splits && is_thread_index(&definitions, inst.args[0], 3)
        })
    };
    let counts_in_32s = std::cell::LazyCell::new(|| splits_by(5) && !splits_by(6));
    let shows_64 = |inst: &Inst| match (inst.op, &inst.args[..]) {
        (Op::Warp { op: WarpOp::Shuffle(_), .. }, &[_, lane, Value::Const(_, width), ..]) => {
            width == 64 || width == 0 && starts_wide(lane) && !*counts_in_32s
        }
        _ => false,
    };

    let readers = function.readers();
    let is_narrow = |value: Value| function.type_of(value) == Type::I32;
    let shows_32 = |inst: &Inst| match inst.op {
        Op::Warp { masked: true, .. }
            if inst
                .args
                .last()
                .is_some_and(|&mask| is_narrow(mask) || mask.constant() == Some(u32::MAX.into())) =>
        {
            true
        }
        Op::Warp { op: WarpOp::Ballot, .. } => {
            let cuts = |(_, reader): &(BlockId, &Inst)| reader.op == Op::Convert(Convert::Resize);
            let readers = &readers[inst.results[0].index()];
            is_narrow(inst.results[0].into()) || !readers.is_empty() && readers.iter().all(cuts)
        }
        _ => false,
    };
    function.insts().any(shows_64) && !function.insts().any(shows_32)
}

/// Whether it is `threadIdx.x`, or a sum with that at most `depth` steps away.
fn is_thread_index(definitions: &Definitions, value: Value, depth: u32) -> bool {
    definitions.inst(value).is_some_and(|inst| match inst.op {
        Op::Int(IntOp::Add) | Op::NoWrap(IntOp::Add) | Op::Convert(_) if depth > 0 => {
            inst.args.iter().any(|&arg| is_thread_index(definitions, arg, depth - 1))
        }
        op => op == Op::Geometry(Geometry::ThreadIdx, 0),
    })
}

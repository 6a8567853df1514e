//! The passes that give one model of a warp on every device. `docs/compiler.md` describes the model.
//!
//! [`lockstep`] and [`yields`] make explicit where threads depend on one another. Then each such sync point is put where
//! the device can run it: by [`linearize`] if program order is a right order to run the threads in, and by the
//! [`scheduler`] if not. Last, [`operations`] spells it.

mod conflicts;
pub mod early_exits;
pub mod late_loads;
pub mod linearize;
pub mod lockstep;
pub mod operations;
mod plan;
mod regions;
pub mod reload;
pub mod scheduler;
pub mod small_blocks;
pub mod structure;
pub mod sub_groups;
pub mod wave_size;
pub mod yields;

use crate::ir::{Builder, Compare, Intrinsic, Op, Shuffle, Type, Value, WarpOp, low_bits};

/// Where lanes wait for those behind them, so that what these have stored can be loaded.
const LOCKSTEP_POINT: Op = Op::Warp { op: WarpOp::Sync, masked: false };

/// The scratch memory starts with words for the whole block. Each thread's follow.
const SCRATCH_HEADER: i64 = 16;

fn is_masked(op: Op) -> bool {
    matches!(op, Op::Warp { masked: true, .. })
}

/// Whether it acts on the lanes that are active, and so needs them to have rejoined.
fn is_unmasked(op: Op) -> bool {
    matches!(op, Op::Warp { masked: false, .. })
}

/// A warp's number of lanes, with the arithmetic that depends on it.
#[derive(Clone, Copy)]
struct Lanes(u32);

impl Lanes {
    fn mask_type(self) -> Type {
        Type::int(self.0)
    }

    fn all(self) -> Value {
        Value::Const(self.mask_type(), low_bits(self.0))
    }

    fn last(self) -> i64 {
        i64::from(self.0) - 1
    }

    /// The mask that has only `lane`.
    fn only(self, b: &Builder, lane: Value) -> Value {
        b.shl(Value::Const(self.mask_type(), 1), b.cast(lane, self.mask_type()))
    }

    /// How many lanes the warp that starts at thread `first` has.
    fn count_from(self, b: &Builder, first: Value) -> Value {
        b.min(Compare::ULt, b.sub(b.thread_count(), first), Value::i32(self.0.into()))
    }

    /// The lane from which this one reads in a shuffle with these arguments.
    fn source(self, b: &Builder, mode: Shuffle, args: &[Value]) -> Value {
        let lane = lane_id(b);
        let (operand, last) = (b.and(args[1], self.last()), b.and(b.sub(args[2], 1), self.last()));
        let (position, first) = (b.and(lane, last), b.and(lane, b.not(last)));
        match mode {
            Shuffle::Index => b.or(first, b.and(operand, last)),
            Shuffle::Up => b.select(b.ule(operand, position), b.sub(lane, operand), lane),
            Shuffle::Down => b.select(b.ule(b.add(position, operand), last), b.add(lane, operand), lane),
            Shuffle::Xor => {
                b.select(b.ule(b.xor(lane, operand), b.or(first, last)), b.xor(lane, operand), lane)
            }
        }
    }
}

fn lane_id(b: &Builder) -> Value {
    b.emit(Op::Intrinsic(Intrinsic::LaneId), Type::I32, &[])
}

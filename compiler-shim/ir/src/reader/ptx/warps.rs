//! Shuffles, votes, matches and reductions across a warp.

use rosehip_ptx::Type as Ptx;

use super::super::function::one;
use super::super::lanes::{Lanes, Span};
use super::Lowering;
use super::integers::less;
use crate::ir::{IntOp, Op, Shuffle, Value, Values};

impl Lowering<'_> {
    pub(super) fn lanes(&self, mask: Option<Value>) -> Lanes<'_> {
        Lanes {
            b: self.b,
            span: if self.reader.reached.lanes == 64 { Span::HalfWave } else { Span::Warp },
            mask,
        }
    }

    pub(super) fn lane(&self) -> Value {
        self.lanes(None).own()
    }

    pub(super) fn warp(&self) -> Option<Values> {
        let (b, inst) = (self.b, self.inst);
        if !matches!(inst.name(), "shfl" | "vote" | "match" | "redux" | "activemask" | "bar") {
            return None;
        }
        let lanes = self.lanes(inst.has("sync").then(|| self.source(inst.operands.len() - 1, Ptx::U32)));
        Some(match inst.name() {
            "shfl" => self.shuffle(lanes),
            "vote" => {
                let test = self.source(1, Ptx::PRED);
                let (any, all) = (|| b.ne(lanes.ballot(test), 0), || b.eq(lanes.ballot(b.not(test)), 0));
                one(match () {
                    _ if inst.has("any") => any(),
                    _ if inst.has("all") => all(),
                    _ if inst.has("uni") => b.or(all(), b.not(any())),
                    _ => lanes.ballot(test),
                })
            }
            "match" if inst.has("any") => one(lanes.peers(self.source(1, self.ty()))),
            "match" => {
                let (value, members) = (self.source(1, self.ty()), lanes.members());
                let are_equal = b.eq(lanes.ballot(b.eq(lanes.first(members, value), value)), members);
                [b.select(are_equal, members, 0), are_equal].into_iter().collect()
            }
            "redux" => one(lanes.reduce(self.source(1, self.ty()), |x, y| {
                let operations =
                    [("add", IntOp::Add), ("and", IntOp::And), ("or", IntOp::Or), ("xor", IntOp::Xor)];
                match inst.choose(operations) {
                    Some(op) => b.binary(Op::Int(op), x, y),
                    None if inst.has("min") => b.min(less(self.ty().is_signed()), x, y),
                    None => b.max(less(self.ty().is_signed()), x, y),
                }
            })),
            "activemask" => one(lanes.members()),
            _ => {
                lanes.sync();
                Values::new()
            }
        })
    }

    /// The value, and whether its lane was in range. The third source holds that bound, and above it the lane bits that
    /// tell one segment of the warp from another.
    fn shuffle(&self, lanes: Lanes) -> Values {
        let (b, lane, [value, operand, limits]) = (self.b, self.lane(), self.sources());
        let (operand, segment_bits) = (b.and(operand, 31), b.and(b.lshr(limits, 8), 31));
        let within_segment = |place| b.or(b.and(lane, segment_bits), b.and(place, b.xor(segment_bits, 31)));
        let modes = [("up", Shuffle::Up), ("down", Shuffle::Down), ("bfly", Shuffle::Xor)];
        let (mode, bound) = (self.inst.choose(modes).unwrap_or(Shuffle::Index), within_segment(limits));
        let (operand, is_in_range) = match mode {
            Shuffle::Up => (operand, b.ule(b.add(bound, operand), lane)),
            Shuffle::Down => (operand, b.ule(b.add(lane, operand), bound)),
            Shuffle::Xor => (operand, b.ule(b.xor(lane, operand), bound)),
            Shuffle::Index => (within_segment(operand), b.ule(within_segment(operand), bound)),
        };
        [b.select(is_in_range, lanes.shuffle(mode, value, operand), value), is_in_range].into_iter().collect()
    }
}

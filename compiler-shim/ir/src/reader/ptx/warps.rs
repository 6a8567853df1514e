//! Shuffles, votes, matches and reductions across a warp.

use rosehip_ptx::Type as Ptx;

use super::super::function::one;
use super::Lowering;
use super::integers::less;
use super::operands::{pack, unpack};
use crate::ir::{Builder, IntOp, Intrinsic, Op, Shuffle, Type, Value, Values, WarpOp};

/// The lanes that take part in an operation: those of a mask, or else the active ones.
#[derive(Clone, Copy)]
pub struct Lanes<'a> {
    pub b: &'a Builder,
    pub mask: Option<Value>,
}

impl Lanes<'_> {
    fn operation(self, op: WarpOp, args: &[Value]) -> (Op, Values) {
        (Op::Warp { op, masked: self.mask.is_some() }, args.iter().copied().chain(self.mask).collect())
    }

    pub fn sync(self) {
        let (op, args) = self.operation(WarpOp::Sync, &[]);
        self.b.effect(op, &args);
    }

    fn ballot(self, test: Value) -> Value {
        let (op, args) = self.operation(WarpOp::Ballot, &[test]);
        self.b.emit(op, Type::I32, &args)
    }

    /// Of a value of 32 or 64 bits.
    pub fn shuffle(self, mode: Shuffle, value: Value, lane: Value) -> Value {
        let (b, ty) = (self.b, self.b.type_of(value));
        let move_word = |word| {
            let (op, args) =
                self.operation(WarpOp::Shuffle(mode), &[b.cast(word, Type::I32), lane, Value::i32(32)]);
            b.emit(op, Type::I32, &args)
        };
        let words: Values = unpack(b, value, ty.size() as usize / 4).into_iter().map(move_word).collect();
        b.cast(pack(b, &words, Type::int(ty.bits())), ty)
    }

    /// The value of the lowest lane among `candidates`.
    fn first(self, candidates: Value, value: Value) -> Value {
        self.shuffle(Shuffle::Index, value, self.b.trailing_zeros(candidates))
    }

    /// For each lane, those that hold the same value. Each round finds one such group.
    fn peers(self, value: Value) -> Value {
        let b = self.b;
        let (rest, peers) = (b.variable(self.ballot(Value::TRUE)), b.variable(Value::i32(0)));
        b.do_while(|| {
            let is_same = b.eq(self.first(rest.into(), value), value);
            let group = self.ballot(is_same);
            b.set_if(is_same, peers, group);
            b.set(rest, b.and(rest, b.not(group)));
            b.ne(rest, 0)
        });
        peers.into()
    }

    /// Each lane takes in the next one that it does not cover yet, which doubles its span each round.
    fn reduce(self, lane: Value, mut value: Value, combine: impl Fn(Value, Value) -> Value) -> Value {
        let (b, members) = (self.b, self.ballot(Value::TRUE));
        let mut next = b.trailing_zeros(b.and(members, b.shl(Value::i32(-2), lane)));
        for _ in 0..5 {
            let has_next = b.ult(next, 32);
            let source = b.select(has_next, next, lane);
            value = b.select(has_next, combine(value, self.shuffle(Shuffle::Index, value, source)), value);
            next = self.shuffle(Shuffle::Index, next, source);
        }
        self.first(members, value)
    }
}

impl Lowering<'_> {
    pub(super) fn lane(&self) -> Value {
        self.b.emit(Op::Intrinsic(Intrinsic::LaneId), Type::I32, &[])
    }

    pub(super) fn warp(&self) -> Option<Values> {
        let (b, inst) = (self.b, self.inst);
        if !matches!(inst.name(), "shfl" | "vote" | "match" | "redux" | "activemask" | "bar") {
            return None;
        }
        let lanes =
            Lanes { b, mask: inst.has("sync").then(|| self.source(inst.operands.len() - 1, Ptx::U32)) };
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
                let (value, members) = (self.source(1, self.ty()), lanes.ballot(Value::TRUE));
                let are_equal = b.eq(lanes.ballot(b.eq(lanes.first(members, value), value)), members);
                [b.select(are_equal, members, 0), are_equal].into_iter().collect()
            }
            "redux" => one(lanes.reduce(self.lane(), self.source(1, self.ty()), |x, y| {
                let operations =
                    [("add", IntOp::Add), ("and", IntOp::And), ("or", IntOp::Or), ("xor", IntOp::Xor)];
                match inst.choose(operations) {
                    Some(op) => b.binary(Op::Int(op), x, y),
                    None if inst.has("min") => b.min(less(self.ty().is_signed()), x, y),
                    None => b.max(less(self.ty().is_signed()), x, y),
                }
            })),
            "activemask" => one(lanes.ballot(Value::TRUE)),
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
